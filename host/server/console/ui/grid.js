import { writeJson } from "../api/json.js";
import { button } from "./buttons.js";
import { h } from "./dom.js";
import { count } from "./format.js";

const ROWS_AT_A_TIME = 200;
const NUMERIC = /^(tinyint|smallint|int|bigint|long|float|double|decimal)\b/i;

/** @param {unknown} value */
export function cellText(value) {
  return typeof value === "string" ? value : writeJson(value);
}

/**
 * Rows of users' data.
 * @param {string} label
 * @param {{columns: string[], types?: string[], rows: unknown[][]}} data
 */
export function grid(label, { columns, types = [], rows }) {
  const alignments = columns.map((_, index) => NUMERIC.test(types[index] ?? "") && "right");
  const head = columns.map((name, index) =>
    h("th", { scope: "col", class: alignments[index] }, h("span", {}, name), " ", h("small", {}, types[index])),
  );
  const body = h("tbody");
  const more = h("div", { class: "grid-more" });

  /** @type {(value: unknown, index: number) => HTMLElement} */
  const cell = (value, index) =>
    h(
      "td",
      { class: alignments[index] },
      value === null ? h("span", { class: "null", title: "No value" }, "NULL") : h("div", {}, cellText(value)),
    );

  function showMore() {
    for (const row of rows.slice(body.rows.length, body.rows.length + ROWS_AT_A_TIME)) {
      body.append(h("tr", {}, h("th", { scope: "row" }, body.rows.length + 1), row.map(cell)));
    }
    more.hidden = body.rows.length === rows.length;
    progress.textContent = `${count(body.rows.length)} of ${count(rows.length)} shown`;
  }

  const progress = h("span", { class: "muted" });
  more.append(button("Show more rows", { small: true, action: showMore }), progress);
  showMore();
  const corner = h("td", { class: "corner" });
  const table = h("table", { "aria-label": label }, h("thead", {}, h("tr", {}, corner, head)), body);
  return h("div", { class: "grid", tabindex: 0, "data-key": label, "data-island": true }, table, more);
}
