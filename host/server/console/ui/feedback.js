/**
 * @import { Child } from "./dom.js"
 * @import { IconName } from "./icons.js"
 */
import { messageOf } from "../api/errors.js";
import { isObject } from "../api/json.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";

const TOAST_MS = 5000;

/** @typedef {"good" | "bad" | "warning" | "info"} Tone */

/** @type {(tone: Tone, ...content: Child[]) => HTMLElement} */
export function callout(tone, ...content) {
  return h("div", { class: `callout ${tone}`, role: tone === "bad" && "alert" }, icon(tone), h("div", {}, content));
}

/**
 * The first line is prose with `code`. The rest keeps its spacing, so that a caret stays under its word.
 * @param {string} text
 */
export function message(text) {
  const [first = "", ...rest] = text.split("\n");
  const parts = first.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));
  return [h("p", { class: "message" }, parts), rest.length > 0 && h("pre", { tabindex: 0 }, rest.join("\n"))];
}

/** @type {(error: unknown, title?: string, extra?: Child) => HTMLElement} */
export function failure(error, title, extra) {
  const kind = isObject(error) && typeof error.kind === "string" && h("span", { class: "tag" }, error.kind);
  return callout("bad", title && h("strong", {}, title, " ", kind), message(messageOf(error)), extra);
}

/** @param {string[]} texts */
export function notices(texts) {
  return texts.map((text) => callout("warning", message(text)));
}

export function loading(text = "Loading…") {
  return h("div", { class: "loading", role: "status" }, icon("spinner"), text);
}

/** @type {(picture: IconName, title: string, text: Child, action?: Child) => HTMLElement} */
export function empty(picture, title, text, action) {
  return h("div", { class: "empty" }, icon(picture), h("strong", {}, title), h("p", {}, text), action);
}

export const toasts = h("div", { class: "toasts", role: "status" });

/** @param {string} text */
export function toast(text) {
  const element = callout("good", text);
  toasts.replaceChildren(element);
  setTimeout(() => element.remove(), TOAST_MS);
}

/**
 * It stays until it is dismissed or replaced.
 * @param {unknown} error
 */
export function toastFailure(error) {
  const dismiss = h("button", { class: "button small", onclick: () => toasts.replaceChildren() }, "Dismiss");
  toasts.replaceChildren(failure(error, "That did not work", dismiss));
}
