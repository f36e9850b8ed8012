import { SeracError } from "./error.js";
import type * as wire from "./wire.js";

/** A column, or a part of a nested column. */
export interface Field {
  readonly name: string;
  /** Iceberg's name for it, such as `long`, `decimal(9,2)` or `list`. */
  readonly type: string;
  readonly required: boolean;
  /** A struct's fields, a list's element, or a map's key and value. */
  readonly children: readonly Field[];
}

export type Side = "source" | "target";

/** A top-level field of the source or of the target. */
export interface Column extends Field {
  readonly side: Side;
  /** Counted from 0. */
  readonly number: number;
}

/** The columns of the source or of the target. Letter case counts only if the task sets `case_sensitive`. */
export class Schema {
  readonly side: Side;
  readonly columns: readonly Column[];
  readonly caseSensitive: boolean;

  constructor(side: Side, flat: readonly wire.Field[], caseSensitive: boolean) {
    this.side = side;
    this.columns = nest(flat).map((field, number) => ({ ...field, side, number }));
    this.caseSensitive = caseSensitive;
  }

  has(name: string): boolean {
    return find(this.columns, name, this.caseSensitive) !== undefined;
  }

  /** Throws, listing the columns, if none has this name. */
  column(name: string): Column {
    const column = find(this.columns, name, this.caseSensitive);
    if (!column) {
      throw new SeracError(`the ${this.side} has no column \`${name}\`; its columns are: ${names(this.columns)}`);
    }
    return column;
  }
}

export function find<F extends Field>(fields: readonly F[], name: string, caseSensitive: boolean): F | undefined {
  const fold = (text: string): string => (caseSensitive ? text : text.toLowerCase());
  const found = fields.filter((field) => fold(field.name) === fold(name));
  if (found.length > 1) {
    throw new SeracError(`\`${name}\` could mean any of ${names(found)}; rename one, or set case_sensitive = true`);
  }
  return found[0];
}

export function names(fields: readonly { name: string }[]): string {
  return fields.map((field) => field.name).join(", ");
}

export function title(column: Column): string {
  return `the ${column.side} column \`${column.name}\``;
}

export function flatten(field: Field): wire.Field[] {
  const { name, type, required, children } = field;
  return [{ name, typeName: type, required, children: children.length, options: [] }, ...children.flatMap(flatten)];
}

function nest(flat: readonly wire.Field[]): Field[] {
  let position = 0;
  const next = (): Field => {
    const { name, typeName, required, children } = flat[position++]!;
    return { name, type: typeName, required, children: Array.from({ length: children }, next) };
  };
  const fields: Field[] = [];
  while (position < flat.length) fields.push(next());
  return fields;
}
