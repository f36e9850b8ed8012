import assert from "node:assert/strict";
import { test } from "node:test";

import { type Answer, count, groups, insert, reject, remove, rows, t, update } from "serac-sdk";
import { run } from "serac-sdk/testing";

const tables = {
  sourceColumns: "id INT, n INT",
  on: ["id"],
  source: [
    { id: 1, n: 10 },
    { id: 3, n: 30 },
  ],
  target: [
    { id: 1, n: 1 },
    { id: 2, n: 2 },
  ],
};

function answering(answer: (isMatched: boolean) => unknown) {
  return run(rows({ copy: "all", merge: (_, target) => answer(target !== null) as Answer }), tables);
}

test("written values win over copied ones, and the key is always copied", () => {
  const task = rows({
    source: { N: t.int },
    target: { n: t.int },
    write: { n: t.int },
    merge: (source, target) => (target ? update({ n: target.n + source.N }) : insert({ n: 0 })),
  });
  assert.deepEqual(run(task, tables).rows, [
    { id: 1, n: 11 },
    { id: 2, n: 2 },
    { id: 3, n: 0 },
  ]);
});

test("a generator may fan a row out, and reuse its object", () => {
  const task = rows({
    write: { n: t.int },
    *merge() {
      const row = { n: 0 };
      for (; row.n < 2; row.n++) yield insert(row, { copy: row.n === 0 });
    },
    copy: ["id"],
  });
  assert.deepEqual(run(task, { sourceColumns: "id INT, n INT", source: [{ id: 7 }] }).rows, [
    { id: 7, n: 0 },
    { id: null, n: 1 },
  ]);
});

test("rows are deleted, rejected and kept", () => {
  const outcome = answering((isMatched) => (isMatched ? remove() : reject("new \ud800")));
  assert.deepEqual(outcome.rows, [{ id: 2, n: 2 }]);
  assert.deepEqual(outcome.rejects, [{ row: { id: 3, n: 30 }, reason: "new \ufffd" }]);
  assert.deepEqual(answering(() => null).rows, tables.target);
});

test("an answer that breaks the rules fails", () => {
  const wrong: [() => unknown, RegExp][] = [
    [() => Promise.resolve(insert()), /returned a Promise/],
    [() => ({ n: 1 }), /returned {n: 1}/],
    [() => insert, /returned a function/],
    [() => update(), /matches no target row/],
    [() => [remove(), remove()], /updated or deleted twice/],
    [() => [reject("no"), insert()], /a rejected row has another action/],
    [() => insert({ n: 1 }), /declares no `write`/],
    [() => insert(undefined, { copy: false }), /sets no column/],
    [() => insert(undefined, { source: {} }), /not one of the rows/],
  ];
  for (const [answer, message] of wrong) assert.throws(() => answering(answer), message);
});

test("a key's rows come together, and the last that is not rejected is copied", () => {
  const given = { ...tables, source: [5, 6, -7].map((n) => ({ id: 1, n })) };
  const task = groups({
    source: { n: t.int },
    copy: "all",
    merge: (sources) => [
      update(),
      ...sources.reverse().map((source) => (source.n < 0 ? reject("no", { source }) : null)),
    ],
  });
  assert.deepEqual(run(task, given).rows[0], { id: 1, n: 6 });
  assert.equal(run(groups({ merge: () => reject("all") }), given).rejects.length, 3);
  assert.throws(() => run(rows({ merge: () => null }), given), /does not take repeats/);
});

test("unmatched target rows go to their own function, after the filter", () => {
  for (const make of [rows, groups]) {
    const withAnswer = (answer: Answer<{ n: number }>, filterTarget = {}) =>
      run(make({ write: { n: t.int }, filterTarget, merge: () => null, unmatchedTarget: () => answer }), tables).rows;
    assert.deepEqual(withAnswer(remove()), [{ id: 1, n: 1 }]);
    assert.deepEqual(withAnswer(update({ n: 0 }))[1], { id: 2, n: 0 });
    assert.deepEqual(withAnswer(remove(), { n: 1 }), tables.target);
    assert.throws(() => withAnswer(update()), /has no source row/);
    assert.throws(() => withAnswer(reject("no")), /has no source row/);
  }
});

test("counters add up exactly, and are checked", () => {
  const counted = (work: () => void) => answering(work).counters;
  assert.deepEqual(
    counted(() => count("big", Number.MAX_SAFE_INTEGER)),
    { big: 2n ** 54n - 2n },
  );
  assert.throws(() => counted(() => count("Bad name")), /cannot name a counter/);
  for (const amount of [-1, 0.5, 2 ** 53]) assert.throws(() => counted(() => count("n", amount)), /whole number/);
  assert.throws(() => counted(() => Array.from({ length: 33 }, (_, n) => count(`n${n}`))), /may have 32 counters/);
  assert.throws(() => count("early"), /only while a task handles rows/);
});

test("a column may have any name", () => {
  const row = { ["__proto__"]: "a", constructor: "b", '"}); \\\n': "c" };
  const given = { sourceColumns: '`__proto__` STRING, constructor STRING, `"}); \\\n` STRING', source: [row] };
  const task = rows({ source: "all", write: "all", merge: (source) => insert(source) });
  assert.deepEqual(run(task, given).rows.map(Object.entries), [Object.entries(row)]);
  assert.throws(() => run(rows({ source: { __proto__: t.string }, merge: () => null }), given), /\["__proto__"\]/);
});

test("declarations are checked before the first row", () => {
  const empty = { ...tables, source: [] };
  assert.throws(() => run(rows({ source: { m: t.int }, merge: () => null }), empty), /no column `m`.*: id, n/);
  assert.throws(() => run(rows({ write: { n: t.int, N: t.int }, merge: () => null }), empty), /both `n` and `N`/);
  const capital = rows({ source: { N: t.int }, merge: () => null });
  assert.throws(() => run(capital, { ...empty, caseSensitive: true }), /no column `N`/);
});

test("the type checker knows what a task reads and writes", () => {
  const task = rows({
    source: { n: t.int },
    write: { n: t.int },
    // @ts-expect-error The column is an int.
    merge: (source) => insert({ n: String(source.n) }),
  });
  assert.throws(() => run(task, tables), /takes a whole number/);
});
