/**
 * Runs a task or a function in Node, on values written out in a test.
 *
 * Values cross the same buffers as under Serac, and answers are checked by the same rules. The sandbox's limits, its
 * stopped clock and its casts are absent: `serac test` has those.
 */

import { Context } from "../context.js";
import { Decimal } from "../decimal.js";
import { getter } from "../decode.js";
import { encode } from "../encode.js";
import { SeracError } from "../error.js";
import type { SqlFunction } from "../functions.js";
import { flatten, Schema } from "../schema.js";
import type { Task } from "../task.js";
import { Timestamp } from "../time.js";
import type { Type, Value } from "../types.js";
import { vectors } from "../vector.js";
import type * as wire from "../wire.js";
import { parseColumns } from "./columns.js";
import { Merge, type Outcome } from "./merge.js";
import type { TestRow } from "./table.js";

export type { Outcome, TestRow };

export interface Case {
  /** As in CREATE TABLE: `id BIGINT NOT NULL, tags ARRAY<STRING>`. */
  readonly sourceColumns: string;
  /** The source's, by default. */
  readonly targetColumns?: string;
  /** A column that a row leaves out is NULL. A key's rows come in the order given. */
  readonly source: readonly TestRow[];
  readonly target?: readonly TestRow[];
  readonly on?: readonly string[];
  readonly config?: Readonly<Record<string, unknown>>;
  readonly caseSensitive?: boolean;
  readonly readsChanges?: boolean;
  readonly runTimestamp?: Timestamp;
}

/** Merges `source` into `target`, in one batch. What the task throws passes through. */
export function run(task: Task, given: Case): Outcome {
  const { sourceColumns, targetColumns = sourceColumns, caseSensitive = false } = given;
  const source = parseColumns(sourceColumns).flatMap(flatten);
  const target = parseColumns(targetColumns).flatMap(flatten);
  const left = new Schema("source", source, caseSensitive);
  const right = new Schema("target", target, caseSensitive);
  const options: wire.Options = [];
  if (caseSensitive) options.push(["case-sensitive", "true"]);
  if (given.readsChanges) options.push(["reads", "changes"]);
  const context: wire.Context = {
    source,
    target,
    keys: (given.on ?? []).map((name) => [left.column(name).number, right.column(name).number]),
    config: toJson(given.config ?? {}),
    runId: "test",
    runTimestamp: (given.runTimestamp ?? new Timestamp(0n)).micros,
    options,
  };
  const instance = task.open(context);
  const merge = new Merge(new Context(context), instance.plan, given.source, given.target ?? []);
  return merge.outcome(instance.apply(merge.batch()));
}

type Arguments<Types extends readonly Type[]> = { -readonly [Index in keyof Types]: Value<Types[Index]> | null };

/** Calls a function on one row, as SQL would. */
export function call<Parameters extends readonly Type[], Result>(
  sqlFunction: SqlFunction<Parameters, Result>,
  ...given: NoInfer<Arguments<Parameters>>
): Result | null {
  const { parameters, result } = sqlFunction;
  if (given.length !== parameters.length) {
    throw new SeracError(`the function takes ${parameters.length} arguments, and was given ${given.length}`);
  }
  if (parameters.some(({ field }, index) => field.required && given[index] === null)) return null;
  const values = parameters.flatMap((binding, index) => encode(binding, [given[index]]));
  const [column] = vectors([result.field], sqlFunction.call({ length: 1, values, options: [] }).values);
  return getter(result, column!)(0) as Result;
}

/** JSON.stringify refuses a bigint. */
function toJson(value: unknown): string {
  if (typeof value === "bigint" || value instanceof Decimal) return value.toString();
  if (Array.isArray(value)) return `[${value.map(toJson).join(",")}]`;
  if (typeof value !== "object" || value === null || "toJSON" in value) return JSON.stringify(value ?? null);
  const entries = value instanceof Map ? [...(value as Map<string, unknown>)] : Object.entries(value);
  return `{${entries.map(([key, item]) => `${JSON.stringify(key)}:${toJson(item)}`).join(",")}}`;
}
