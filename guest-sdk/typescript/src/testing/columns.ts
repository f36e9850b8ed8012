/** Parses a column list as CREATE TABLE has it. */

import { SeracError } from "../error.js";
import type { Field } from "../schema.js";

const TOKEN = /`(?:[^`]|``)*`|[\p{L}\p{N}_]+|\S/gu;
const NAME = /^(`.+`|[\p{L}\p{N}_]+)$/su;
const SAME_NAME = ["boolean", "int", "long", "float", "double", "date", "time", "string", "uuid", "binary"];
const PRIMITIVES = new Map([
  ...SAME_NAME.map((name): [string, string] => [name, name]),
  ["tinyint", "int"],
  ["smallint", "int"],
  ["integer", "int"],
  ["bigint", "long"],
  ["real", "float"],
  ["timestamp", "timestamptz"],
  ["timestamp_ltz", "timestamptz"],
  ["timestamp_ntz", "timestamp"],
  ["timestamp_ns", "timestamptz_ns"],
  ["timestamp_ntz_ns", "timestamp_ns"],
]);
const TYPE = new RegExp(`^(${[...PRIMITIVES.keys()].join("|")}|decimal|fixed|array|map|struct)$`, "i");

export function parseColumns(text: string): Field[] {
  const parser = new Parser(text);
  const fields = parser.fields();
  parser.take(/^$/, "a comma or the end");
  return fields;
}

class Parser {
  readonly #text: string;
  readonly #tokens: string[];

  constructor(text: string) {
    this.#text = text;
    this.#tokens = text.match(TOKEN) ?? [];
  }

  fields(): Field[] {
    const fields: Field[] = [];
    do {
      const name = this.take(NAME, "a name");
      this.#accept(":");
      const field = this.#typed(name.startsWith("`") ? name.slice(1, -1).replaceAll("``", "`") : name);
      const required = this.#accept("not");
      if (required) this.take(/^null$/i, "`null`");
      fields.push({ ...field, required });
    } while (this.#accept(","));
    return fields;
  }

  take(pattern: RegExp, wanted: string): string {
    const token = this.#tokens.shift() ?? "";
    if (pattern.test(token)) return token;
    const found = token ? `\`${token}\`` : "the end";
    throw new SeracError(`cannot read the columns \`${this.#text}\`: expected ${wanted}, and found ${found}`);
  }

  #typed(name: string): Field {
    const word = this.take(TYPE, "a type").toLowerCase();
    if (["array", "map", "struct"].includes(word)) {
      return { name, type: word === "array" ? "list" : word, required: false, children: this.#children(word) };
    }
    return { name, type: PRIMITIVES.get(word) ?? this.#sized(word), required: false, children: [] };
  }

  #children(word: string): Field[] {
    this.take(/</, "`<`");
    const children = word === "struct" ? this.fields() : [this.#typed(word === "map" ? "key" : "element")];
    if (word === "map") {
      this.take(/,/, "`,`");
      children.splice(0, 1, { ...children[0]!, required: true }, this.#typed("value"));
    }
    this.take(/>/, "`>`");
    return children;
  }

  #sized(word: string): string {
    this.take(/\(/, "`(`");
    const size = this.take(/^\d+$/, "a number");
    const scale = word === "decimal" && this.#accept(",") ? this.take(/^\d+$/, "a number") : "0";
    this.take(/\)/, "`)`");
    return word === "decimal" ? `decimal(${size},${scale})` : `fixed[${size}]`;
  }

  #accept(token: string): boolean {
    const isNext = this.#tokens[0]?.toLowerCase() === token;
    if (isNext) this.#tokens.shift();
    return isNext;
  }
}
