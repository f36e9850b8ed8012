/** @import { Run } from "../api/types.js" */
import { ACTIONS, totalRows } from "../runs/counts.js";
import { isOpen, lagOf } from "../runs/state.js";
import { links } from "../shell/links.js";
import { compact, count, seconds, shortRunId } from "../ui/format.js";
import { plot, plots } from "../ui/plot.js";

const MINUTE = 60;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const LAG_STEPS = [
  ...[1, 2, 5, 15, 30],
  ...[1, 2, 5, 15, 30].map((minutes) => minutes * MINUTE),
  ...[1, 2, 6, 12].map((hours) => hours * HOUR),
  ...[1, 2, 7, 30, 100, 365, 3650, 36500].map((days) => days * DAY),
];

/** @param {Run[]} newestFirst */
export function runCharts(newestFirst) {
  const runs = newestFirst.filter((run) => !run.dry_run && !isOpen(run) && run.tasks.length > 0).reverse();
  if (runs.length === 0) return null;
  const published = runs.map((run) => totalRows(run.tasks.filter((task) => task.write_state === "published")));
  const common = { points: runs.map(({ id }) => shortRunId(id)), links: runs.map(({ id }) => links.run(id)) };
  return plots(
    plot({
      ...common,
      title: "Rows in each run",
      shape: "bars",
      series: ACTIONS.map((action) => ({
        label: action,
        colour: action,
        values: published.map((rows) => rows[action]),
      })),
      format: count,
      formatTick: compact,
    }),
    plot({
      ...common,
      title: "Lag when each run began",
      shape: "line",
      series: [{ label: "lag", colour: "accent", values: runs.map(lagOf) }],
      format: seconds,
      steps: LAG_STEPS,
    }),
  );
}
