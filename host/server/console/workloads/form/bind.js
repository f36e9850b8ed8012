// Controls that each edit one key of a spec in place. A key that nobody edits stays exactly as it was.

/**
 * @import { Place, TaskSpec } from "../../api/types.js"
 * @import { Attributes } from "../../ui/dom.js"
 * @import { Choice } from "../../ui/fields.js"
 */
import { ExactNumber, isObject, parseJson, writeJson } from "../../api/json.js";
import { DEFAULT_CATALOG, DEFAULT_NAMESPACE } from "../../catalog/names.js";
import { Editor } from "../../editor/editor.js";
import { checkbox, select, textInput } from "../../ui/fields.js";
import { pairsField } from "../../ui/pairs.js";
import { listOf } from "../describe.js";

/** @typedef {Record<string, unknown>} Keys */

/**
 * An empty value removes the key, so that its default applies.
 * @type {(keys: Keys, key: string, value: unknown) => void}
 */
export function put(keys, key, value) {
  const isEmpty =
    value === "" || value === false || value === undefined || (Array.isArray(value) && value.length === 0);
  if (isEmpty) delete keys[key];
  else keys[key] = value;
}

/** @type {(keys: Keys, key: string, attributes?: Attributes) => HTMLInputElement} */
export function text(keys, key, attributes) {
  return textInput(String(keys[key] ?? ""), (value) => put(keys, key, value.trim()), attributes);
}

/** @type {(keys: Keys, key: string, placeholder: string) => HTMLInputElement} */
export function wholeNumber(keys, key, placeholder) {
  /** @param {string} digits */
  const change = (digits) => put(keys, key, /^\d+$/.test(digits) ? new ExactNumber(String(BigInt(digits))) : digits);
  return textInput(String(keys[key] ?? ""), change, { placeholder, inputmode: "numeric", pattern: "\\d+" });
}

/** @type {(keys: Keys, key: string, placeholder?: string) => HTMLInputElement} */
export function expressions(keys, key, placeholder) {
  return textInput(listOf(keys[key]).join(", "), (value) => put(keys, key, splitAtCommas(value)), { placeholder });
}

/** @type {(keys: Keys, key: string, choices: Choice[], usual: string) => HTMLSelectElement} */
export function choice(keys, key, choices, usual) {
  return select(choices, String(keys[key] ?? usual), (value) => put(keys, key, value));
}

/** @type {(keys: Keys, key: string, label: string) => HTMLElement} */
export function flag(keys, key, label) {
  return checkbox(label, keys[key] === true, (checked) => put(keys, key, checked));
}

/** @type {(keys: Keys, key: string, look: Omit<Parameters<typeof pairsField>[0], "value" | "change">) => HTMLElement} */
export function pairs(keys, key, look) {
  const value = isObject(keys[key]) ? keys[key] : {};
  return pairsField({ ...look, value, change: (edited) => put(keys, key, Object.keys(edited).length > 0 && edited) });
}

/** @type {(task: TaskSpec) => Place} */
export function placeOf(task) {
  return { catalog: task.catalog ?? DEFAULT_CATALOG, namespace: task.namespace ?? DEFAULT_NAMESPACE };
}

/** @type {(task: TaskSpec, key: string, look: {label: string, placeholder: string, required?: boolean}) => Editor} */
export function sql(task, key, look) {
  const value = String(task[key] ?? "");
  return new Editor({
    ...look,
    language: "sql",
    value,
    change: (text) => put(task, key, text),
    place: () => placeOf(task),
  });
}

/** @type {(keys: Keys, key: string, label: string, placeholder: string) => Editor} */
export function jsonObject(keys, key, label, placeholder) {
  /** @param {string} written */
  function change(written) {
    try {
      const value = written.trim() ? parseJson(written, "spec") : undefined;
      if (value !== undefined && !isObject(value)) throw new SyntaxError("It is not an object.");
      put(keys, key, value);
    } catch (cause) {
      throw new Error(`Write a JSON object, such as ${placeholder}`, { cause });
    }
  }
  const value = keys[key] === undefined ? "" : writeJson(keys[key], "  ");
  return new Editor({ label, language: "json", value, change, placeholder });
}

/**
 * Commas within quotes or brackets belong to their expression.
 * @param {string} list
 */
function splitAtCommas(list) {
  const items = [""];
  let depth = 0;
  for (const token of list.match(/'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`|./g) ?? []) {
    if (token === "(" || token === "[") depth++;
    if (token === ")" || token === "]") depth--;
    if (token === "," && depth === 0) items.push("");
    else items[items.length - 1] += token;
  }
  return items.map((item) => item.trim()).filter(Boolean);
}
