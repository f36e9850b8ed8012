/** Scalar functions for SQL. */

import { bind, type Binding } from "./binding.js";
import type { Numbers } from "./buffers.js";
import { getter } from "./decode.js";
import { builder, encode } from "./encode.js";
import { SeracError } from "./error.js";
import { type Field, flatten } from "./schema.js";
import type { Type, Value } from "./types.js";
import { type Vector, vectors } from "./vector.js";
import type * as wire from "./wire.js";

type Compute = (columns: Vector[], length: number, parameters: readonly Binding[], result: Binding) => wire.Buffers[];

/** Made by `sqlFunction` or `columnFunction`. SQL knows it by the name under which the module exports it. */
export class SqlFunction<Parameters extends readonly Type[] = readonly Type[], Result = unknown> {
  declare readonly types?: { parameters: Parameters; result: Result };
  readonly parameters: readonly Binding[];
  readonly result: Binding;
  readonly #compute: Compute;

  constructor(parameters: Parameters, result: Type<Result>, compute: Compute) {
    this.parameters = parameters.map((type, index) => bindAlone(`argument${index + 1}`, type, `argument ${index + 1}`));
    this.result = bindAlone("result", result, "the function's result");
    this.#compute = compute;
  }

  signature(name: string): wire.Signature {
    const parameters = this.parameters.flatMap(({ field }) => flatten(field));
    return { name, parameters, returns: flatten(this.result.field), options: [] };
  }

  call({ length, values }: wire.Arguments): wire.Results {
    const fields = this.parameters.map(({ field }) => field);
    return { values: this.#compute(vectors(fields, values), length, this.parameters, this.result), options: [] };
  }
}

type Values<Types extends readonly Type[]> = { -readonly [Index in keyof Types]: Value<Types[Index]> };

/** A function of one row's values. A NULL for a parameter that is not nullable gives NULL, with no call. */
export function sqlFunction<const Parameters extends readonly Type[], Result>(
  parameters: Parameters,
  result: Type<Result>,
  compute: (...values: Values<Parameters>) => NoInfer<Result>,
): SqlFunction<Parameters, Result> {
  const call = compute as (...values: unknown[]) => unknown;
  return new SqlFunction(parameters, result, (columns, length, bindings, returned) => {
    const getters = bindings.map((binding, index) => getter(binding, columns[index]!));
    const count = getters.length;
    const results = builder(returned);
    const values: unknown[] = [];
    for (let row = 0; row < length; row++) {
      for (let index = 0; index < count; index++) values[index] = getters[index]!(row);
      results.push(Reflect.apply(call, undefined, values));
    }
    return results.finish();
  });
}

/** A value for each row, in the forms that `Actions.write` takes. */
type ResultColumn<Result> = readonly Result[] | Numbers | { values: Numbers; valid: ArrayLike<number> };

/** A function of whole columns. Each row's result must follow from that row alone. */
export function columnFunction<const Parameters extends readonly Type[], Result>(
  parameters: Parameters,
  result: Type<Result>,
  compute: (columns: { [Index in keyof Parameters]: Vector }, length: number) => ResultColumn<NoInfer<Result>>,
): SqlFunction<Parameters, Result> {
  const call = compute as unknown as (columns: Vector[], length: number) => { values?: unknown; valid?: Uint8Array };
  return new SqlFunction(parameters, result, (columns, length, _, returned) => {
    const column = call(columns, length);
    const buffers = column?.valid ? encode(returned, column.values, column.valid) : encode(returned, column);
    const given = buffers[0]!.length;
    if (given !== length) throw new SeracError(`the function got ${length} rows, and gave ${given} results`);
    return buffers;
  });
}

function bindAlone(name: string, type: Type, where: string): Binding {
  return bind(fieldOf(name, type, where), type, where, true);
}

function fieldOf(name: string, type: Type, where: string): Field {
  if (["any", "decimal", "fixed"].includes(type.name)) {
    throw new SeracError(`${where} needs an exact type, such as t.decimal(9, 2) or t.fixed(16), not ${type.name}`);
  }
  const children = type.children.map((member) => fieldOf(member.name, member.type, where));
  return { name, type: type.name, required: !type.nullable, children };
}
