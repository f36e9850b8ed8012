/** @import { QueryResult } from "../api/types.js" */
import { h } from "../ui/dom.js";
import { cellText } from "../ui/grid.js";

/**
 * NULL is an empty field, and the empty string a quoted one.
 * @param {unknown} value
 */
function csvField(value) {
  if (value === null) return "";
  const text = cellText(value);
  return text === "" || /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @param {QueryResult} result */
export function downloadCsv({ columns, rows }) {
  const lines = [columns, ...rows].map((row) => `${row.map(csvField).join(",")}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
  h("a", { href, download: "result.csv" }).click();
  URL.revokeObjectURL(href);
}
