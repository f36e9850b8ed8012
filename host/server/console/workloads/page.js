/**
 * @import { Page, Revision, Run, TaskStanding, Workload } from "../api/types.js"
 * @import { Child } from "../ui/dom.js"
 */
import { runs, workloads } from "../api/routes.js";
import { isOpen } from "../runs/state.js";
import { links } from "../shell/links.js";
import { h } from "../ui/dom.js";
import { empty } from "../ui/feedback.js";
import { capitalized, relative } from "../ui/format.js";
import { card, facts, padded, pageHeader } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { Pager } from "../ui/pager.js";
import { workloadButtons } from "./actions.js";
import { runCharts } from "./charts.js";
import { scheduleOf, stateBadge } from "./describe.js";
import { taskGraph } from "./graph.js";
import { runTable } from "./history.js";
import { positions } from "./positions.js";
import { revisionList } from "./revisions.js";

const RUNS_ON_A_PAGE = 25;
const BUSY_POLL_MS = 1000;
const IDLE_POLL_MS = 4000;
/** Positions are read from the tables themselves, which costs the tenant a query. */
const POSITIONS_POLL_MS = 30_000;

/** @typedef {{workload: Workload, history: Page<Run>}} Data */

/** @type {(signal: AbortSignal, name: string) => HTMLElement} */
export function workloadPage(signal, name) {
  const pager = new Pager();
  /** @type {Run[]} */
  let newest = [];
  /** @type {string | undefined} */
  let lastFinished;
  /** @type {Revision[]} */
  let revisions = [];
  /** @type {TaskStanding[]} */
  let standings = [];

  const standing = live({
    signal,
    load: loadStandings,
    render: ({ workload, tasks }, refresh) => positions(workload, tasks, refresh),
    every: () => POSITIONS_POLL_MS,
  });

  async function loadStandings() {
    const [workload, { tasks }] = await Promise.all([workloads.get(name), workloads.status(name)]);
    // The graph takes its tables from them.
    standings = tasks;
    view.redraw();
    return { workload, tasks };
  }

  /** @returns {Promise<Data>} */
  async function load() {
    const { after } = pager;
    const [workload, history] = await Promise.all([
      workloads.get(name),
      runs.page({ workload: name, limit: RUNS_ON_A_PAGE, after }),
    ]);
    if (after === undefined) {
      newest = history.items;
      const finished = newest.find((run) => !isOpen(run) && run.status !== "skipped")?.id ?? "";
      if (lastFinished !== undefined && finished !== lastFinished) void standing.refresh();
      lastFinished = finished;
    }
    const known = revisions[0]?.revision;
    if (known !== workload.revision) {
      revisions = await workloads.revisions(name);
      if (known !== undefined) void standing.refresh();
    }
    return { workload, history };
  }

  /** @type {(data: Data, refresh: () => Promise<void>) => Child} */
  const render = ({ workload, history }, refresh) => [
    pageHeader({
      trail: [["Workloads", links.workloads]],
      title: name,
      badges: stateBadge(workload),
      buttons: workloadButtons(workload, refresh),
    }),
    settings(workload),
    card("Tasks", [taskGraph(workload.spec.task, standings, newest), island(standing.element)]),
    card(
      "Runs",
      history.items.length > 0
        ? [runCharts(history.items), runTable(history.items)]
        : empty("play", "No runs yet", "Start one, or make a dry run to see what it would change."),
      pager.buttons(history.next, refresh),
    ),
    card("Revisions", revisionList(workload, revisions, refresh)),
  ];
  const view = live({ signal, load, render, every: () => (newest.some(isOpen) ? BUSY_POLL_MS : IDLE_POLL_MS) });
  return h("div", { class: "page" }, view.element);
}

/**
 * Holds a view that refreshes itself. Once that is on the page, later renderings only keep its place.
 * @param {HTMLElement} element
 */
function island(element) {
  return h("div", { "data-key": "positions", "data-island": true }, !element.isConnected && element);
}

/** @param {Workload} workload */
function settings({ spec, next_run_at, revision, updated_at }) {
  const pairs = facts([
    ["Schedule", scheduleOf(spec)],
    next_run_at !== null && ["Next run", relative(next_run_at)],
    ["Overlap", capitalized(spec.overlap ?? "wait")],
    ["Compute", spec.compute ?? "default"],
    ["Retries", String(spec.retries ?? 0)],
    ["Timeout", String(spec.timeout ?? "Server default")],
    ["Maintenance", spec.maintenance ? "On" : "Off"],
    spec.notify !== undefined && ["Alerts", spec.notify.lag ? `Failures, and a lag of ${spec.notify.lag}` : "Failures"],
    ["Revision", [revision, h("span", { class: "muted" }, ", saved ", relative(updated_at))]],
  ]);
  return h("section", { class: "card", "aria-label": "Settings" }, padded(pairs));
}
