/** The functions of test_typescript.py. */

import { columnFunction, Decimal, sqlFunction, t } from "serac-sdk";

const price = t.decimal(38, 2);
const line = t.struct({ name: t.nullable(t.string), price: t.nullable(price) });

export const next_id = sqlFunction([t.long], t.long, (id) => id + 1n);

export const total = sqlFunction([t.list(t.nullable(line))], price, (lines) =>
  lines.reduce((sum, one) => sum.plus(one?.price ?? new Decimal(0n, 0)), new Decimal(0n, 0)),
);

export const spell = sqlFunction([t.timestamptz, t.date, t.uuid], t.string, (...values) => values.join(" "));

export const first_unit = sqlFunction([t.string], t.string, (text) => text.slice(0, 1));

export const through_bytes = sqlFunction([t.string, t.int], t.string, (text, length) =>
  new TextDecoder().decode(new TextEncoder().encode(text).subarray(0, length)),
);

export const draw = sqlFunction([t.long], t.double, () => Math.random() + Date.now());

export const halve = columnFunction([t.double], t.double, ([numbers]) =>
  numbers.values(Float64Array).map((n) => n / 2),
);

export const read_json = sqlFunction([t.string], t.string, (text) => {
  return String(JSON.parse(text)); // read_json
});
