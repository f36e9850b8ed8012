// JSON that keeps what `JSON.parse` would change in users' data: digits, and the order and repeats of names.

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

/** A row, a struct or a map. An object would drop a repeated name, and sort names that are numbers. */
export class Members {
  /** @param {[name: string, value: unknown][]} entries */
  constructor(entries) {
    this.entries = entries;
  }
}

/**
 * The server's own values are `plain`. In a `spec` numbers are exact, and in `data` objects are also `Members`.
 * @typedef {"plain" | "spec" | "data"} Reading
 */

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]|[^\s,:[\]{}"]+/g;

/** @type {(text: string, outermost?: Reading) => unknown} */
export function parseJson(text, outermost = "plain") {
  // Refuses bad syntax, so that the walk below need not.
  JSON.parse(text);
  const tokens = text.match(TOKEN) ?? [];
  let at = 0;

  /** @type {(reading: Reading) => unknown} */
  const value = (reading) => {
    const token = tokens[at++] ?? "";
    if (token === "[") return until("]", () => value(reading));
    if (token === "{") {
      const entries = until("}", () => entry(reading));
      return reading === "data" ? new Members(entries) : Object.fromEntries(entries);
    }
    const plain = JSON.parse(token);
    const isChanged = typeof plain === "number" && String(plain) !== token;
    return isChanged && reading !== "plain" ? new ExactNumber(token) : plain;
  };
  /** @type {(reading: Reading) => [string, unknown]} */
  const entry = (reading) => {
    const key = String(value("plain"));
    return [key, value(reading === "plain" ? readingOf(key) : reading)];
  };
  /** @type {(key: string) => Reading} */
  const readingOf = (key) => {
    // Only a result's `rows` is a list of lists. Elsewhere that key holds counts.
    const isResult = key === "rows" && tokens[at] === "[" && tokens[at + 1] === "[";
    if (isResult || key === "row") return "data";
    // A component may count up to 64 bits.
    return key === "spec" || key === "counters" ? "spec" : "plain";
  };
  /** @type {<T>(end: string, next: () => T) => T[]} */
  const until = (end, next) => {
    const items = [];
    while (tokens[at] !== end) items.push(next());
    at++;
    return items;
  };
  return value(outermost);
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
  const entries = value instanceof Members ? value.entries : Object.entries(value);
  const items = entries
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
