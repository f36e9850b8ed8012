// Controls that each edit one key of a spec in place. A key that nobody edits stays exactly as it was.

/**
 * @import { Attributes } from "../../ui/dom.js"
 * @import { Choice } from "../../ui/fields.js"
 */
import { ExactNumber, isObject, parseJson, writeJson } from "../../api/json.js";
import { editor } from "../../ui/editor.js";
import { checkbox, select, textInput } from "../../ui/fields.js";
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

/** @type {(keys: Keys, key: string, placeholder: string) => ReturnType<typeof editor>} */
export function sql(keys, key, placeholder) {
  return editor(String(keys[key] ?? ""), (value) => put(keys, key, value), placeholder);
}

/** @type {(keys: Keys, key: string, placeholder: string) => ReturnType<typeof editor>} */
export function jsonObject(keys, key, placeholder) {
  /** @param {string} written */
  function change(written) {
    try {
      const value = written.trim() ? parseJson(written, true) : undefined;
      if (value !== undefined && !isObject(value)) throw new SyntaxError("It is not an object.");
      put(keys, key, value);
      control.input.setCustomValidity("");
    } catch {
      control.input.setCustomValidity(`Write a JSON object, such as ${placeholder}`);
    }
  }
  const control = editor(keys[key] === undefined ? "" : writeJson(keys[key], "  "), change, placeholder);
  return control;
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
