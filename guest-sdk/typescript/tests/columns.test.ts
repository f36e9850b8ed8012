import assert from "node:assert/strict";
import { test } from "node:test";

import { type Actions, type Batch, type Column, columnFunction, columns, sqlFunction, t } from "serac-sdk";
import { call, run } from "serac-sdk/testing";

/** A transform that reads and writes `n`, and copies `id`. */
function transform(apply: (batch: Batch, actions: Actions, read: Column, written: Column) => unknown) {
  const task = columns(({ source, target }, plan) => {
    const read = plan.read(source.column("n"));
    const written = plan.write(target.column("n"));
    plan.copy(source.column("id"), target.column("id"));
    return (batch, actions) => apply(batch, actions, read, written) as undefined;
  });
  return run(task, { sourceColumns: "id INT, n BIGINT", source: [{ id: 1, n: 21n }, { id: 2 }] }).rows;
}

test("buffers are read and written with their NULLs", () => {
  const rows = transform((batch, actions, read, written) => {
    const vector = batch.column(read);
    actions.insert(0, "both");
    actions.insert(1, "write");
    const doubled = vector.values(BigInt64Array).map((n) => 2n * n);
    actions.write(written, doubled, vector.valid);
    doubled.fill(0n);
  });
  assert.deepEqual(rows, [
    { id: 1, n: 42n },
    { id: null, n: null },
  ]);
});

test("a misuse of buffers fails", () => {
  const wrong: [Parameters<typeof transform>[0], RegExp][] = [
    [(batch, _, read) => batch.column(read).values(Int32Array), /in a BigInt64Array, not a Int32Array/],
    [(batch, _, __, written) => batch.column(written), /the batch lacks the target column `n`/],
    [(_, actions) => actions.insert(2), /names row 2, but the batch has 2 rows/],
    [(_, actions) => actions.insert(NaN), /names row NaN/],
    [(_, actions) => actions.insert(0, "write"), /1 actions write, but .* was given 0 values/],
    [(_, actions, read) => actions.write(read, []), /cannot be written/],
    [(_, actions, __, written) => actions.write(written, new Float64Array(1)), /not a Float64Array/],
    [() => Promise.resolve(), /returned a Promise/],
  ];
  for (const [apply, message] of wrong) assert.throws(() => transform(apply), message);
});

test("a function is not called for a NULL, unless it takes one", () => {
  const join = sqlFunction([t.string, t.nullable(t.long)], t.string, (text, n) => `${text}${n}`);
  assert.equal(call(join, "a", null), "anull");
  assert.equal(call(join, null, 1n), null);
  const fields = join.signature("join").parameters.map(({ typeName, required }) => `${typeName} ${required}`);
  assert.deepEqual(fields, ["string true", "long false"]);
  assert.throws(() => sqlFunction([t.list(t.decimal())], t.int, () => 0), /argument 1 needs an exact type/);
});

test("a function of columns gives a value for each row", () => {
  const negate = columnFunction([t.nullable(t.int)], t.nullable(t.int), ([numbers]) => ({
    values: numbers.values(Int32Array).map((n) => -n),
    valid: numbers.valid,
  }));
  assert.deepEqual([call(negate, 1), call(negate, null)], [-1, null]);
  assert.throws(() => call(columnFunction([], t.int, () => [])), /got 1 rows, and gave 0 results/);
});
