/**
 * @import { SourceKind, SourceProgress, TaskStanding, Workload } from "../api/types.js"
 * @import { Child } from "../ui/dom.js"
 * @import { StartPoint } from "./start-point.js"
 */
import { workloads } from "../api/routes.js";
import { tableLink } from "../catalog/names.js";
import { button } from "../ui/buttons.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { failure, toast } from "../ui/feedback.js";
import { bytes, nothing } from "../ui/format.js";
import { listing, padded } from "../ui/layout.js";
import { confirmFullRefresh } from "./actions.js";
import { standingText } from "./describe.js";
import { positionText, unreadText, wordsFor } from "./source-kinds.js";
import { startPointFields, startPointsOf } from "./start-point.js";
import { refreshesView, sourceName } from "./views.js";
import { reworded } from "./wording.js";

/**
 * @typedef {object} Row A task's place in one source. A materialized view has a row for each of its sources.
 * @property {string} key
 * @property {TaskStanding | null} task Only the first of its rows names it.
 * @property {Child} source
 * @property {SourceProgress | null} progress
 */

/** @type {(workload: Workload, tasks: TaskStanding[], refresh: () => Promise<void>) => (HTMLElement | false)[]} */
export function positions(workload, tasks, refresh) {
  const problems = tasks.flatMap(({ name, error }) =>
    error ? failure(reworded(error), `Task ${name} cannot go on`) : [],
  );
  const table = listing(tasks.flatMap(rowsOf), ({ key }) => key, [
    { title: "Task", wraps: true, cell: ({ task }) => task && h("span", { class: "strong" }, task.name) },
    { title: "Source", wraps: true, cell: ({ source }) => source },
    {
      title: "Target",
      wraps: true,
      cell: ({ task }) => task && (task.target_table ? tableLink(task.target_table) : nothing()),
    },
    { title: "Read up to", cell: ({ progress }) => (progress ? readUpTo(progress) : nothing()) },
    { title: "Unread", cell: ({ progress }) => (progress ? unreadText(progress) : nothing()) },
    { title: "Lag", cell: ({ progress }) => (progress ? standingText(progress) : nothing()) },
    { title: "Actions", right: true, cell: ({ task }) => task && actionOf(workload, task, refresh) },
  ]);
  return [table, problems.length > 0 && padded(problems)];
}

/** @type {(task: TaskStanding) => Row[]} */
function rowsOf(task) {
  const sources = task.view_sources ?? [];
  if (sources.length === 0) return [{ key: `0 ${task.name}`, task, source: sourceOf(task), progress: task.source }];
  return sources.map((source, index) => ({
    key: `${index} ${task.name}`,
    task: index === 0 ? task : null,
    source: sourceName(source),
    progress: source.progress,
  }));
}

/** @type {(workload: Workload, task: TaskStanding, refresh: () => Promise<void>) => Child} */
function actionOf(workload, { name, source, error }, refresh) {
  const look = { small: true, writes: true };
  // A view always equals its query, so its progress cannot be moved.
  if (workload.spec.task.some((task) => task.name === name && refreshesView(task))) {
    return button("Full refresh", { ...look, action: () => confirmFullRefresh(workload.name, workload.spec, name) });
  }
  const action = () => askReset(workload.name, name, source?.kind ?? "iceberg", refresh);
  return (source || error) && button("Reset", { ...look, action });
}

/** @param {TaskStanding} standing */
function sourceOf({ source, source_table, view_sources }) {
  if (source_table) return tableLink(source_table);
  if (!source || view_sources) return nothing();
  const held = source.retained_wal_bytes;
  return [wordsFor(source).title, held !== undefined && h("div", { class: "muted" }, `${bytes(held)} of WAL held`)];
}

/** @param {SourceProgress} source */
function readUpTo(source) {
  if (!source.from_snapshot) return "Nothing yet";
  return [source.kind && `${wordsFor(source).mark} `, h("code", {}, positionText(source, source.from_snapshot))];
}

/** @type {[string, string]} */
const RECORDED = ["recorded", "What follows its last recorded progress, which I confirm"];

/** @type {(workload: string, task: string, source: SourceKind, refresh: () => Promise<void>) => void} */
function askReset(workload, task, source, refresh) {
  /** @type {StartPoint} */
  let point = { kind: "all", argument: null };
  const warning =
    "This moves the task's progress, and no row. What it reads a second time is applied a second time, " +
    "so reading all of the source can double the target's rows.";
  openDialog({
    title: `Reset ${task}`,
    body: [
      h("p", {}, warning),
      startPointFields("The next run reads", [...startPointsOf(source), RECORDED], point, (chosen) => (point = chosen)),
    ],
    confirm: "Reset progress",
    danger: true,
    explain: (error) => failure(reworded(error)),
    async submit() {
      await workloads.reset(workload, task, point.argument === null ? point.kind : `${point.kind}=${point.argument}`);
      toast(`The progress of ${task} is reset.`);
      await refresh();
    },
  });
}
