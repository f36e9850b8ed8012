/**
 * @import { ComponentReport, Run, SourceProgress, TaskReport, TaskSpec } from "../api/types.js"
 * @import { Child } from "../ui/dom.js"
 */
import { statusBadge, writeStateBadge } from "../ui/badges.js";
import { h } from "../ui/dom.js";
import { failure, loading, notices } from "../ui/feedback.js";
import { bytes, count, milliseconds, plural, seconds, shortDigest } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { card, facts, padded } from "../ui/layout.js";
import { positionText, unreadText, wordsFor } from "../workloads/source-kinds.js";
import { inFormWords, reworded } from "../workloads/wording.js";
import { batchButton } from "./batch.js";
import { counterCounts, expectationCounts, rowCounts } from "./counts.js";
import { limitMeters, stageMeters } from "./meters.js";
import { refreshFacts, refreshedSources } from "./refresh.js";
import { differenceGrids, previewGrids, rejectsGrid } from "./rows.js";
import { isOpen } from "./state.js";

/** @type {Record<string, string>} */
const WRITE_STATES = {
  published: "The commit is confirmed.",
  unchanged: "Nothing was new, so the target is as it was.",
  "not-published": "Nothing was committed, and progress has not moved.",
  unknown:
    "The commit got no answer, so it may or may not have landed. A task that tracks a source or refreshes a view is safe to run again.",
};

/** @type {(run: Run, task: TaskReport, spec: TaskSpec | undefined) => HTMLElement} */
export function taskCard(run, task, spec) {
  const attempts = task.attempts > 1 && h("span", { class: "muted" }, plural(task.attempts, "attempt"));
  const title = task.status === "failed" ? "The task failed" : "The task stopped";
  const problem = task.error && failure(reworded(task.error), title, batchButton(run, task));
  let content;
  if (task.status === "running") content = [problem, loading("Working…")];
  else if (isOpen(task)) content = h("p", { class: "muted" }, "It waits for the tasks before it.");
  else if (task.status === "skipped") content = problem || h("p", { class: "muted" }, "It did not run.");
  else content = [problem, notices(task.notices.map(inFormWords)), outcome(run, task, spec)];
  return card(`Task ${task.name}`, padded(content), [attempts, statusBadge(task.status)]);
}

/** @type {(title: string, ...content: Child[]) => HTMLElement} */
function part(title, ...content) {
  return h("section", { class: "part", "aria-label": title }, h("h3", {}, title), content);
}

/** @type {(run: Run, task: TaskReport, spec: TaskSpec | undefined) => Child} */
function outcome(run, task, spec) {
  const { component, preview = [], refresh, scanned } = task;
  const hasRejects = spec?.rejects !== undefined && task.rows.rejected > 0 && task.write_state === "published";
  const files = `${count(scanned.files)} of ${plural(scanned.files + scanned.files_skipped, "file")}`;
  return [
    h(
      "div",
      { class: "columns" },
      refresh
        ? part("Refresh", refreshFacts(refresh, task.lag_at_start_seconds))
        : part("Source progress", sourceProgress(task)),
      part("Write state", writeState(task)),
    ),
    refresh && part("Sources", refreshedSources(refresh)),
    part("Rows", rowCounts(task.rows)),
    component?.counters && part("Counters", counterCounts(component.counters)),
    task.expectations && part("Expectations", expectationCounts(task.expectations)),
    task.difference && part("Difference", differenceGrids(task.difference)),
    preview.length > 0 && part("Preview", previewGrids(preview)),
    hasRejects && !isOpen(run) && part("Rejects", rejectsGrid(run.id, task.name)),
    h(
      "div",
      { class: "columns" },
      part(
        "Timings",
        stageMeters(task.milliseconds),
        h("p", { class: "hint" }, `Read ${bytes(scanned.bytes)}, from ${files}.`),
      ),
      component && part("Limits used", limitsUsed(component)),
    ),
    component && [part("Component log", log(component)), part("Component digest", h("code", {}, component.digest))],
    task.functions?.map(functionsPart),
  ];
}

/** @param {ComponentReport} component */
function limitsUsed({ limits, cpu_ms }) {
  const time = cpu_ms !== undefined && h("p", { class: "hint" }, `It took ${milliseconds(cpu_ms)} of CPU time.`);
  return [limitMeters(limits), time];
}

/** @param {ComponentReport} component */
function log({ log: text }) {
  return text ? h("pre", { class: "log", tabindex: 0 }, text) : h("p", {}, "It printed nothing.");
}

/** @param {ComponentReport} component Its functions share their instances, and so their limits and their log. */
function functionsPart(component) {
  const { names = [], digest } = component;
  return part(
    `${names.length === 1 ? "Function" : "Functions"} ${names.join(", ")}`,
    h(
      "div",
      { class: "columns" },
      h("div", { class: "stack tight" }, log(component), facts([["Component digest", shortDigest(digest)]])),
      h("div", { class: "stack tight" }, limitsUsed(component)),
    ),
  );
}

/** @param {TaskReport} task */
function writeState({ write_state, snapshot }) {
  return [
    h("div", {}, writeStateBadge(write_state)),
    h("p", { class: "muted" }, WRITE_STATES[write_state]),
    snapshot && facts([["Target snapshot", h("code", {}, snapshot)]]),
  ];
}

/** @param {TaskReport} task */
function sourceProgress({ source, lag_at_start_seconds, error }) {
  if (source === null) {
    return h(
      "p",
      { class: "muted" },
      error ? "No interval was read." : "This task tracks no source, and reads its tables whole.",
    );
  }
  return [
    interval(source),
    source.from_snapshot === source.to_snapshot &&
      h("p", { class: "muted" }, `The source had no new ${wordsFor(source).unit}.`),
    facts([
      ["Still unread", unreadText(source)],
      lag_at_start_seconds !== null && ["Lag before", seconds(lag_at_start_seconds)],
      ["Lag after", seconds(source.lag_seconds)],
      source.retained_wal_bytes !== undefined && ["WAL held by the slot", bytes(source.retained_wal_bytes)],
    ]),
  ];
}

/** @param {SourceProgress} source */
function interval(source) {
  const { mark } = wordsFor(source);
  /** @param {string | null} position */
  const shown = (position) => position && h("code", {}, positionText(source, position));
  const from = facts([[`After ${mark}`, shown(source.from_snapshot) ?? "The beginning"]]);
  const to = facts([[`Up to ${mark}`, shown(source.to_snapshot) ?? "None yet"]]);
  return h("div", { class: "interval" }, from, icon("arrow"), to);
}
