import { bind } from "./binding.js";
import { bytesOf, type Numbers } from "./buffers.js";
import { encode } from "./encode.js";
import { brief, SeracError } from "./error.js";
import type { Choices } from "./plan.js";
import { type Column, title } from "./schema.js";
import { t } from "./types.js";
import * as wire from "./wire.js";

/** Which columns an update or insert sets: the plan's copied ones, its written ones, or both, where written ones win. */
export type Fill = "copy" | "write" | "both";

/** A batch's actions, as they are gathered. */
export class Draft {
  readonly choices: Choices;
  /** These two have room to spare: only the first `length` are actions. */
  kinds: Uint8Array;
  rows: Uint32Array;
  length = 0;
  readonly reasons: string[] = [];
  readonly values = new Map<Column, wire.Buffers[]>();
  /** How many of the actions write. */
  writes = 0;

  constructor(choices: Choices, room: number) {
    this.choices = choices;
    this.kinds = new Uint8Array(room);
    this.rows = new Uint32Array(room);
  }

  add(row: number, kind: number): void {
    const position = this.length++;
    if (position === this.kinds.length) this.#grow();
    this.kinds[position] = kind;
    this.rows[position] = row;
  }

  send(options: wire.Options): wire.Actions {
    const values = [...this.choices.written].flatMap((column) => {
      const buffers = this.values.get(column) ?? [];
      const given = buffers[0]?.length ?? 0;
      if (given !== this.writes) {
        throw new SeracError(`${this.writes} actions write, but ${title(column)} was given ${given} values`);
      }
      return given > 0 ? buffers : [];
    });
    const rows = bytesOf(this.rows.slice(0, this.length));
    const reasons = this.reasons.map((reason) => reason.toWellFormed());
    return { kinds: this.kinds.slice(0, this.length), rows, values, reasons, options };
  }

  #grow(): void {
    const { kinds, rows } = this;
    this.kinds = new Uint8Array(2 * this.length);
    this.rows = new Uint32Array(2 * this.length);
    this.kinds.set(kinds);
    this.rows.set(rows);
  }
}

/** What to do about a batch. Each method takes a row's number, and a row with no action is kept as it is. */
export class Actions {
  readonly #draft: Draft;
  readonly #length: number;
  readonly #copyFlag: number;

  constructor(draft: Draft, length: number) {
    this.#draft = draft;
    this.#length = length;
    this.#copyFlag = draft.choices.copied.size > 0 ? wire.COPY : 0;
  }

  /** Columns that `fill` does not set keep their value. */
  update(row: number, fill: Fill = "copy"): void {
    if (row >>> 0 !== row || row >= this.#length) this.#refuse(row);
    this.#draft.add(row, wire.UPDATE | ((fill === "copy" && this.#copyFlag) || this.#flags(fill)));
  }

  /** Columns that `fill` does not set get their default or NULL. A row may be inserted many times. */
  insert(row: number, fill: Fill = "copy"): void {
    if (row >>> 0 !== row || row >= this.#length) this.#refuse(row);
    this.#draft.add(row, wire.INSERT | ((fill === "copy" && this.#copyFlag) || this.#flags(fill)));
  }

  /** Deletes the target row. */
  remove(row: number): void {
    if (row >>> 0 !== row || row >= this.#length) this.#refuse(row);
    this.#draft.add(row, wire.DELETE);
  }

  /** Sends the source row to the task's `rejects` table. It may have no other action. */
  reject(row: number, reason: string): void {
    if (row >>> 0 !== row || row >= this.#length) this.#refuse(row);
    this.#draft.add(row, wire.REJECT);
    this.#draft.reasons.push(String(reason));
  }

  /**
   * Gives a written column its values, one for each action that writes, in the order of those actions.
   *
   * A typed array holds the stored numbers, like `Vector.values`, and `valid` may then mark its NULLs, like
   * `Vector.valid`. An array holds values like those of `Vector.toArray`.
   */
  write(column: Column, values: readonly unknown[] | Numbers, valid?: ArrayLike<number>): void {
    const draft = this.#draft;
    if (!draft.choices.written.has(column)) {
      throw new SeracError(`${title(column)} cannot be written; use a column that \`plan.write\` returned`);
    }
    if (draft.values.has(column)) {
      throw new SeracError(`${title(column)} was written twice in one batch; give all its values at once`);
    }
    draft.values.set(column, encode(bind(column, t.any, title(column), true), values, valid));
  }

  #flags(fill: string): number {
    if (fill === "copy") throw new SeracError("an action copies, but the task names no column to copy");
    if (fill !== "write" && fill !== "both") {
      throw new SeracError(`an action's fill is "copy", "write" or "both", not ${brief(fill)}`);
    }
    if (this.#draft.choices.written.size === 0) {
      throw new SeracError("an action writes, but the task names no column to write");
    }
    this.#draft.writes++;
    return fill === "both" ? wire.WRITE | this.#copyFlag : wire.WRITE;
  }

  /** Each method checks its row itself, since a call costs more than the check. */
  #refuse(row: number): never {
    throw new SeracError(`an action names row ${brief(row)}, but the batch has ${this.#length} rows`);
  }
}
