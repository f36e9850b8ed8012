/**
 * @import { SourceKind, SourceProgress, TaskStanding } from "../api/types.js"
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
import { standingText } from "./describe.js";
import { positionText, unreadText, wordsFor } from "./source-kinds.js";
import { startPointFields, startPointsOf } from "./start-point.js";
import { reworded } from "./wording.js";

/** @type {(workload: string, tasks: TaskStanding[], refresh: () => Promise<void>) => (HTMLElement | false)[]} */
export function positions(workload, tasks, refresh) {
  const problems = tasks.flatMap(({ name, error }) =>
    error ? failure(reworded(error), `Task ${name} cannot go on`) : [],
  );
  const table = listing(tasks, ({ name }) => name, [
    { title: "Task", wraps: true, cell: ({ name }) => h("span", { class: "strong" }, name) },
    { title: "Source", wraps: true, cell: sourceOf },
    { title: "Target", wraps: true, cell: ({ target_table }) => (target_table ? tableLink(target_table) : nothing()) },
    {
      title: "Read up to",
      cell: ({ source }) => (source ? readUpTo(source) : nothing()),
    },
    { title: "Unread", cell: ({ source }) => (source ? unreadText(source) : nothing()) },
    { title: "Lag", cell: ({ source }) => (source ? standingText(source) : nothing()) },
    {
      title: "Actions",
      right: true,
      cell: ({ name, source, error }) =>
        (source || error) &&
        button("Reset", {
          small: true,
          writes: true,
          action: () => askReset(workload, name, source?.kind ?? "iceberg", refresh),
        }),
    },
  ]);
  return [table, problems.length > 0 && padded(problems)];
}

/** @param {TaskStanding} standing */
function sourceOf({ source, source_table }) {
  if (source_table) return tableLink(source_table);
  if (!source) return nothing();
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
