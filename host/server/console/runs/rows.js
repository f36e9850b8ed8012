/** @import { TaskReport } from "../api/types.js" */
import { runs } from "../api/routes.js";
import { fill, h } from "../ui/dom.js";
import { failure, loading } from "../ui/feedback.js";
import { plural } from "../ui/format.js";
import { grid } from "../ui/grid.js";

/**
 * A grid for each kind of action, since a rejected row has the source's columns and the others the target's.
 * @param {NonNullable<TaskReport["preview"]>} preview
 */
export function previewGrids(preview) {
  return [...new Set(preview.map(({ action }) => action))].map((action) => {
    const records = preview.filter((shown) => shown.action === action).map(({ row }) => row);
    const columns = [...new Set(records.flatMap(Object.keys))];
    const rows = records.map((record) => columns.map((column) => record[column] ?? null));
    const title = `First rows to ${action}`;
    return [h("p", { class: "muted" }, title), grid(title, { columns, rows })];
  });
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
