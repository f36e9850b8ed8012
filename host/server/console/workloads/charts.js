// Positions are percentages, so that a plot fits any width with no measuring.

/**
 * @import { Run } from "../api/types.js"
 * @import { Child } from "../ui/dom.js"
 */
import { ACTIONS, totalRows } from "../runs/counts.js";
import { isOpen, lagOf } from "../runs/state.js";
import { links } from "../shell/links.js";
import { h, svg } from "../ui/dom.js";
import { compact, moment, plural, seconds } from "../ui/format.js";

/** With fewer runs than this, bars keep their width and leave room to the right. */
const FEWEST_SLOTS = 12;
const BAR_SHARE = 0.6;

/** @param {number} share */
const percent = (share) => `${(share * 100).toFixed(2)}%`;

/** @param {Run[]} newestFirst */
export function runCharts(newestFirst) {
  const runs = newestFirst.filter((run) => !run.dry_run && !isOpen(run) && run.tasks.length > 0).reverse();
  const slot = 1 / Math.max(runs.length, FEWEST_SLOTS);
  return (
    runs.length > 0 && h("div", { class: "charts", "data-key": "charts" }, rowsChart(runs, slot), lagChart(runs, slot))
  );
}

/** @type {(runs: Run[], slot: number) => HTMLElement} */
function rowsChart(runs, slot) {
  const bars = runs.map((run) => {
    const rows = totalRows(run.tasks.filter((task) => task.write_state === "published"));
    return { run, rows, total: ACTIONS.reduce((sum, action) => sum + rows[action], 0) };
  });
  const top = axisTop(Math.max(...bars.map(({ total }) => total)));
  const marks = bars.map(({ run, rows, total }, index) => {
    const place = { x: percent((index + (1 - BAR_SHARE) / 2) * slot), width: percent(slot * BAR_SHARE) };
    let stacked = 0;
    const parts = ACTIONS.filter((action) => rows[action] > 0).map((action) => {
      stacked += rows[action];
      return svg("rect", {
        ...place,
        class: action,
        y: percent(1 - stacked / top),
        height: percent(rows[action] / top),
      });
    });
    const stub = total === 0 && svg("rect", { ...place, class: `stub ${run.status}`, y: "98%", height: "2%" });
    return runMark(run, index, slot, `${run.status}, ${plural(total, "row")}`, [parts, stub]);
  });
  const legend = ACTIONS.map((action) => h("span", { class: `key ${action}` }, action));
  return chart("Rows in each run", legend, [top, top / 2, 0].map(compact), marks);
}

/** @type {(runs: Run[], slot: number) => HTMLElement} */
function lagChart(runs, slot) {
  const measured = runs.flatMap((run, index) => {
    const lag = lagOf(run);
    return lag === null ? [] : { run, index, lag };
  });
  const highest = Math.max(0, ...measured.map(({ lag }) => lag));
  const unit = [86400, 3600, 60].find((length) => highest >= length) ?? 1;
  const top = axisTop(highest / unit) * unit;
  const points = measured.map((point) => ({
    ...point,
    x: percent((point.index + 0.5) * slot),
    y: percent(1 - point.lag / top),
  }));
  const lines = points.map(({ x, y }, index) => {
    const before = points[index - 1];
    return before && svg("line", { class: "lag", x1: before.x, y1: before.y, x2: x, y2: y });
  });
  const dots = points.map(({ run, index, lag, x, y }) =>
    runMark(run, index, slot, seconds(lag), svg("circle", { class: "lag", cx: x, cy: y, r: 3 })),
  );
  return chart("Lag when each run began", null, [top, top / 2, 0].map(seconds), [lines, dots]);
}

/**
 * The least round number that is no lower, and whose half is whole.
 * @param {number} highest
 */
function axisTop(highest) {
  const power = 10 ** Math.floor(Math.log10(Math.max(highest, 1)));
  return ([2, 4, 6, 8].find((step) => step * power >= highest) ?? 10) * power;
}

/**
 * The table below has the same links, for the keyboard.
 * @type {(run: Run, index: number, slot: number, text: string, shapes: Child) => SVGElement}
 */
function runMark(run, index, slot, text, shapes) {
  const area = svg("rect", { class: "area", x: percent(index * slot), width: percent(slot), height: "100%" });
  const title = svg("title", {}, `${moment(run.created_at)}: ${text}`);
  return svg("a", { href: links.run(run.id), tabindex: -1 }, title, area, shapes);
}

/** @type {(title: string, legend: Child, ticks: string[], marks: Child) => HTMLElement} */
function chart(title, legend, ticks, marks) {
  const rules = [0, 0.5, 1].map(percent).map((y) => svg("line", { class: "rule", x2: "100%", y1: y, y2: y }));
  return h(
    "figure",
    { class: "chart" },
    h("figcaption", {}, h("h3", {}, title), legend),
    h(
      "div",
      { class: "ticks", "aria-hidden": "true" },
      ticks.map((tick) => h("span", {}, tick)),
    ),
    svg("svg", { role: "group", "aria-label": `${title}, oldest first` }, rules, marks),
  );
}
