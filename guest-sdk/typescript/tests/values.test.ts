import assert from "node:assert/strict";
import { test } from "node:test";

import { Decimal, insert, LocalDate, LocalTime, rows, t, Timestamp, type Type } from "serac-sdk";
import { run } from "serac-sdk/testing";

const decimal = (text: string) => Decimal.parse(text);

/** Reads the column `v` with this type, and writes it back. */
function echo(column: string, type: Type, values: unknown[]) {
  const task = rows({ source: { v: type }, write: { v: type }, merge: (source) => insert(source) });
  return run(task, { sourceColumns: `v ${column}`, source: values.map((v) => ({ v })) }).rows.map((row) => row["v"]);
}

function write(column: string, type: Type, value: unknown) {
  const task = rows({ write: { v: type }, merge: () => insert({ v: value }) });
  return run(task, { sourceColumns: "id INT", targetColumns: `v ${column}`, source: [{}] }).rows[0]?.["v"];
}

const SAMPLES: [string, Type, unknown[]][] = [
  ["BOOLEAN", t.boolean, [true, false, false, true, true, true, false, true, true]],
  ["INT", t.int, [-(2 ** 31), 2 ** 31 - 1]],
  ["BIGINT", t.long, [-(2n ** 63n), 2n ** 63n - 1n, 2n ** 53n + 1n]],
  ["FLOAT", t.float, [0.5, NaN, -Infinity]],
  ["DOUBLE", t.double, [0.1, -0, Number.MAX_VALUE]],
  ["DECIMAL(38,0)", t.decimal(), [1n - 10n ** 38n, 2n ** 63n, -(2n ** 64n), -1n].map((n) => new Decimal(n, 0))],
  ["DATE", t.date, [new LocalDate(-1), new LocalDate(2 ** 31 - 1)]],
  ["TIME", t.time, [LocalTime.parse("23:59:59.999999")]],
  ["TIMESTAMP", t.timestamptz, [new Timestamp(2n ** 63n - 1n), new Timestamp(-1n)]],
  ["TIMESTAMP_NTZ_NS", t.timestampNs, [Timestamp.fromNanos(-(2n ** 63n)), Timestamp.fromNanos(-1n)]],
  ["STRING", t.string, ["", "plain %41"]],
  ["STRING", t.string, ["\ufeffZoë", "%E9 %u0041 +", "😀\0"]],
  ["UUID", t.uuid, ["f79c3e09-677c-4bbd-0000-3f349cb785e7"]],
  ["BINARY", t.binary, [Uint8Array.of(), Uint8Array.of(0, 255)]],
  ["FIXED(2)", t.fixed(), [Uint8Array.of(1, 2)]],
  ["ARRAY<ARRAY<INT>>", t.list(t.nullable(t.list(t.int))), [[], [[1, 2], null, []]]],
  ["MAP<STRING, INT>", t.map(t.string, t.nullable(t.int)), [new Map([["__proto__", null]]), new Map()]],
  ["STRUCT<a: INT NOT NULL, b: STRING>", t.struct({ b: t.string, a: t.int }), [{ a: 1, b: "x" }]],
];

for (const [column, type, values] of SAMPLES) {
  test(`${column} comes back as it was`, () => {
    assert.deepEqual(echo(column, type, values), values);
    assert.deepEqual(echo(column, t.nullable(type), [null, ...values]), [null, ...values]);
    assert.deepEqual(echo(column, t.any, [...values, null]), [...values, null]);
    assert.throws(() => echo(column, type, [null]), /`v` has a NULL; declare it with t.nullable/);
  });
}

