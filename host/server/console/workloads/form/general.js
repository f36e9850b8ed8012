/** @import { Spec } from "../../api/types.js" */
import { session } from "../../api/session.js";
import { fill, h } from "../../ui/dom.js";
import { field, fieldRow, segmented, suggestingField } from "../../ui/fields.js";
import { bytes, plural } from "../../ui/format.js";
import { card, padded } from "../../ui/layout.js";
import { ON_CHANGE } from "../describe.js";
import * as bind from "./bind.js";

const HOURLY = "0 * * * *";

/** @type {Record<string, string>} */
const OVERLAPS = {
  wait: "A run that finds another under way waits for it.",
  skip: "A run that finds another under way is skipped.",
  replace: "A run that finds another under way cancels it.",
};

/** @type {(spec: Spec, isNew: boolean) => HTMLElement[]} */
export function generalCards(spec, isNew) {
  const name = bind.text(spec, "name", { required: true, maxlength: 128, readonly: !isNew, pattern: "[^\\/]+" });
  const nameHint = isNew
    ? "Progress is kept under this name, so it cannot be changed later. It may not hold a slash."
    : null;
  return [
    card("Workload", padded(field("Name", name, nameHint), schedule(spec))),
    card("Execution", padded(execution(spec))),
  ];
}

/** @param {Spec} spec */
function schedule(spec) {
  const modeOf = () => (!spec.schedule ? "manual" : spec.schedule === ON_CHANGE ? ON_CHANGE : "cron");
  const details = h("div");
  const cron = { schedule: modeOf() === "cron" ? spec.schedule : HOURLY, timezone: spec.timezone };

  /** @param {string} mode */
  function show(mode) {
    const manual = "It runs when you start it: here, from the command line or by the API.";
    const onChange =
      "It runs soon after each change of a source that a task tracks, or that its materialized view reads.";
    const hint = mode === "manual" ? manual : onChange;
    fill(details, mode === "cron" ? cronFields(spec) : h("p", { class: "hint" }, hint));
  }

  /** @param {string} mode */
  function change(mode) {
    if (modeOf() === "cron") Object.assign(cron, { schedule: spec.schedule, timezone: spec.timezone });
    bind.put(spec, "schedule", mode === "cron" ? cron.schedule : mode === ON_CHANGE && ON_CHANGE);
    bind.put(spec, "timezone", mode === "cron" && cron.timezone);
    show(mode);
  }

  show(modeOf());
  /** @type {[string, string][]} */
  const modes = [
    ["manual", "Manually"],
    ["cron", "On a schedule"],
    [ON_CHANGE, "On source change"],
  ];
  return h("div", { class: "stack" }, segmented("Starts", modes, modeOf(), change), details);
}

/** @param {Spec} spec */
function cronFields(spec) {
  const line = bind.text(spec, "schedule", { required: true, class: "mono" });
  const zones = async () => Intl.supportedValuesOf("timeZone");
  return fieldRow(
    field("Cron line", line, "Minute, hour, day, month, weekday. Seconds may come first."),
    suggestingField("Time zone", bind.text(spec, "timezone", { placeholder: "UTC" }), zones),
  );
}

/** @param {Spec} spec */
function execution(spec) {
  /** @type {[string, string][]} */
  const pools = session
    .me()
    .compute.map((pool) => [
      pool.name,
      `${pool.name} (${plural(pool.threads, "thread")}, ${bytes(pool.memory_bytes)})`,
    ]);
  const overlapHint = h("span", {}, OVERLAPS[spec.overlap ?? "wait"]);
  const overlap = bind.choice(
    spec,
    "overlap",
    [
      ["wait", "Wait"],
      ["skip", "Skip"],
      ["replace", "Replace"],
    ],
    "wait",
  );
  overlap.addEventListener("change", () => fill(overlapHint, OVERLAPS[overlap.value]));
  return [
    fieldRow(field("Compute", bind.choice(spec, "compute", pools, "default")), field("Overlap", overlap, overlapHint)),
    fieldRow(
      field("Retries", bind.wholeNumber(spec, "retries", "0"), "For each task, after a fault that may pass."),
      field("Retry delay", bind.text(spec, "retry_delay", { placeholder: "5s" }), "It doubles each time."),
      field("Timeout", bind.text(spec, "timeout", { placeholder: "Server default" }), "For a whole run, such as 30m."),
    ),
  ];
}
