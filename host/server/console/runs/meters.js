/** @import { LimitUse, TaskReport } from "../api/types.js" */
import { bytes, capitalized, milliseconds } from "../ui/format.js";
import { limitMeter, meter, meters } from "../ui/meters.js";

const STAGES = ["plan", "source", "apply", "publish", "maintain", "index"];

/** @param {TaskReport["milliseconds"]} times */
export function stageMeters(times) {
  const stages = STAGES.filter((stage) => stage in times).map((stage) => ({ stage, time: times[stage] ?? 0 }));
  const total = stages.reduce((sum, { time }) => sum + time, 0) || 1;
  return meters(stages.map(({ stage, time }) => meter(capitalized(stage), time / total, milliseconds(time))));
}

/** @param {LimitUse[]} limits */
export function limitMeters(limits) {
  return meters(
    limits.map(({ name, used, limit, unit }) => limitMeter(name, used, limit, unit === "bytes" ? bytes : milliseconds)),
  );
}
