/** @import { Spec } from "../api/types.js" */
import { isObject } from "../api/json.js";

/**
 * The secret that a value of a spec stands for, if it is a reference to one.
 * @param {unknown} value
 */
export function secretIn(value) {
  return isObject(value) && typeof value.secret === "string" && Object.keys(value).length === 1 ? value.secret : null;
}

/** @type {(value: unknown) => string[]} */
function secretsWithin(value) {
  const name = secretIn(value);
  if (name !== null) return [name];
  return isObject(value) || Array.isArray(value) ? Object.values(value).flatMap(secretsWithin) : [];
}

/** @param {Spec} spec */
export function secretsOf(spec) {
  return secretsWithin([spec.notify?.url, spec.task.map((task) => Object.values(task.config ?? {}))]);
}
