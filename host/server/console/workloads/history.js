/** @import { Run } from "../api/types.js" */
import { changesText, totalRows } from "../runs/counts.js";
import { durationOf, isOpen, lagOf, triggerOf } from "../runs/state.js";
import { links } from "../shell/links.js";
import { statusBadge, writeStateBadge } from "../ui/badges.js";
import { h } from "../ui/dom.js";
import { nothing, relative, seconds, shortRunId } from "../ui/format.js";
import { listing } from "../ui/layout.js";

/** @param {Run[]} runs */
export function runTable(runs) {
  return listing(runs, ({ id }) => id, [
    { title: "Run", cell: ({ id }) => h("a", { class: "mono", href: links.run(id) }, shortRunId(id)) },
    { title: "Status", cell: ({ status }) => statusBadge(status) },
    { title: "Write state", cell: writeStates },
    { title: "Trigger", cell: (run) => (run.dry_run ? "Dry run" : triggerOf(run)) },
    { title: "When", cell: (run) => relative(run.created_at) },
    { title: "Rows", cell: changes, wraps: true },
    { title: "Lag", right: true, cell: lag },
    { title: "Duration", right: true, cell: durationOf },
  ]);
}

/** @param {Run} run */
function writeStates(run) {
  const states = new Set(run.tasks.filter((task) => !isOpen(task)).map((task) => task.write_state));
  return states.size > 0 ? h("span", { class: "beside" }, [...states].map(writeStateBadge)) : nothing();
}

/** @param {Run} run */
function changes(run) {
  const rows = totalRows(run.tasks.filter((task) => task.status === "succeeded"));
  return changesText(rows) || nothing();
}

/** @param {Run} run */
function lag(run) {
  const worst = lagOf(run);
  return worst === null ? nothing() : seconds(worst);
}
