/** Reads values from buffers. A value is made only when it is asked for, so none is made under a NULL. */

import type { Binding } from "./binding.js";
import { brief, SeracError } from "./error.js";
import { type Getter, offsetsOf } from "./scalars.js";
import type { Buffers } from "./wire.js";

interface Tree {
  readonly buffers: Buffers;
  readonly children: readonly Tree[];
}

export function getter(binding: Binding, tree: Tree): Getter {
  const get = presentGetter(binding, tree);
  const { validity } = tree.buffers;
  if (validity.length === 0) return get;
  const whenNull = (): null => {
    if (binding.type.nullable) return null;
    throw new SeracError(`${binding.where} has a NULL; declare it with t.nullable`);
  };
  return (index) => (validity[index >> 3]! & (1 << (index & 7)) ? get(index) : whenNull());
}

/** Makes an object with a member from each getter. */
export function recordGetter(names: readonly string[], getters: readonly Getter[]): Getter {
  // A literal is several times as fast as a loop over the names. Only a computed key makes `__proto__` a member.
  const key = (name: string): string => (name === "__proto__" ? '["__proto__"]' : JSON.stringify(name));
  const parameters = names.map((_, position) => `get${position}`);
  const members = names.map((name, position) => `${key(name)}: get${position}(index)`);
  // eslint-disable-next-line @typescript-eslint/no-implied-eval -- The names are quoted.
  const make = new Function(...parameters, `return (index) => ({ ${members.join(", ")} });`);
  return (make as (...given: Getter[]) => Getter)(...getters);
}

function presentGetter(binding: Binding, tree: Tree): Getter {
  const { field, type, where, scalar } = binding;
  if (scalar) {
    const get = scalar.getter(tree.buffers);
    return type.choices ? (index) => chosen(binding, get(index)) : get;
  }
  const getters = binding.children.map((child) => getter(child.binding, tree.children[child.index]!));
  if (field.type === "struct") {
    const names = binding.children.map((child) => child.name);
    return recordGetter(names, getters);
  }
  const [getFirst, getSecond] = getters as [Getter, Getter];
  if (field.type === "list") return listGetter(tree, getFirst);
  const getEntries = listGetter(tree, (index): [unknown, unknown] => [getFirst(index), getSecond(index)]);
  if (type.asEntries) return getEntries;
  return (index) => {
    const entries = getEntries(index);
    const map = new Map(entries);
    if (map.size < entries.length) throw new SeracError(`${where} has a key twice; declare it with t.entries`);
    return map;
  };
}

function listGetter<T>(tree: Tree, get: (index: number) => T): (index: number) => T[] {
  const offsets = offsetsOf(tree.buffers);
  return (index) => {
    const items: T[] = [];
    const end = offsets[index + 1]!;
    for (let item = offsets[index]!; item < end; item++) items.push(get(item));
    return items;
  };
}

/** Gives the value back if `t.oneOf` allows it. */
export function chosen({ type, where }: Pick<Binding, "type" | "where">, value: unknown): unknown {
  if (type.choices?.includes(value as string) === false) {
    throw new SeracError(`${where} must be ${type.choices.map(brief).join(" or ")}, not ${brief(value)}`);
  }
  return value;
}
