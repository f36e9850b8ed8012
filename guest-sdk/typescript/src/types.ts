/** TypeScript's types are gone at run time. So columns are declared with values, from which their types follow. */

import type { Decimal } from "./decimal.js";
import { brief, SeracError } from "./error.js";
import type { LocalDate, LocalTime, Timestamp } from "./time.js";

declare const valueType: unique symbol;

/** A member of `t`. Its values are of the type T. */
export interface Type<T = unknown> {
  readonly [valueType]?: T;
  /** Iceberg's name, or `any`. A bare `decimal` or `fixed` stands for every size. */
  readonly name: string;
  readonly nullable: boolean;
  /** A struct's fields, a list's element, or a map's key and value. */
  readonly children: readonly Member[];
  /** Whether a map is given as a list of pairs. */
  readonly asEntries?: boolean;
  readonly choices?: readonly string[];
  /** For a key that the config lacks. */
  readonly fallback?: T;
}

export interface Member {
  readonly name: string;
  readonly type: Type;
}

/** Types by the names of columns, of a struct's fields or of config keys. */
export type Shape = Readonly<Record<string, Type>>;

export type Value<T> = T extends Type<infer V> ? V : never;

/** The object that a shape describes. */
export type Row<S> = S extends Shape ? { -readonly [Name in keyof S]: Value<S[Name]> } : Record<string, unknown>;

export function membersOf(shape: Shape): Member[] {
  if (isType(Object.getPrototypeOf(shape))) {
    throw new SeracError('JavaScript takes the key `__proto__` for a prototype; write it as `["__proto__"]`');
  }
  return Object.entries(shape).map(([name, type]) => {
    if (!isType(type)) throw new SeracError(`\`${name}\` needs a type, such as t.string, and has ${brief(type)}`);
    return { name, type };
  });
}

function isType(value: unknown): boolean {
  return typeof (value as Partial<Type> | null)?.nullable === "boolean";
}

function plain<T>(name: string, children: Member[] = []): Type<T> {
  return { name, nullable: false, children };
}

function decimal(): Type<Decimal>;
function decimal(precision: number, scale: number): Type<Decimal>;
function decimal(precision?: number, scale = 0): Type<Decimal> {
  return plain(precision === undefined ? "decimal" : `decimal(${precision},${scale})`);
}

export const t = {
  boolean: plain<boolean>("boolean"),
  int: plain<number>("int"),
  /** Also for an `int` column. */
  long: plain<bigint>("long"),
  float: plain<number>("float"),
  /** Also for a `float` column. */
  double: plain<number>("double"),
  /** A task may leave the precision and the scale out. */
  decimal,
  date: plain<LocalDate>("date"),
  time: plain<LocalTime>("time"),
  /** SQL's TIMESTAMP_NTZ. */
  timestamp: plain<Timestamp>("timestamp"),
  /** SQL's TIMESTAMP. */
  timestamptz: plain<Timestamp>("timestamptz"),
  timestampNs: plain<Timestamp>("timestamp_ns"),
  timestamptzNs: plain<Timestamp>("timestamptz_ns"),
  string: plain<string>("string"),
  uuid: plain<string>("uuid"),
  binary: plain<Uint8Array>("binary"),
  /** A task may leave the length out. */
  fixed: (length?: number): Type<Uint8Array> => plain(length === undefined ? "fixed" : `fixed[${length}]`),
  /** Whatever the column holds, NULL included. */
  any: { name: "any", nullable: true, children: [] } as Type,

  list: <T>(element: Type<T>): Type<T[]> => plain("list", membersOf({ element })),
  map: <K, V>(key: Type<K>, value: Type<V>): Type<Map<K, V>> => plain("map", membersOf({ key, value })),
  /** A map as a list of pairs, in which a key may repeat. */
  entries: <K, V>(key: Type<K>, value: Type<V>): Type<[K, V][]> => ({
    ...plain<[K, V][]>("map", membersOf({ key, value })),
    asEntries: true,
  }),
  struct: <S extends Shape>(shape: S): Type<Row<S>> => plain("struct", membersOf(shape)),

  /** A string that must be one of these. */
  oneOf: <const T extends string>(...choices: T[]): Type<T> => ({ ...plain<T>("string"), choices }),
  /** Allows NULL, which is `null`. A config may leave such a key out. */
  nullable: <T>(type: Type<T>): Type<T | null> => ({ ...type, nullable: true }),
  /** For a key that a config may leave out. */
  withDefault: <T>(type: Type<T>, fallback: NoInfer<T>): Type<T> => ({ ...type, fallback }),
} as const;
