/** @import { Run, Spec } from "../api/types.js" */
import { runs } from "../api/routes.js";
import { SHARED_PREFIX } from "../components/usage.js";
import { links } from "../shell/links.js";
import { badge, statusBadge } from "../ui/badges.js";
import { button } from "../ui/buttons.js";
import { h } from "../ui/dom.js";
import { callout, empty, failure, message } from "../ui/feedback.js";
import { clock, moment, nothing, shortDigest, shortRunId } from "../ui/format.js";
import { card, facts, padded, pageHeader } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { startButton } from "../workloads/actions.js";
import { inFormWords, reworded } from "../workloads/wording.js";
import { durationOf, isOpen, triggerOf } from "./state.js";
import { taskCard } from "./task.js";

const QUICK_POLL_MS = 400;
const SLOW_POLL_MS = 2000;
const QUICK_POLLS = 25;
const WAITING = "A run waits for a free slot of its compute, and for any earlier run of its workload.";

/** @type {(signal: AbortSignal, id: string) => HTMLElement} */
export function runPage(signal, id) {
  /** @type {Spec | undefined} */
  let spec;
  let polls = 0;

  async function load() {
    const run = await runs.get(id);
    // The workload may have been edited since. Only rejects need the spec, and they are shown once the run is over.
    if (!isOpen(run) && run.tasks.some(({ rows }) => rows.rejected > 0)) spec ??= await runs.spec(id);
    return run;
  }

  async function cancel() {
    await runs.cancel(id);
    await view.refresh();
  }

  /** @param {Run} run */
  const render = (run) => [
    header(run, cancel),
    run.error && failure(reworded(run.error), "The run failed"),
    run.tasks.length > 1 && failedTasks(run),
    run.dry_run && callout("info", "A dry run works out every change and commits none."),
    overview(run),
    run.tasks.map((task) =>
      taskCard(
        run,
        task,
        spec?.task.find(({ name }) => name === task.name),
      ),
    ),
    run.tasks.length === 0 && run.status === "queued" && card("Tasks", empty("clock", "Waiting to start", WAITING)),
    run.log.length > 0 && card("Run log", logLines(run)),
  ];
  const view = live({
    signal,
    load,
    render,
    every: (run) => (isOpen(run) ? (polls++ < QUICK_POLLS ? QUICK_POLL_MS : SLOW_POLL_MS) : null),
  });
  return h("div", { class: "page" }, view.element);
}

/** @type {(run: Run, cancel: () => Promise<void>) => HTMLElement} */
function header(run, cancel) {
  const unavailable = run.cancel_requested && "It has been asked to stop";
  return pageHeader({
    trail: [
      ["Workloads", links.workloads],
      [run.workload, links.workload(run.workload)],
    ],
    title: `Run ${shortRunId(run.id)}`,
    about: h("code", {}, run.id),
    badges: [
      h("span", { role: "status", "aria-label": "Run status" }, statusBadge(run.status)),
      run.dry_run && badge("info", "Dry run", "flask"),
      isOpen(run) && run.cancel_requested && badge("warning", "Cancelling"),
    ],
    // The keys keep a focused Cancel from turning into Start under the user's finger.
    buttons: isOpen(run)
      ? h(
          "span",
          { "data-key": "open" },
          button("Cancel run", { icon: "stop", writes: true, action: cancel, unavailable }),
        )
      : !run.dry_run && h("span", { "data-key": "over" }, startButton(run.workload, "Start again")),
  });
}

/**
 * A failed task's own card may be far down the page.
 * @param {Run} run
 */
function failedTasks(run) {
  const failed = run.tasks.filter(({ status }) => status === "failed");
  return failed.map(({ name, error }) =>
    callout(
      "bad",
      h("strong", {}, `Task ${name} failed`),
      message(inFormWords(error?.message ?? "").split("\n")[0] ?? ""),
    ),
  );
}

/** @param {Run} run */
function overview(run) {
  const used = run.components.map(({ name, shared, version, digest }) => {
    const href = shared ? links.components : links.component(name);
    return h("div", {}, h("a", { href }, shared && SHARED_PREFIX, `${name}@${version}`), " ", shortDigest(digest));
  });
  const pairs = facts([
    ["Trigger", triggerOf(run)],
    ["Started", run.started_at ? moment(run.started_at) : nothing()],
    ["Duration", durationOf(run)],
    ["Compute", run.compute],
    ["Revision", run.revision ?? nothing()],
    used.length > 0 && ["Components", used],
  ]);
  return h("section", { class: "card", "aria-label": "Overview", "data-key": "overview" }, padded(pairs));
}

/** @param {Run} run */
function logLines(run) {
  const lines = run.log.map((entry) =>
    h(
      "li",
      {},
      h("time", { datetime: entry.at, title: moment(entry.at) }, clock(entry.at)),
      h("span", {}, entry.message),
    ),
  );
  return h("ol", { class: "log", tabindex: 0 }, lines);
}
