/** @import { Spec, Workload } from "../api/types.js" */
import { badge } from "../ui/badges.js";
import { h } from "../ui/dom.js";
import { nothing, seconds } from "../ui/format.js";

export const ON_CHANGE = "on-change";

/**
 * Several keys of a spec take one string or a list.
 * @param {unknown} value
 */
export const listOf = (value) => (value === undefined || value === null ? [] : [value].flat().map(String));

/** @param {Spec} spec */
export function scheduleOf({ schedule, timezone }) {
  if (!schedule) return "Manual";
  if (schedule === ON_CHANGE) return "On source change";
  return [h("code", { class: "chip" }, schedule), " ", h("span", { class: "muted" }, timezone ?? "UTC")];
}

/** @param {Workload} workload */
export function stateBadge({ paused }) {
  return paused ? badge("warning", "Paused", "pause") : badge("neutral", "Active");
}

/** @param {number | null} lag */
export function lagText(lag) {
  if (lag === null) return nothing();
  return lag === 0 ? "Up to date" : `${seconds(lag)} behind`;
}

/**
 * A commit of less than a second ago has no lag yet, but is still unread.
 * @param {{pending_snapshots: number, lag_seconds: number}} standing
 */
export function standingText({ pending_snapshots, lag_seconds }) {
  return lagText(pending_snapshots === 0 ? 0 : Math.max(lag_seconds, 1));
}