test("a value that does not fit is refused", () => {
  const misfits: [string, Type, unknown][] = [
    ["BOOLEAN", t.boolean, 1],
    ["INT", t.int, 2 ** 31],
    ["INT", t.int, 1.5],
    ["INT", t.long, 2n ** 31n],
    ["BIGINT", t.long, 2n ** 63n],
    ["BIGINT", t.long, 1],
    ["FLOAT", t.double, 1e39],
    ["DECIMAL(4,2)", t.decimal(), decimal("100")],
    ["DECIMAL(4,2)", t.decimal(), decimal("-100.00")],
    ["DECIMAL(4,2)", t.decimal(), decimal("1.005")],
    ["DECIMAL(4,2)", t.decimal(), 1.5],
    ["TIMESTAMP", t.timestamptz, new Date(0)],
    ["TIMESTAMP", t.timestamptz, Timestamp.fromNanos(1n)],
    ["TIMESTAMP_NS", t.timestamptzNs, Timestamp.parse("2300-01-01 00:00")],
    ["STRING", t.string, "😀".slice(0, 1)],
    ["UUID", t.uuid, "f79c3e09"],
    ["FIXED(2)", t.fixed(), Uint8Array.of(1)],
    ["ARRAY<STRING>", t.list(t.string), "text"],
    ["ARRAY<STRING>", t.list(t.string), [undefined]],
    ["MAP<STRING, INT>", t.map(t.string, t.int), { a: 1 }],
  ];
  for (const [column, type, value] of misfits) {
    assert.throws(() => write(column, type, value), /the target column `v` takes .*, and was given/, column);
  }
  assert.throws(() => write("INT", t.int, undefined), /lacks `v`; for NULL, give null/);
  assert.throws(() => write("INT", t.int, null), /is not declared with t.nullable/);
  assert.throws(() => write("INT NOT NULL", t.any, null), /is required/);
  assert.throws(() => write("STRING", t.oneOf("a", "b"), "c"), /must be "a" or "b", not "c"/);
  assert.throws(() => write("STRUCT<a: INT>", t.any, { a: 1, b: 2 }), /has `b`, but may have only: a/);
  assert.throws(() => write("STRUCT<a: INT, b: INT>", t.struct({ a: t.int }), { a: 1 }), /each field once: a, b/);
});

test("a declared type must be the column's, or wider", () => {
  assert.throws(() => echo("BIGINT", t.int, []), /has the type long, but is declared as int/);
  assert.throws(() => echo("TIMESTAMP", t.timestamp, []), /has the type timestamptz/);
  assert.throws(() => echo("DECIMAL(9,2)", t.decimal(9, 3), []), /has the type decimal\(9,2\)/);
  assert.deepEqual(echo("INT", t.long, [-5]), [-5]);
  assert.deepEqual(write("DECIMAL(4,2)", t.decimal(), decimal("1.5000")), new Decimal(150n, 2));
});

test("a map that has a key twice is read only as entries", () => {
  const entries = [
    ["a", 1],
    ["a", 2],
  ];
  assert.throws(() => write("MAP<STRING, INT>", t.entries(t.string, t.int), entries), /has a key twice/);
});

test("decimal arithmetic is exact, and a half rounds away from zero", () => {
  const large = decimal("9".repeat(38));
  assert.equal(String(large.times(large)), String((10n ** 38n - 1n) ** 2n));
  assert.equal(String(decimal("0.1").plus(decimal(".20")).minus(decimal("1"))), "-0.70");
  assert.equal(String(decimal("-2.5").round(0)), "-3");
  assert.equal(String(decimal("2.449").round(1)), "2.4");
  assert.equal(String(decimal("2").dividedBy(decimal("-0.3"), 3)), "-6.667");
  assert.equal(String(decimal("1.5e3")), "1500");
  assert.equal(decimal("9.5").compare(decimal("10")), -1);
  assert.throws(() => decimal("9") < decimal("10"), /operators do not work/);
  for (const text of ["", ".", "1,5", " 1", "0x10", "NaN"]) assert.throws(() => decimal(text), /not a decimal/);
});

test("dates and times keep every digit as text", () => {
  for (const text of ["1969-12-31T23:59:59.999999999Z", "0001-01-01T00:00:00.000001Z"]) {
    assert.equal(String(Timestamp.parse(text)), text);
  }
  assert.equal(String(new Timestamp(2n ** 63n - 1n)), "+294247-01-10T04:00:54.775807Z");
  assert.equal(Timestamp.parse("1970-01-01 01:00:00.5+01:00").micros, 500_000n);
  assert.equal(Timestamp.parse("1970-01-01T00:00-00:30").micros, 1_800_000_000n);
  assert.equal(new Timestamp(-1n).truncateToDate().getTime(), -1);
  assert.ok(Timestamp.fromNanos(1n) < Timestamp.fromNanos(2n));
  for (const days of [-(2 ** 31), -719_529, -1, 11_016, 2 ** 31 - 1]) {
    assert.equal(LocalDate.parse(String(new LocalDate(days))).days, days);
  }
  assert.equal(String(new LocalDate(11_016)), "2000-02-29");
  const wrong = ["2023-02-29 00:00", "2023-13-01 00:00", "2023-01-01 24:00", "2023-01-01 00:001", "2023-01-01"];
  for (const text of [...wrong, "2023-01-01 00:00:00.1234567891"]) assert.throws(() => Timestamp.parse(text), /is not/);
});
