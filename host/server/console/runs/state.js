/** @import { Run } from "../api/types.js" */
import { milliseconds, nothing } from "../ui/format.js";

/** @type {Record<string, string>} */
const TRIGGERS = { manual: "Manual", schedule: "Schedule", "source-change": "Source change" };

/** @param {{status: string}} run Or a task. */
export const isOpen = ({ status }) => status === "queued" || status === "running";

/** @param {Run} run */
export const triggerOf = (run) => (run.full_refresh ? "Full refresh" : (TRIGGERS[run.trigger] ?? run.trigger));

/** @param {Run} run */
export function durationOf({ started_at, finished_at }) {
  if (started_at === null) return nothing();
  const end = finished_at === null ? Date.now() : Date.parse(finished_at);
  return milliseconds(Math.max(end - Date.parse(started_at), 0));
}

/**
 * The greatest lag that any of its tasks began with.
 * @param {Run} run
 */
export function lagOf(run) {
  const lags = run.tasks.flatMap((task) => task.lag_at_start_seconds ?? []);
  return lags.length > 0 ? Math.max(...lags) : null;
}
