import { bind } from "./binding.js";
import type { Context } from "./context.js";
import { encode } from "./encode.js";
import { brief, SeracError } from "./error.js";
import { type Column, type Side, title } from "./schema.js";
import { t } from "./types.js";
import type * as wire from "./wire.js";

/** What a task has asked of its plan. */
export class Choices {
  readonly read = { source: new Set<Column>(), target: new Set<Column>() };
  readonly written = new Set<Column>();
  /** Source columns, by the target columns that they fill. */
  readonly copied = new Map<Column, Column>();
  readonly filters: wire.TargetFilter[] = [];
  takesRepeats = false;
  takesUnmatchedTarget = false;
  isSent = false;

  send(): wire.Plan {
    this.isSent = true;
    const numbers = (columns: Set<Column>): number[] => [...columns].map((column) => column.number);
    return {
      sourceColumns: numbers(this.read.source),
      targetColumns: numbers(this.read.target),
      writtenColumns: numbers(this.written),
      copiedColumns: [...this.copied].map(([target, source]) => [source.number, target.number]),
      takesRepeats: this.takesRepeats,
      targetFilters: this.filters,
      options: this.takesUnmatchedTarget ? [["unmatched-target", "true"]] : [],
    };
  }
}

/** The columns that a task reads, writes and copies. No others enter the sandbox. */
export class Plan {
  readonly #context: Context;
  readonly #choices: Choices;

  constructor(context: Context, choices: Choices) {
    this.#context = context;
    this.#choices = choices;
  }

  /** Asks for a source or target column in every batch, and returns it. */
  read(column: Column): Column {
    this.#check(column);
    this.#open().read[column.side].add(column);
    return column;
  }

  /** Promises a value of this column for each action that writes, and returns it. */
  write(target: Column): Column {
    this.#check(target, "target");
    this.#open().written.add(target);
    return target;
  }

  /** Has Serac fill `target` from `source` for each action that copies, casting as an INSERT would. */
  copy(source: Column, target: Column): void {
    this.#check(source, "source");
    this.#check(target, "target");
    const { copied } = this.#open();
    const other = copied.get(target) ?? source;
    if (other !== source) {
      throw new SeracError(`both \`${other.name}\` and \`${source.name}\` would be copied to ${title(target)}`);
    }
    copied.set(target, source);
  }

  /** Copies every source column that has a target column of the same name. There must be one at least. */
  copyByName(): void {
    const { source, target } = this.#context;
    const shared = source.columns.filter((column) => target.has(column.name));
    if (shared.length === 0) throw new SeracError("the source and the target have no column name in common");
    for (const column of shared) this.copy(column, target.column(column.name));
  }

  /** Lets several source rows share a key, which otherwise fails the run. See `Batch.groups`. */
  takeRepeats(): void {
    this.#open().takesRepeats = true;
  }

  /** Asks also for the target rows that no source row matches. See `Batch.hasSource`. */
  takeUnmatchedTarget(): void {
    this.#open().takesUnmatchedTarget = true;
  }

  /** Leaves out of the join every target row whose column does not equal `value`. Null selects the NULLs. */
  filterTarget(target: Column, value: unknown): void {
    this.#check(target, "target");
    if (target.children.length > 0) {
      throw new SeracError(`cannot filter on ${title(target)}, which is a ${target.type}`);
    }
    const [buffers] = encode(bind({ ...target, required: false }, t.any, title(target), true), [value]);
    this.#open().filters.push({ column: target.number, value: buffers! });
  }

  #open(): Choices {
    if (this.#choices.isSent) throw new SeracError("the plan cannot change once the task has opened");
    return this.#choices;
  }

  #check(column: Column, side?: Side): void {
    const { source, target } = this.#context;
    if (!source.columns.includes(column) && !target.columns.includes(column)) {
      const example = `context.${side ?? "source"}.column("id")`;
      throw new SeracError(`the plan needs a column, such as ${example}, and was given ${brief(column)}`);
    }
    if (side && column.side !== side) {
      throw new SeracError(`the plan needs a ${side} column here, and was given ${title(column)}`);
    }
  }
}
