/** The host's part, in memory: the join before a task is called, and its actions afterwards. */

import { view } from "../buffers.js";
import type { Context } from "../context.js";
import { Decimal } from "../decimal.js";
import { brief, SeracError } from "../error.js";
import type { Column, Schema } from "../schema.js";
import * as wire from "../wire.js";
import { conform, fromBuffers, identity, type TestRow, toBuffers } from "./table.js";

export interface Outcome {
  /** The target afterwards: its remaining rows in their order, then the inserted ones. */
  readonly rows: TestRow[];
  readonly rejects: { readonly row: TestRow; readonly reason: string }[];
  readonly counters: Record<string, bigint>;
}

interface Pair {
  readonly source: TestRow | null;
  readonly target: TestRow | null;
  readonly isRepeat: boolean;
}

export class Merge {
  readonly #context: Context;
  readonly #plan: wire.Plan;
  readonly #target: TestRow[];
  readonly #pairs: Pair[];

  constructor(context: Context, plan: wire.Plan, source: readonly TestRow[], target: readonly TestRow[]) {
    this.#context = context;
    this.#plan = plan;
    this.#target = conform(target, context.target);
    this.#pairs = [...this.#join(conform(source, context.source))];
  }

  batch(): wire.Batch {
    const pairs = this.#pairs;
    const sidesOf = ({ source, target, isRepeat }: Pair): number =>
      (source ? wire.SOURCE : 0) | (target ? wire.TARGET : 0) | (isRepeat ? wire.REPEAT : 0);
    const sources = pairs.map((pair) => pair.source);
    const targets = pairs.map((pair) => pair.target);
    return {
      length: pairs.length,
      sides: Uint8Array.from(pairs, sidesOf),
      source: toBuffers(sources, pick(this.#context.source, this.#plan.sourceColumns)),
      target: toBuffers(targets, pick(this.#context.target, this.#plan.targetColumns)),
      options: [],
    };
  }

  outcome(answer: wire.Actions): Outcome {
    const numbers = view(Uint32Array, answer.rows, answer.kinds.length);
    const written = fromBuffers(answer.values, pick(this.#context.target, this.#plan.writtenColumns)).values();
    const changed = new Map<TestRow, TestRow[]>();
    const inserted: TestRow[] = [];
    const rejects: Outcome["rejects"] = [];
    answer.kinds.forEach((kind, position) => {
      const number = numbers[position]!;
      const { source, target } = this.#pairs[number]!;
      const verb = kind & ~(wire.COPY | wire.WRITE);
      if (!source && (verb === wire.REJECT || kind & wire.COPY)) {
        throw new SeracError(`an action copies or rejects a row that has no source row: ${brief(target)}`);
      }
      const copied = kind & wire.COPY ? this.#copied(source!) : {};
      const values = { ...copied, ...(kind & wire.WRITE ? written.next().value : {}) };
      if (verb === wire.REJECT) {
        if (numbers.indexOf(number) !== numbers.lastIndexOf(number)) {
          throw new SeracError(`a rejected row has another action: ${brief(source)}`);
        }
        rejects.push({ row: source!, reason: answer.reasons[rejects.length]! });
      } else if (verb === wire.INSERT) {
        inserted.push(values);
      } else if (!target) {
        throw new SeracError(`an update or delete is for a row that matches no target row: ${brief(source)}`);
      } else if (changed.has(target)) {
        throw new SeracError(`a target row is updated or deleted twice: ${brief(target)}`);
      } else {
        changed.set(target, verb === wire.UPDATE ? [{ ...target, ...values }] : []);
      }
    });
    const kept = this.#target.flatMap((row) => changed.get(row) ?? [row]);
    const counts = answer.options.map(([key, total]) => [key.replace("count:", ""), BigInt(total)] as const);
    return {
      rows: conform([...kept, ...inserted], this.#context.target),
      rejects,
      counters: Object.fromEntries(counts),
    };
  }

  *#join(sources: readonly TestRow[]): Generator<Pair> {
    const { keys } = this.#context;
    const sourceKey = keys.map(([column]) => column);
    const targetKey = keys.map(([, column]) => column);
    const candidates = this.#target.filter((row) => this.#plan.targetFilters.every((one) => this.#passes(row, one)));
    const unmatched = groupByKey(candidates, targetKey);
    for (const [key, group] of groupByKey(sources, sourceKey)) {
      if (group.length > 1 && !this.#plan.takesRepeats) {
        throw new SeracError(`multiple source rows have the key ${String(key)}, and the task does not take repeats`);
      }
      for (const target of unmatched.get(key) ?? [null]) {
        yield* group.map((source, index) => ({ source, target, isRepeat: index > 0 }));
      }
      unmatched.delete(key);
    }
    if (new Map(this.#plan.options).get("unmatched-target") === "true") {
      if (keys.length === 0) throw new SeracError("a task that takes unmatched target rows needs `on`");
      yield* [...unmatched.values()].flat().map((target) => ({ source: null, target, isRepeat: false }));
    }
  }

  #passes(row: TestRow, filter: wire.TargetFilter): boolean {
    const column = this.#context.target.columns[filter.column]!;
    const [wanted] = fromBuffers([filter.value], [column]);
    return identity(row[column.name]) === identity(wanted![column.name]);
  }

  #copied(row: TestRow): TestRow {
    const { source, target } = this.#context;
    const entries = this.#plan.copiedColumns.map(
      ([from, to]) => [target.columns[to]!.name, row[source.columns[from]!.name]] as const,
    );
    return Object.fromEntries(entries);
  }
}

function pick(schema: Schema, numbers: readonly number[]): Column[] {
  return numbers.map((number) => schema.columns[number]!);
}

function groupByKey(rows: readonly TestRow[], key: readonly Column[]): Map<string | symbol, TestRow[]> {
  const groups = new Map<string | symbol, TestRow[]>();
  for (const row of rows) {
    const values = key.map(({ name }) => withoutTrailingZeros(row[name]));
    // A NULL key equals no other.
    const id = values.length === 0 || values.includes(null) ? Symbol() : identity(values);
    groups.set(id, [...(groups.get(id) ?? []), row]);
  }
  return groups;
}

function withoutTrailingZeros(value: unknown): unknown {
  return value instanceof Decimal && value.scale > 0 ? value.toString().replace(/\.?0*$/, "") : value;
}
