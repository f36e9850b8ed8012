/** @import { Child } from "./dom.js" */
import { actions } from "./buttons.js";
import { h } from "./dom.js";

/**
 * @param {object} header
 * @param {string} header.title
 * @param {[label: string, href: string][]} [header.trail]
 * @param {Child} [header.badges]
 * @param {Child} [header.about]
 * @param {Child} [header.buttons]
 */
export function pageHeader({ title, trail, badges, about, buttons }) {
  const links = trail?.map(([label, href]) => h("a", { href }, label));
  return h(
    "header",
    { class: "page-header" },
    h(
      "div",
      {},
      links && h("nav", { class: "trail", "aria-label": "Breadcrumb" }, links),
      h("div", { class: "title" }, h("h1", {}, title), badges),
      about && h("p", { class: "muted" }, about),
    ),
    buttons && actions(buttons),
  );
}

/** @type {(title: string, content: Child, aside?: Child) => HTMLElement} */
export function card(title, content, aside) {
  const header = h("header", {}, h("h2", {}, title), aside && actions(aside));
  return h("section", { class: "card", "aria-label": title, "data-key": title }, header, content);
}

/** @type {(...children: Child[]) => HTMLElement} */
export function padded(...children) {
  return h("div", { class: "padded stack" }, children);
}

/** @type {(pairs: ([string, Child] | false)[], style?: string) => HTMLElement} */
export function facts(pairs, style = "") {
  const items = pairs.map((pair) => pair && h("div", {}, h("dt", {}, pair[0]), h("dd", {}, pair[1])));
  return h("dl", { class: `facts ${style}` }, items);
}

/**
 * @template T
 * @typedef {{title: string, cell: (item: T) => Child, right?: boolean, wraps?: boolean}} Column
 */

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => string} key
 * @param {Column<T>[]} columns
 */
export function listing(items, key, columns) {
  const head = columns.map(({ title, right }) => h("th", { scope: "col", class: right && "right" }, title));
  /** @param {T} item */
  const cells = (item) =>
    columns.map(({ cell, right, wraps }) => h("td", { class: right ? "right" : wraps && "wraps" }, cell(item)));
  const rows = items.map((item) => h("tr", { "data-key": key(item) }, cells(item)));
  const table = h("table", { class: "listing" }, h("thead", {}, h("tr", {}, head)), h("tbody", {}, rows));
  return h("div", { class: "scroll" }, table);
}

/** @type {(main: Child, detail: Child) => Child} */
export function withDetail(main, detail) {
  return [main, detail && h("div", { class: "detail" }, detail)];
}
