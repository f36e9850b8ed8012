/** @import { Spec } from "../../api/types.js" */
import { isObject, parseJson, writeJson } from "../../api/json.js";
import { Editor, editorField } from "../../editor/editor.js";
import { card, padded } from "../../ui/layout.js";

/**
 * The whole spec as text. `change` gets each version that the form could show, and any other makes the field invalid.
 * @type {(spec: Spec, fixedName: string | undefined, change: (spec: Spec) => void) => HTMLElement}
 */
export function jsonView(spec, fixedName, change) {
  const editor = new Editor({
    label: "Workload as JSON",
    language: "json",
    value: writeJson(spec, "  "),
    change: (text) => change(asSpec(parseJson(text, "spec"), fixedName)),
  });
  editor.classList.add("whole");
  const hint = "It has the keys of a workload file, with those that the form does not show, such as vars.";
  return card("Definition", padded(editorField(editor, hint)));
}

/**
 * Checks only the shape that the form relies on. The server checks the rest.
 * @type {(value: unknown, fixedName: string | undefined) => Spec}
 */
function asSpec(value, fixedName) {
  if (!isObject(value) || typeof value.name !== "string") throw new Error('Write an object with a "name".');
  if (fixedName !== undefined && value.name !== fixedName) throw new Error("A workload's name cannot be changed.");
  if (!isObject(value.maintenance ?? {})) throw new Error('"maintenance" must be an object.');
  if (!isObject(value.notify ?? {})) throw new Error('"notify" must be an object.');
  if (!Array.isArray(value.task)) throw new Error('"task" must be a list.');
  for (const task of value.task) {
    if (!isObject(task) || typeof task.name !== "string") throw new Error('Each task needs a "name".');
    const { track = {}, latest = {} } = task;
    if (!isObject(track)) throw new Error('"track" must be an object.');
    if (typeof (track.table ?? "") !== "string") throw new Error('The "table" in "track" must be text.');
    if (!isObject(latest)) throw new Error('"latest" must be an object.');
  }
  return /** @type {Spec} */ (value);
}
