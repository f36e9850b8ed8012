/** Fails the run with a message for the user, which is shown without the name of a class. */
export class SeracError extends Error {}

const BRIEF_CHARACTERS = 100;

/** A value as a message quotes it. */
export function brief(value: unknown): string {
  const text = show(value);
  return text.length > BRIEF_CHARACTERS ? `${text.slice(0, BRIEF_CHARACTERS)}...` : text;
}

const SHOWN_DEPTH = 4;

/** Unlike JSON, this shows a bigint, a Map and an object that holds itself. */
export function show(value: unknown, depth = 0): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  if (value instanceof Promise) return "a Promise";
  if (depth === SHOWN_DEPTH) return "...";
  const inner = (item: unknown): string => show(item, depth + 1);
  if (Array.isArray(value)) return `[${value.map(inner).join(", ")}]`;
  if (value instanceof Map) return `Map ${inner([...value])}`;
  if (value instanceof Set) return `Set ${inner([...value])}`;
  const { toString } = value as { toString?: unknown };
  if (typeof toString === "function" && toString !== Object.prototype.toString) {
    return `${value.constructor.name}(${String(toString.call(value))})`;
  }
  const members = Object.entries(value).map(([key, item]) => `${key}: ${inner(item)}`);
  return `{${members.join(", ")}}`;
}
