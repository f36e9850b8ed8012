/** @import { QueryResult, Script } from "../api/types.js" */
import { ApiError, isUncertain } from "../api/errors.js";
import { rowCounts } from "../runs/counts.js";
import { askExport } from "../transfer/export.js";
import { badge } from "../ui/badges.js";
import { button } from "../ui/buttons.js";
import { h } from "../ui/dom.js";
import { callout, empty, failure, loading, notices } from "../ui/feedback.js";
import { milliseconds, plural } from "../ui/format.js";
import { grid } from "../ui/grid.js";
import { padded } from "../ui/layout.js";
import { withoutWrites } from "./reading.js";
import { statementList } from "./statements.js";

const SAFE_TO_REPEAT = "Run the same text again to be sure: a statement that has committed is not run twice.";

export function idle() {
  const modifier = navigator.userAgent.includes("Mac") ? "⌘" : "Ctrl";
  const keys = [h("kbd", {}, modifier), " ", h("kbd", {}, "Enter")];
  return empty("workbench", "Results appear here", [keys, " runs the script, or the part that you select."]);
}

export const running = () => loading("Running…");

export function cancelled() {
  const text =
    "Statements that had already committed stay committed. If you run the same text next, they are passed over.";
  return padded(callout("warning", h("strong", {}, "Cancelled"), text));
}

/** @type {(script: Script, error: unknown) => (HTMLElement | false)[]} */
export function failed({ sql }, error) {
  const statements = error instanceof ApiError ? error.statements : [];
  const last = statements.at(-1);
  const subject = last && last.number > 1 ? `Statement ${last.number}, on line ${last.line},` : "The statement";
  const ranOthers = statements.length > 1;
  // The title says which statement it was.
  const cause =
    error instanceof ApiError
      ? { kind: error.kind, message: error.message.replace(/^statement \d+ of \d+: /, "") }
      : error;
  const problem = isUncertain(error)
    ? failure(cause, last ? `${subject} may have committed` : "The outcome is unknown", SAFE_TO_REPEAT)
    : failure(cause, `${subject} failed`, last && last.number > 1 && !ranOthers && "No statement was run.");
  return [
    padded(problem, notices(statements.flatMap((statement) => statement.notices))),
    ranOthers && statementList(sql, statements, true),
  ];
}

/** @type {(script: Script, result: QueryResult) => (HTMLElement | false)[]} */
export function answered(script, result) {
  const { rows, changed, statements } = result;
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
      statements.some(({ repeated }) => repeated) && badge("info", "An earlier attempt had committed", "info"),
    ),
    isQuery && exportButton(withoutWrites(script, statements)),
  );
  const remarks = [...notices(result.notices), ...(changed ? [rowCounts(changed)] : [])];
  const isScript = statements.length > 1;
  return [
    summary,
    remarks.length > 0 && padded(remarks),
    isScript && statementList(script.sql, statements, !isQuery),
    isQuery && grid("Rows", result),
    !isQuery && !changed && !isScript && empty("good", "The statement succeeded", "It returns no rows."),
  ];
}

/** @param {Script | null} reading */
function exportButton(reading) {
  return button("Export", {
    icon: "download",
    small: true,
    unavailable: reading === null && "An export would run a write again. Run a query by itself to export its rows",
    action: () => reading && askExport(reading, "result"),
  });
}
