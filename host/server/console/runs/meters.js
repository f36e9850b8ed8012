/** @import { LimitUse, TaskReport } from "../api/types.js" */
import { h, svg } from "../ui/dom.js";
import { bytes, capitalized, milliseconds } from "../ui/format.js";

const STAGES = ["plan", "source", "apply", "publish", "maintain", "index"];
const NEAR_LIMIT = 0.8;

/** @type {(label: string, share: number, text: string, alarming?: boolean) => HTMLElement} */
function meter(label, share, text, alarming) {
  const filled = svg("rect", { width: `${Math.min(share, 1) * 100}%`, height: "100%", class: alarming && "alarming" });
  return h(
    "div",
    {},
    h("dt", {}, label),
    h("dd", {}, svg("svg", { "aria-hidden": "true" }, filled), h("span", {}, text)),
  );
}

/** @param {TaskReport["milliseconds"]} times */
export function stageMeters(times) {
  const stages = STAGES.filter((stage) => stage in times).map((stage) => ({ stage, time: times[stage] ?? 0 }));
  const total = Math.max(
    stages.reduce((sum, { time }) => sum + time, 0),
    1,
  );
  const meters = stages.map(({ stage, time }) => meter(capitalized(stage), time / total, milliseconds(time)));
  return h("dl", { class: "meters" }, meters);
}

/** @param {LimitUse[]} limits */
export function limitMeters(limits) {
  const meters = limits.map(({ name, used, limit, unit }) => {
    const amount = unit === "bytes" ? bytes : milliseconds;
    const share = used / Math.max(limit, 1);
    return meter(name, share, `${amount(used)} of ${amount(limit)}`, share >= NEAR_LIMIT);
  });
  return h("dl", { class: "meters" }, meters);
}
