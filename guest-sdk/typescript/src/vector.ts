import { bind } from "./binding.js";
import { type Layout, type Numbers, unpackBits, view } from "./buffers.js";
import { getter } from "./decode.js";
import { SeracError } from "./error.js";
import { offsetsOf, scalar } from "./scalars.js";
import type { Field } from "./schema.js";
import { t, type Type } from "./types.js";
import type { Buffers } from "./wire.js";

/** The Arrow buffers of one field in one batch. What lies under a NULL means nothing. */
export class Vector {
  readonly field: Field;
  readonly length: number;
  readonly buffers: Buffers;
  /** A struct's fields, a list's elements, or a map's keys and values. */
  readonly children: readonly Vector[];
  #valid: Uint8Array | undefined;

  /** Takes its own buffers and its children's from `flat`. */
  constructor(field: Field, flat: Iterator<Buffers, undefined>) {
    this.field = field;
    this.buffers = flat.next().value!;
    this.length = this.buffers.length;
    this.children = field.children.map((child) => new Vector(child, flat));
  }

  /** A byte for each value: 0 where it is NULL, otherwise 1. */
  get valid(): Uint8Array {
    const { validity } = this.buffers;
    this.#valid ??= validity.length > 0 ? unpackBits(validity, this.length) : new Uint8Array(this.length).fill(1);
    return this.#valid;
  }

  /** Value `i` spans `offsets[i]` to `offsets[i + 1]`: of `values` for text and bytes, else of `children`. */
  get offsets(): Int32Array {
    if (!["string", "binary", "list", "map"].includes(this.field.type)) throw this.#mistake("no offsets");
    return offsetsOf(this.buffers);
  }

  /** The values buffer, not copied. `layout` must be the type's own: Uint8Array for all but numbers, dates and times. */
  values<T extends Numbers>(layout: Layout<T>): T {
    const own = scalar(this.field.type)?.layout;
    const expected: Layout = own ?? Uint8Array;
    if (layout !== expected) throw this.#mistake(`its values in a ${expected.name}, not a ${layout.name}`);
    return view(layout, this.buffers.values, own ? this.length : this.buffers.values.length);
  }

  /** The values as a task of rows would get them. */
  toArray<T = unknown>(type: Type<T> = t.any as Type<T>): T[] {
    const get = getter(bind(this.field, type, `\`${this.field.name}\``, false), this);
    return Array.from({ length: this.length }, (_, index) => get(index) as T);
  }

  #mistake(has: string): SeracError {
    return new SeracError(`\`${this.field.name}\` has the type ${this.field.type}, and so ${has}`);
  }
}

export function vectors(fields: readonly Field[], flat: readonly Buffers[]): Vector[] {
  const remaining = flat.values();
  return fields.map((field) => new Vector(field, remaining));
}
