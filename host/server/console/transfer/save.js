import { h } from "../ui/dom.js";

/** Some browsers only begin to read the address after the click has returned. */
const ADDRESS_LIFE_MS = 60_000;

/** @type {(content: Blob, name: string) => void} */
export function saveFile(content, name) {
  const href = URL.createObjectURL(content);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), ADDRESS_LIFE_MS);
}
