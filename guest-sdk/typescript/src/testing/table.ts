/** A test's rows, to buffers and back. */

import { bind } from "../binding.js";
import { builder } from "../encode.js";
import { SeracError } from "../error.js";
import { type Column, names, type Schema, title } from "../schema.js";
import { t } from "../types.js";
import { vectors } from "../vector.js";
import type { Buffers } from "../wire.js";

export type TestRow = Readonly<Record<string, unknown>>;

/** Null stands for a side that a row of the join lacks. */
export function toBuffers(rows: readonly (TestRow | null)[], columns: readonly Column[]): Buffers[] {
  return columns.flatMap((column) => {
    const values = builder(bind(column, t.any, title(column), true));
    for (const row of rows) {
      if (row) values.push(Object.hasOwn(row, column.name) ? row[column.name] : null);
      else values.pushNull();
    }
    return values.finish();
  });
}

export function fromBuffers(buffers: readonly Buffers[], columns: readonly Column[]): TestRow[] {
  if (buffers.length === 0) return [];
  const lists = vectors(columns, buffers).map((vector) => vector.toArray());
  return lists[0]!.map((_, row) => Object.fromEntries(columns.map(({ name }, index) => [name, lists[index]![row]])));
}

/** The rows as a table would hold them. */
export function conform(rows: readonly TestRow[], { side, columns }: Schema): TestRow[] {
  const unknown = rows.flatMap((row) => Object.keys(row)).find((key) => !columns.some(({ name }) => name === key));
  if (unknown !== undefined) {
    throw new SeracError(`a ${side} row has \`${unknown}\`, but the columns are: ${names(columns)}`);
  }
  return fromBuffers(toBuffers(rows, columns), columns);
}

/** Equal for values that SQL's join takes for equal, such as an INT and a BIGINT. */
export function identity(value: unknown): string {
  return JSON.stringify(value, (_, item: unknown) => {
    if (typeof item === "bigint" || typeof item === "number") return String(item);
    return item instanceof Map ? [...(item as Map<unknown, unknown>)] : item;
  });
}
