/** @import { ComponentReport, RowCounts, Run } from "../api/types.js" */
import { h } from "../ui/dom.js";
import { capitalized, count } from "../ui/format.js";
import { facts, listing } from "../ui/layout.js";

export const ACTIONS = /** @type {const} */ (["inserted", "updated", "deleted", "rejected"]);
const KINDS = /** @type {const} */ (["read", ...ACTIONS]);

/** @param {RowCounts} rows */
export function rowCounts(rows) {
  return facts(
    KINDS.map((kind) => [capitalized(kind), h("span", { class: rows[kind] === 0 && "faint" }, count(rows[kind]))]),
    "tiles",
  );
}

/**
 * It is empty if no row changed.
 * @param {RowCounts} rows
 */
export function changesText(rows) {
  const parts = ACTIONS.filter((action) => rows[action] > 0).map((action) => `${count(rows[action])} ${action}`);
  return parts.join(", ");
}

/** @param {Record<string, number>} failures */
export function expectationCounts(failures) {
  return listing(Object.entries(failures), ([name]) => name, [
    { title: "Name", cell: ([name]) => name },
    {
      title: "Rows that failed it",
      right: true,
      cell: ([, rows]) => h("span", { class: rows === 0 && "faint" }, count(rows)),
    },
  ]);
}

/** @param {NonNullable<ComponentReport["counters"]>} counters */
export function counterCounts(counters) {
  return listing(Object.entries(counters), ([name]) => name, [
    { title: "Name", cell: ([name]) => name },
    { title: "Count", right: true, cell: ([, total]) => count(BigInt(total.toString())) },
  ]);
}

/** @param {Run["tasks"]} tasks */
export function totalRows(tasks) {
  const total = { read: 0, inserted: 0, updated: 0, deleted: 0, rejected: 0 };
  for (const task of tasks) for (const kind of KINDS) total[kind] += task.rows[kind];
  return total;
}
