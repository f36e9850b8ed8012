import { SeracError } from "./error.js";
import type { Choices } from "./plan.js";
import { type Column, type Field, title } from "./schema.js";
import { type Vector, vectors } from "./vector.js";
import * as wire from "./wire.js";

/** The rows from `start` up to, but not including, `end`. */
export interface Group {
  readonly start: number;
  readonly end: number;
}

/** Source rows, each beside the target row that it matches. */
export class Batch {
  readonly length: number;
  /** The flags of each row, as wit/task.wit defines them. */
  readonly sides: Uint8Array;
  readonly #vectors: Map<Field, Vector>;
  #hasSource: Uint8Array | undefined;
  #hasTarget: Uint8Array | undefined;

  constructor(given: wire.Batch, { read }: Choices) {
    this.length = given.length;
    this.sides = given.sides;
    const all = [...vectors([...read.source], given.source), ...vectors([...read.target], given.target)];
    this.#vectors = new Map(all.map((vector) => [vector.field, vector]));
  }

  /** A byte for each row: 1 if it has a source row. It is 0 only after `Plan.takeUnmatchedTarget`. */
  get hasSource(): Uint8Array {
    return (this.#hasSource ??= flags(this.sides, wire.SOURCE));
  }

  /** A byte for each row: 1 if it has a target row. Where it is 0, every target column is NULL. */
  get hasTarget(): Uint8Array {
    return (this.#hasTarget ??= flags(this.sides, wire.TARGET));
  }

  column(column: Column): Vector {
    const vector = this.#vectors.get(column);
    if (!vector) throw new SeracError(`the batch lacks ${title(column)}; use a column that \`plan.read\` returned`);
    return vector;
  }

  /** The runs of rows that share a key and a target row. Without `Plan.takeRepeats`, each has one row. */
  groups(): Group[] {
    const { sides, length } = this;
    const groups: Group[] = [];
    let start = 0;
    for (let end = 1; end <= length; end++) {
      if (end < length && sides[end]! & wire.REPEAT) continue;
      groups.push({ start, end });
      start = end;
    }
    return groups;
  }
}

function flags(sides: Uint8Array, flag: number): Uint8Array {
  const { length } = sides;
  const found = new Uint8Array(length);
  for (let row = 0; row < length; row++) found[row] = sides[row]! & flag ? 1 : 0;
  return found;
}
