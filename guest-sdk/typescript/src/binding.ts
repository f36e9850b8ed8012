/** Checks a declared type against a field, once, before any value is read or written. */

import { SeracError } from "./error.js";
import { intAsLong, type Scalar, scalar } from "./scalars.js";
import { type Field, find, names } from "./schema.js";
import { t, type Type } from "./types.js";

export interface Binding {
  readonly field: Field;
  readonly type: Type;
  /** The field, as a message names it. */
  readonly where: string;
  /** Only for a primitive type. */
  readonly scalar?: Scalar;
  readonly children: readonly Child[];
}

export interface Child {
  /** As it was declared, which may differ from the field's name in letter case. */
  readonly name: string;
  /** Among the field's children. */
  readonly index: number;
  readonly binding: Binding;
}

export function bind(field: Field, type: Type, where: string, caseSensitive: boolean): Binding {
  if (!suits(type.name, field.type)) {
    throw new SeracError(`${where} has the type ${field.type}, but is declared as ${type.name}`);
  }
  const child = (name: string, index: number, childType: Type): Child => {
    const inner = field.children[index]!;
    const place = field.type === "struct" ? `the field \`${inner.name}\`` : `the ${["key", "value"][index]}`;
    const childWhere = `${field.type === "list" ? "an element" : place} of ${where}`;
    return { name, index, binding: bind(inner, childType, childWhere, caseSensitive) };
  };

  if (!["struct", "list", "map"].includes(field.type)) {
    const layout = type.name === "long" && field.type === "int" ? intAsLong : scalar(field.type);
    if (!layout) throw new SeracError(`${where} has the type ${field.type}, which this SDK does not know`);
    return { field, type, where, scalar: layout, children: [] };
  }
  if (type.name === "any") {
    return { field, type, where, children: field.children.map(({ name }, index) => child(name, index, t.any)) };
  }
  const indexOf = (name: string): number => {
    const found = find(field.children, name, caseSensitive);
    if (!found) throw new SeracError(`${where} has no field \`${name}\`; it has: ${names(field.children)}`);
    return field.children.indexOf(found);
  };
  const children = type.children.map((member, position) =>
    child(member.name, field.type === "struct" ? indexOf(member.name) : position, member.type),
  );
  return { field, type, where, children };
}

function suits(declared: string, actual: string): boolean {
  const family = actual.replace(/[([].*/, "");
  const isWider = (declared === "long" && actual === "int") || (declared === "double" && actual === "float");
  return declared === "any" || declared === actual || declared === family || isWider;
}
