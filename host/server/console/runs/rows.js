/** @import { ShownRow, TaskReport } from "../api/types.js" */
import { runs } from "../api/routes.js";
import { fill, h } from "../ui/dom.js";
import { callout, failure, loading } from "../ui/feedback.js";
import { plural } from "../ui/format.js";
import { grid } from "../ui/grid.js";

/** @type {(title: string, shown: ShownRow[], action: string) => HTMLElement[]} */
function gridOf(title, shown, action) {
  const records = shown.filter((each) => each.action === action).map(({ row }) => new Map(row.entries));
  if (records.length === 0) return [];
  const columns = [...new Set(records.flatMap((record) => [...record.keys()]))];
  const rows = records.map((record) => columns.map((column) => record.get(column) ?? null));
  return [h("p", { class: "muted" }, title), grid(title, { columns, rows })];
}

/**
 * A grid for each kind of action, since a rejected row has the source's columns and the others the target's.
 * @param {ShownRow[]} preview
 */
export function previewGrids(preview) {
  const actions = new Set(preview.map(({ action }) => action));
  return [...actions].map((action) => gridOf(`First rows to ${action}`, preview, action));
}

/**
 * The rows of the target in which two versions of a component differ.
 * @param {NonNullable<TaskReport["difference"]>} difference
 */
export function differenceGrids({ before, after, rows }) {
  if (before === 0 && after === 0) return callout("good", "Both versions leave the same rows.");
  const counts = `Only the workload's own version leaves ${plural(before, "row")}, and only the tried one ${plural(after, "row")}.`;
  return [
    callout("info", counts),
    gridOf("First rows of the own version only", rows, "before"),
    gridOf("First rows of the tried version only", rows, "after"),
  ];
}

/** @type {(run: string, task: string) => HTMLElement} */
export function rejectsGrid(run, task) {
  const element = h("div", { "data-key": "rejects", "data-island": true }, loading());
  runs.rejects(run, task).then(
    (result) => {
      const cut = result.truncated && `These are the first ${plural(result.rows.length, "row")}.`;
      fill(element, grid("Rejected rows", result), cut && h("p", { class: "hint" }, cut));
    },
    (error) => fill(element, failure(error, "The rejects could not be read")),
  );
  return element;
}
