// The fields that say what becomes of a task's target, and of its bad rows.

/**
 * @import { TaskSpec } from "../../api/types.js"
 * @import { Choice } from "../../ui/fields.js"
 */
import { fill, h } from "../../ui/dom.js";
import { checkbox, field, fieldRow } from "../../ui/fields.js";
import * as bind from "./bind.js";

/** The server refuses these without `create`. */
const SHAPE_KEYS = ["columns", "partitioned_by", "properties"];

/** @type {Choice[]} */
const NEW_COLUMNS = [
  ["fail", "Fail the run"],
  ["add", "Add them to the target"],
  ["ignore", "Ignore them"],
];

/** @type {Choice[]} */
const ON_ERROR = [
  ["fail", "Fail the run"],
  ["reject", "Go to the rejects table"],
];

/** @param {TaskSpec} task */
export function targetFields(task) {
  const shape = h("div", { class: "stack" }, task.create === true && shapeFields(task));
  /** @type {bind.Keys} */
  const setAside = {};
  const toggle = checkbox("Create the target if it is missing", task.create === true, (on) => {
    bind.put(task, "create", on);
    for (const key of SHAPE_KEYS) {
      if (!on) setAside[key] = task[key];
      bind.put(task, key, on && (task[key] ?? setAside[key]));
    }
    fill(shape, on && shapeFields(task));
  });
  const keepEvents = bind.text(task, "keep_events", { placeholder: "The default" });
  return [
    toggle,
    shape,
    fieldRow(
      field("New source columns", bind.choice(task, "new_columns", NEW_COLUMNS, "fail")),
      field("Remember events for", keepEvents, "Only for change events: a duration, or forever."),
    ),
  ];
}

/** @param {TaskSpec} task */
function shapeFields(task) {
  return [
    fieldRow(
      field("Target columns", bind.text(task, "columns", { placeholder: "Those that the task writes" })),
      field("Partitioned by", bind.expressions(task, "partitioned_by", "days(placed_at), region")),
    ),
    bind.pairs(task, "properties", {
      legend: "Table properties",
      noun: "property",
      labels: ["Property", "Property value"],
      examples: ["format-version", "3"],
    }),
  ];
}

/** @param {TaskSpec} task */
export function badRowFields(task) {
  return [
    bind.pairs(task, "expect", {
      legend: "Expectations",
      noun: "expectation",
      labels: ["Expectation name", "Condition"],
      examples: ["has_id", "id IS NOT NULL"],
      hint: "Named conditions that each source row must meet.",
    }),
    fieldRow(
      field("Rows that cause errors", bind.choice(task, "on_error", ON_ERROR, "fail"), "Bad lines of files too."),
      field("Rejects table", bind.text(task, "rejects"), "Without one, a bad row fails the run."),
      field("Most rejects", bind.wholeNumber(task, "max_rejects", "No limit")),
    ),
  ];
}
