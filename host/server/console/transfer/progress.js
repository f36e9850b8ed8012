import { h } from "../ui/dom.js";

/** A bar and a line of text, which are hidden while nothing is under way. */
export function progressBar() {
  const bar = h("progress", { "aria-label": "Progress" });
  const words = h("p", { class: "hint" });
  const element = h("div", { class: "stack tight", hidden: true }, bar, words);
  return {
    element,
    /** @type {(text: string, share?: number) => void} Without a share, the bar only shows that work goes on. */
    show(text, share) {
      element.hidden = false;
      words.textContent = text;
      if (share === undefined) bar.removeAttribute("value");
      else bar.value = share;
    },
    hide: () => void (element.hidden = true),
  };
}
