/** @import { Position } from "../api/types.js" */
import { links } from "../shell/links.js";
import { badge } from "../ui/badges.js";
import { h } from "../ui/dom.js";
import { failure } from "../ui/feedback.js";
import { nothing } from "../ui/format.js";
import { listing, padded } from "../ui/layout.js";
import { standingText } from "../workloads/describe.js";
import { unreadText } from "../workloads/source-kinds.js";
import { reworded } from "../workloads/wording.js";

const ROLES = { source: "Tracks it", target: "Writes it", reader: "Reads all of it" };

/**
 * The tasks that read or write a table.
 * @param {Position[]} all
 */
export function positionList(all) {
  const table = listing(all, ({ workload, task, role }) => `${workload}/${task}/${role}`, [
    { title: "Workload", wraps: true, cell: ({ workload }) => h("a", { href: links.workload(workload) }, workload) },
    { title: "Task", wraps: true, cell: ({ task }) => task },
    { title: "Role", cell: ({ role }) => ROLES[role] },
    { title: "Unread", cell: (position) => (hasProgress(position) ? unread(position) : nothing()) },
    { title: "Lag", cell: lag },
  ]);
  const broken = new Map(
    all.filter(({ error }) => error).map(({ workload, task, error }) => [`${workload} / ${task}`, error]),
  );
  const problems = [...broken].map(([name, error]) => failure(reworded(error), `${name} cannot go on`));
  return [table, problems.length > 0 && padded(problems)];
}

/** @param {Position} position */
const hasProgress = ({ tracks, role, error }) => tracks && role !== "reader" && error === null;

/** @param {Position} position */
const unread = ({ kind, pending_snapshots }) => unreadText({ kind: kind ?? undefined, pending_snapshots });

/** @param {Position} position */
function lag(position) {
  if (position.error) return badge("bad", "Broken", "bad");
  return hasProgress(position) ? standingText(position) : h("span", { class: "faint" }, "Not tracked");
}
