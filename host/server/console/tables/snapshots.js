/** @import { Position, Snapshot, Table } from "../api/types.js" */
import { links } from "../shell/links.js";
import { badge } from "../ui/badges.js";
import { h } from "../ui/dom.js";
import { empty } from "../ui/feedback.js";
import { capitalized, count, relative, shortRunId } from "../ui/format.js";
import { icon } from "../ui/icons.js";

/** Iceberg's summary counts the records of files, so a rewritten row is both added and removed. */
const COUNTS = Object.entries({
  "added-records": "added",
  "deleted-records": "removed",
  "added-position-deletes": "marked deleted",
  "total-records": "in all files",
});

/** @type {(table: Table, newestFirst: Snapshot[]) => HTMLElement} */
export function snapshotLine(table, newestFirst) {
  if (newestFirst.length === 0) return empty("clock", "No snapshots yet", "Each write to the table adds one.");
  return h(
    "ol",
    { class: "timeline" },
    newestFirst.map((snapshot) => entry(table, snapshot)),
  );
}

/** @type {(table: Table, snapshot: Snapshot) => HTMLElement} */
function entry(table, { id, version, operation, committed_at, summary, branches, tags }) {
  const marks = table.positions.filter(({ snapshot }) => snapshot === id);
  const records = COUNTS.flatMap(([key, label]) => (summary[key] ? `${count(Number(summary[key]))} ${label}` : []));
  const run = summary["serac.run"];
  const isOnMain = branches.includes("main");
  return h(
    "li",
    { class: [marks.length > 0 && "marked", !isOnMain && "aside"].filter(Boolean).join(" "), "data-key": id },
    h(
      "div",
      { class: "beside" },
      h("strong", {}, `Version ${version}`),
      h("span", {}, capitalized(operation)),
      id === table.current_snapshot && badge("good", "Current"),
      !isOnMain && branchBadges(branches),
      tags.map((tag) => badge("neutral", `Tag ${tag}`, "flag")),
      relative(committed_at),
    ),
    h(
      "div",
      { class: "beside detail" },
      h("code", {}, id),
      records.length > 0 && h("span", {}, `Records: ${records.join(", ")}`),
      run && h("a", { href: links.run(run) }, `Run ${shortRunId(run)}`),
    ),
    marks.map(mark),
  );
}

/** @param {string[]} branches Those whose history holds a snapshot that main's does not. */
function branchBadges(branches) {
  if (branches.length === 0) return badge("warning", "On no branch");
  return branches.map((branch) => badge("info", `Branch ${branch}`));
}

/** @param {Position} position */
function mark({ workload, task, role }) {
  const text = role === "source" ? "has read up to here" : "keeps its progress here";
  const words = h("span", {}, h("strong", {}, workload), ` / ${task} ${text}`);
  return h("a", { class: "position", href: links.workload(workload) }, icon("flag"), words);
}
