/**
 * @import { Statement } from "../api/types.js"
 * @import { Child } from "../ui/dom.js"
 */
import { changesText } from "../runs/counts.js";
import { badge } from "../ui/badges.js";
import { h } from "../ui/dom.js";
import { plural } from "../ui/format.js";
import { grid } from "../ui/grid.js";
import { listing } from "../ui/layout.js";
import { statementTexts } from "./reading.js";

const SHOWN_CHARACTERS = 120;

/**
 * What became of each statement of a script.
 * @type {(sql: string, statements: Statement[], open: boolean) => HTMLElement}
 */
export function statementList(sql, statements, open) {
  const texts = statementTexts(sql, statements);
  const committed = statements.filter(({ status }) => status === "committed").length;
  /** @param {Statement} statement */
  const excerpt = ({ number }) => texts?.[number - 1]?.slice(0, SHOWN_CHARACTERS).replace(/\s+/g, " ");
  const table = listing(statements, ({ number }) => String(number), [
    { title: "Number", cell: ({ number }) => number },
    { title: "Line", cell: ({ line }) => line },
    { title: "Statement", cell: (statement) => h("code", { class: "excerpt" }, excerpt(statement)) },
    { title: "Outcome", cell: outcome },
    { title: "Result", cell: result, wraps: true },
  ]);
  const summary = h("summary", {}, `${plural(statements.length, "statement")}, ${committed} committed`);
  return h("details", { class: "statements", "aria-label": "Statements", open }, summary, table);
}

/** @param {Statement} statement */
function outcome({ status, repeated }) {
  if (status === "committed") return badge("good", repeated ? "Committed earlier" : "Committed", "check");
  if (status === "done") return badge("neutral", "Done");
  return status === "failed" ? badge("bad", "Failed", "bad") : badge("warning", "May have committed", "warning");
}

/** @type {(statement: Statement) => Child} */
function result({ number, changed, result: rows }) {
  if (changed) return changesText(changed) || "No row changed";
  if (!rows) return null;
  const counted = plural(rows.rows.length, "row");
  const summary = h("summary", {}, rows.truncated ? `The first ${counted}` : counted);
  return h("details", { class: "part" }, summary, grid(`Rows of statement ${number}`, rows));
}
