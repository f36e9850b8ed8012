/** @import { Child } from "./dom.js" */
import { h, svg } from "./dom.js";

const NEAR_LIMIT = 0.8;

/** @type {(label: string, share: number, text: string, alarming?: boolean) => HTMLElement} */
export function meter(label, share, text, alarming) {
  const filled = svg("rect", { width: `${Math.min(share, 1) * 100}%`, height: "100%", class: alarming && "alarming" });
  return h(
    "div",
    {},
    h("dt", {}, label),
    h("dd", {}, svg("svg", { "aria-hidden": "true" }, filled), h("span", {}, text)),
  );
}

/** @type {(label: string, used: number, limit: number, format: (amount: number) => string) => HTMLElement} */
export function limitMeter(label, used, limit, format) {
  const share = used / Math.max(limit, 1);
  return meter(label, share, `${format(used)} of ${format(limit)}`, share >= NEAR_LIMIT);
}

/** @type {(...children: Child[]) => HTMLElement} */
export function meters(...children) {
  return h("dl", { class: "meters" }, children);
}
