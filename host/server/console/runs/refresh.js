/** @import { Refresh } from "../api/types.js" */
import { badge } from "../ui/badges.js";
import { h } from "../ui/dom.js";
import { capitalized, seconds } from "../ui/format.js";
import { facts, listing } from "../ui/layout.js";
import { positionIn, sourceKey, sourceName } from "../workloads/views.js";

/**
 * How a materialized view was refreshed, and why.
 * @type {(refresh: Refresh, lagBefore: number | null) => HTMLElement}
 */
export function refreshFacts({ strategy, reason }, lagBefore) {
  return facts([
    ["Strategy", badge(strategy === "none" ? "neutral" : "info", capitalized(strategy))],
    ["Reason", capitalized(reason)],
    lagBefore !== null && ["Lag before", seconds(lagBefore)],
  ]);
}

/** @param {Refresh} refresh */
export function refreshedSources({ sources }) {
  if (sources.length === 0) return h("p", { class: "muted" }, "The view has none.");
  return listing(sources, sourceKey, [
    { title: "Source", wraps: true, cell: sourceName },
    { title: "After", cell: (source) => positionIn(source, "from_snapshot") ?? "The beginning" },
    { title: "Up to", cell: (source) => positionIn(source, "to_snapshot") ?? "None yet" },
  ]);
}
