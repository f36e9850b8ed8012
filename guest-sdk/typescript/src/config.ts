/** Turns a task's `config` into the values that the task declares. */

import { Decimal } from "./decimal.js";
import { chosen } from "./decode.js";
import { brief, SeracError } from "./error.js";
import { scalar } from "./scalars.js";
import { names } from "./schema.js";
import { LocalDate, LocalTime, Timestamp } from "./time.js";
import { t, type Type } from "./types.js";

/** A number as it was written. JSON.parse would round it to a double. */
class Digits {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }

  get isWhole(): boolean {
    return /^-?\d+$/.test(this.text);
  }
}

type Json = null | boolean | string | Digits | Json[] | Map<string, Json>;

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

export function loadConfig(text: string, type: Type): unknown {
  // Strings and numbers both become strings, whose first letter tells which they were.
  const tagged = text.replace(STRING_OR_NUMBER, (token) => (token[0] === '"' ? `"s${token.slice(1)}` : `"n${token}"`));
  return convert(untag(JSON.parse(tagged)), type, "config");
}

function untag(value: unknown): Json {
  if (typeof value === "string") return value[0] === "n" ? new Digits(value.slice(1)) : value.slice(1);
  if (Array.isArray(value)) return value.map(untag);
  if (typeof value !== "object" || value === null) return value as null | boolean;
  return new Map(Object.entries(value).map(([key, item]) => [key.slice(1), untag(item)]));
}

function convert(value: Json, type: Type, path: string): unknown {
  if (type.name === "any") return natural(value);
  if (value === null && type.nullable) return null;
  const [first = t.any, second = t.any] = type.children.map((member) => member.type);
  if (type.name === "struct" && value instanceof Map) return record(value, type, path);
  if (type.name === "list" && Array.isArray(value)) {
    return value.map((item, index) => convert(item, first, `${path}[${index}]`));
  }
  if (type.name === "map" && value instanceof Map) {
    const entries = [...value].map(([key, item]): [unknown, unknown] => [
      convert(key, first, `a key of ${path}`),
      convert(item, second, `${path}.${key}`),
    ]);
    return type.asEntries ? entries : new Map(entries);
  }
  const single = primitive(value, type.name);
  const fits = type.name === "decimal" ? single instanceof Decimal : scalar(type.name)?.store(single) !== undefined;
  if (!fits) throw new SeracError(`invalid config: ${path} must be of type ${type.name}, not ${brief(natural(value))}`);
  return chosen({ type, where: `invalid config: ${path}` }, single);
}

function primitive(value: Json, type: string): unknown {
  if (value instanceof Digits) {
    if (type === "long") return value.isWhole ? BigInt(value.text) : undefined;
    return type.startsWith("decimal") ? Decimal.parse(value.text) : Number(value.text);
  }
  if (typeof value !== "string") return value;
  try {
    if (type.startsWith("decimal")) return Decimal.parse(value);
    if (type.startsWith("timestamp")) return Timestamp.parse(value);
    if (type === "date") return LocalDate.parse(value);
    return type === "time" ? LocalTime.parse(value) : value;
  } catch (error) {
    if (error instanceof SeracError) return undefined;
    throw error;
  }
}

function record(given: Map<string, Json>, type: Type, path: string): unknown {
  for (const key of given.keys()) {
    if (!type.children.some((member) => member.name === key)) {
      const known = type.children.length > 0 ? `its keys are: ${names(type.children)}` : "the task declares none";
      throw new SeracError(`invalid config: ${path} has the unknown key \`${key}\`; ${known}`);
    }
  }
  const entries = type.children.map(({ name, type: own }) => {
    const value = given.get(name);
    if (value !== undefined) return [name, convert(value, own, `${path}.${name}`)];
    if (own.fallback !== undefined || own.nullable) return [name, own.fallback ?? null];
    throw new SeracError(`invalid config: ${path} lacks the key \`${name}\``);
  });
  return Object.fromEntries(entries);
}

/** As JSON.parse would give it, except that a whole number too large for a double is a bigint. */
function natural(value: Json): unknown {
  if (value instanceof Digits) {
    const number = Number(value.text);
    return value.isWhole && !Number.isSafeInteger(number) ? BigInt(value.text) : number;
  }
  if (Array.isArray(value)) return value.map(natural);
  return value instanceof Map ? Object.fromEntries([...value].map(([key, item]) => [key, natural(item)])) : value;
}
