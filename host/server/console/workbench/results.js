/** @import { QueryResult } from "../api/types.js" */
import { rowCounts } from "../runs/counts.js";
import { badge } from "../ui/badges.js";
import { button } from "../ui/buttons.js";
import { h } from "../ui/dom.js";
import { callout, empty, failure, loading, notices } from "../ui/feedback.js";
import { milliseconds, plural } from "../ui/format.js";
import { grid } from "../ui/grid.js";
import { padded } from "../ui/layout.js";
import { downloadCsv } from "./csv.js";

export function idle() {
  const modifier = navigator.userAgent.includes("Mac") ? "⌘" : "Ctrl";
  const keys = [h("kbd", {}, modifier), " ", h("kbd", {}, "Enter")];
  return empty("workbench", "Results appear here", [keys, " runs the script, or the part that you select."]);
}

export const running = () => loading("Running…");

export const cancelled = () =>
  padded(callout("warning", h("strong", {}, "Cancelled"), "Statements that had already committed stay committed."));

/** @param {unknown} error */
export const failed = (error) => padded(failure(error, "The statement failed"));

/** @param {QueryResult} result */
export function answered(result) {
  const { rows, changed } = result;
  const isQuery = result.columns.length > 0;
  const summary = h(
    "header",
    {},
    h(
      "div",
      { class: "summary", role: "status" },
      badge("good", "Done", "check"),
      isQuery && h("span", {}, plural(rows.length, "row")),
      h("span", { class: "muted" }, milliseconds(result.milliseconds)),
      result.truncated && badge("warning", "More rows were left out", "warning"),
    ),
    rows.length > 0 && button("CSV", { icon: "download", small: true, action: () => downloadCsv(result) }),
  );
  const remarks = [...notices(result.notices), ...(changed ? [rowCounts(changed)] : [])];
  return [
    summary,
    remarks.length > 0 && padded(remarks),
    isQuery && grid("Rows", result),
    !isQuery && !changed && empty("good", "The statement succeeded", "It returns no rows."),
  ];
}
