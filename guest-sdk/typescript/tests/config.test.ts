import assert from "node:assert/strict";
import { test } from "node:test";

import { Decimal, LocalDate, rows, type Shape, t } from "serac-sdk";
import { run } from "serac-sdk/testing";

import { loadConfig } from "../src/config.js";

const load = (text: string, shape: Shape) => loadConfig(text, t.struct(shape));

test("no number loses digits", () => {
  const text = '{"id": 9007199254740993, "rate": 0.12345678901234567890123, "note": "n1 \\" 2\\\\"}';
  assert.deepEqual(load(text, { id: t.long, rate: t.decimal(), note: t.string }), {
    id: 9007199254740993n,
    rate: Decimal.parse("0.12345678901234567890123"),
    note: 'n1 " 2\\',
  });
  assert.deepEqual(loadConfig("[9007199254740993, 2, -1.5e3, true]", t.any), [9007199254740993n, 2, -1500, true]);
});

test("a key may be left out if it is nullable or has a default", () => {
  const shape = { a: t.nullable(t.int), b: t.withDefault(t.boolean, false), day: t.date };
  assert.deepEqual(load('{"day": "1970-01-02"}', shape), { a: null, b: false, day: new LocalDate(1) });
});

test("`__proto__` is a key like any other", () => {
  const text = '{"m": {"__proto__": [1]}}';
  assert.deepEqual(load(text, { m: t.map(t.string, t.list(t.int)) }), { m: new Map([["__proto__", [1]]]) });
  assert.equal(JSON.stringify(loadConfig(text, t.any)), '{"m":{"__proto__":[1]}}');
});

test("an unknown, missing or mistyped key fails", () => {
  const wrong: [string, Shape, RegExp][] = [
    ['{"b": 1}', { a: t.nullable(t.int) }, /unknown key `b`; its keys are: a/],
    ["{}", { toString: t.int }, /lacks the key `toString`/],
    ['{"a": "1"}', { a: t.int }, /config.a must be of type int, not "1"/],
    ['{"a": 1}', { a: t.string }, /config.a must be of type string/],
    ['{"a": true}', { a: t.decimal() }, /config.a must be of type decimal/],
    ['{"a": [1.5]}', { a: t.list(t.long) }, /config.a\[0\] must be of type long/],
    ['{"a": 9223372036854775808}', { a: t.long }, /must be of type long/],
    ['{"a": "soon"}', { a: t.date }, /must be of type date/],
    ['{"a": "c"}', { a: t.oneOf("a", "b") }, /config.a must be "a" or "b"/],
  ];
  for (const [text, shape, message] of wrong) assert.throws(() => load(text, shape), message);
  const given = { sourceColumns: "id INT", source: [], config: { a: 1n } };
  assert.throws(() => run(rows({ merge: () => null }), given), /the task declares none/);
});
