// JSON that keeps every digit of users' numbers, which `JSON.parse` would round to a double.

/** A number that a double would change, such as 9007199254740993 or 1.10. */
export class ExactNumber {
  /** @param {string} digits */
  constructor(digits) {
    this.digits = digits;
  }

  toString() {
    return this.digits;
  }
}

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]|[^\s,:[\]{}"]+/g;
const USERS_DATA = new Set(["rows", "row", "spec"]);

/**
 * @param {string} text
 * @param {boolean} allExact Otherwise numbers are exact only in rows and specs, and the server's own are plain.
 * @returns {unknown}
 */
export function parseJson(text, allExact = false) {
  // Refuses bad syntax, so that the walk below need not.
  JSON.parse(text);
  const tokens = text.match(TOKEN) ?? [];
  let at = 0;

  /** @type {(exact: boolean) => unknown} */
  const value = (exact) => {
    const token = tokens[at++] ?? "";
    if (token === "[") return until("]", () => value(exact));
    if (token === "{") return Object.fromEntries(until("}", () => entry(exact)));
    const plain = JSON.parse(token);
    return exact && typeof plain === "number" && String(plain) !== token ? new ExactNumber(token) : plain;
  };
  /** @type {(exact: boolean) => [string, unknown]} */
  const entry = (exact) => {
    const key = String(value(false));
    return [key, value(exact || USERS_DATA.has(key))];
  };
  /** @type {<T>(end: string, next: () => T) => T[]} */
  const until = (end, next) => {
    const items = [];
    while (tokens[at] !== end) items.push(next());
    at++;
    return items;
  };
  return value(allExact);
}

/**
 * @param {unknown} value
 * @param {string} step One level of indentation. Without it, the text is one line.
 * @param {string} margin
 * @returns {string}
 */
export function writeJson(value, step = "", margin = "") {
  if (value instanceof ExactNumber) return value.digits;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const inner = margin + step;
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  const items = Object.entries(value)
    .filter(([, item]) => item !== undefined)
    .map(([key, item]) => (Array.isArray(value) ? "" : `${JSON.stringify(key)}: `) + writeJson(item, step, inner));
  if (!step || items.length === 0) return `${open}${items.join(", ")}${close}`;
  return `${open}\n${inner}${items.join(`,\n${inner}`)}\n${margin}${close}`;
}

/**
 * @param {unknown} value
 * @returns {value is Record<string, unknown>}
 */
export function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);
}
