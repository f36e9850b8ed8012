/** Writes values to buffers. Each is checked and copied as it comes, so its owner may change it afterwards. */

import type { Binding } from "./binding.js";
import { bytesOf, NO_BYTES, packBits } from "./buffers.js";
import { chosen } from "./decode.js";
import { brief, SeracError } from "./error.js";
import { type Scalar, scalar } from "./scalars.js";
import { type Field, names } from "./schema.js";
import type { Buffers } from "./wire.js";

export interface Builder {
  push(value: unknown): void;
  /** Whatever the field allows, for a value that lies under a NULL. */
  pushNull(): void;
  /** The field's buffers, then its children's. */
  finish(): Buffers[];
}

/** A builder's work, apart from its NULLs. */
interface Values {
  push: (value: unknown) => void;
  pushBlank: () => void;
  finish: () => { values?: Uint8Array; offsets?: Uint8Array; children?: Buffers[] };
}

export function builder(binding: Binding): Builder {
  const { push, pushBlank, finish } = valuesOf(binding);
  const nulls: number[] = [];
  let length = 0;
  const pushNull = (): void => {
    nulls.push(length++);
    pushBlank();
  };
  return {
    push(value) {
      if (value !== null) {
        push(value);
        length++;
      } else if (!binding.type.nullable) {
        throw new SeracError(`${binding.where} was given null, and is not declared with t.nullable`);
      } else if (binding.field.required) {
        throw new SeracError(`${binding.where} is required, and was given null`);
      } else {
        pushNull();
      }
    },
    pushNull,
    finish() {
      const { values = NO_BYTES, offsets = NO_BYTES, children = [] } = finish();
      const validity = nulls.length > 0 ? new Uint8Array((length + 7) >> 3).fill(0xff) : NO_BYTES;
      for (const index of nulls) validity[index >> 3]! ^= 1 << (index & 7);
      return [{ length, validity, offsets, values }, ...children];
    },
  };
}

/** Gives each builder the member of its name. The object may have no other, which would be lost. */
export function recordPusher(keys: readonly string[], builders: readonly Builder[], where: string): Values["push"] {
  return (value) => {
    if (typeof value !== "object" || value === null) throw misfit(where, "an object", value);
    const given = Object.keys(value);
    for (let position = 0; position < keys.length; position++) {
      const key = keys[position]!;
      const member = (value as Record<string, unknown>)[key];
      if (member === undefined) throw new SeracError(`${where} lacks \`${key}\`; for NULL, give null`);
      builders[position]!.push(member);
    }
    if (given.length > keys.length) {
      const extra = given.find((key) => !keys.includes(key))!;
      throw new SeracError(`${where} has \`${extra}\`, but may have only: ${keys.join(", ")}`);
    }
  };
}

/** A whole column: from a list of values, or from a typed array of the stored numbers. */
export function encode(binding: Binding, values: unknown, valid?: ArrayLike<number>): Buffers[] {
  if (ArrayBuffer.isView(values)) return [fromNumbers(binding, values, valid)];
  if (!Array.isArray(values)) throw misfit(binding.where, "an array or a typed array", values);
  if (valid) throw new SeracError(`\`valid\` goes with a typed array; in an array for ${binding.where}, use null`);
  const column = builder(binding);
  for (const value of values) column.push(value);
  return column.finish();
}

function fromNumbers({ field, where }: Binding, values: ArrayBufferView, valid?: ArrayLike<number>): Buffers {
  const layout = scalar(field.type)?.layout;
  if (!layout || !(values instanceof layout)) {
    const expected = layout ? `an array or a ${layout.name}` : "an array";
    throw new SeracError(
      `${where} has the type ${field.type}, so it takes ${expected}, not a ${values.constructor.name}`,
    );
  }
  const { length } = values;
  if (valid && valid.length !== length) {
    throw new SeracError(`${where} was given ${length} values, but \`valid\` has ${valid.length}`);
  }
  const hasNull = valid !== undefined && Array.prototype.includes.call(valid, 0);
  if (hasNull && field.required) throw new SeracError(`${where} is required, and was given a NULL`);
  return { length, validity: hasNull ? packBits(valid) : NO_BYTES, offsets: NO_BYTES, values: bytesOf(values.slice()) };
}

/** A written struct needs each of its fields, once. */
export function requireWritable(binding: Binding): Binding {
  const { field, children, where } = binding;
  const isDeclaredOnce = (_: Field, index: number): boolean =>
    children.filter((child) => child.index === index).length === 1;
  if (!field.children.every(isDeclaredOnce)) {
    throw new SeracError(`${where} is written, so it must be declared with each field once: ${names(field.children)}`);
  }
  for (const child of children) requireWritable(child.binding);
  return binding;
}

function valuesOf(binding: Binding): Values {
  if (binding.scalar) return scalarValues(binding, binding.scalar);
  return binding.field.type === "struct" ? structValues(binding) : listValues(binding);
}

function scalarValues(binding: Binding, layout: Scalar): Values {
  const stored: unknown[] = [];
  const { choices } = binding.type;
  return {
    push(value) {
      const fitted = layout.store(choices ? chosen(binding, value) : value);
      if (fitted === undefined) throw misfit(binding.where, layout.expected, value);
      stored.push(fitted);
    },
    pushBlank: () => stored.push(layout.blank),
    finish: () => layout.pack(stored),
  };
}

function structValues(binding: Binding): Values {
  const children = binding.children.toSorted((left, right) => left.index - right.index);
  const keys = children.map((child) => child.name);
  const builders = children.map((child) => builder(child.binding));
  return {
    push: recordPusher(keys, builders, binding.where),
    pushBlank() {
      for (const child of builders) child.pushNull();
    },
    finish: () => ({ children: builders.flatMap((child) => child.finish()) }),
  };
}

/** Also for a map, which is a list of keys and values. */
function listValues({ field, children, where }: Binding): Values {
  const builders = children.map((child) => builder(child.binding));
  const [first, second] = builders as [Builder, Builder];
  const offsets = [0];
  let end = 0;
  const pushList = (value: unknown): void => {
    if (!Array.isArray(value)) throw misfit(where, "an array", value);
    for (const element of value) first.push(element);
    offsets.push((end += value.length));
  };
  const pushMap = (value: unknown): void => {
    if (!(value instanceof Map || Array.isArray(value))) throw misfit(where, "a Map or an array of pairs", value);
    for (const entry of value as Iterable<unknown>) {
      if (!Array.isArray(entry) || entry.length !== 2) throw misfit(where, "pairs of a key and a value", entry);
      first.push(entry[0]);
      second.push(entry[1]);
      end++;
    }
    offsets.push(end);
  };
  return {
    push: field.type === "list" ? pushList : pushMap,
    pushBlank: () => offsets.push(end),
    finish: () => ({
      offsets: bytesOf(new Int32Array(offsets)),
      children: builders.flatMap((child) => child.finish()),
    }),
  };
}

function misfit(where: string, expected: string, value: unknown): SeracError {
  return new SeracError(`${where} takes ${expected}, and was given ${brief(value)}`);
}
