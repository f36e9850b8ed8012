/** The parts of a component that also run in Node. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { runInNewContext } from "node:vm";

import * as own from "../src/component/encoding.js";
import { instrument } from "../toolchain/instrument.js";

test("TextDecoder agrees with Node's, also on broken bytes that come in pieces", () => {
  const edges = [0x25, 0x80, 0x90, 0xa0, 0xbb, 0xbf, 0xc0, 0xc2, 0xe0, 0xed, 0xef, 0xf0, 0xf4, 0xf5];
  const extend = (lists: number[][]) => lists.flatMap((list) => edges.map((byte) => [...list, byte]));
  const decoder = new own.TextDecoder();
  extend(extend(extend(extend([[]])))).forEach((list, index) => {
    const bytes = Uint8Array.from(list);
    const cut = index % 5;
    const text = decoder.decode(bytes.subarray(0, cut), { stream: true }) + decoder.decode(bytes.subarray(cut));
    assert.equal(text, new TextDecoder().decode(bytes), list.join());
  });
  assert.throws(() => new own.TextDecoder("utf8", { fatal: true }).decode(Uint8Array.of(255)), TypeError);
  assert.throws(() => new own.TextDecoder("latin1"), /only UTF-8/);
});

test("TextEncoder agrees with Node's", () => {
  const text = "a%ë😀\ud800€";
  assert.deepEqual(new own.TextEncoder().encode(text), new TextEncoder().encode(text));
  for (let room = 0; room < 16; room++) {
    const expected = new TextEncoder().encodeInto(text, new Uint8Array(room));
    assert.deepEqual(new own.TextEncoder().encodeInto(text, new Uint8Array(room)), expected);
  }
});

test("recursive functions count their depth, and give the same results", () => {
  const programs: [string, number][] = [
    ["function f(n) { return n ? f(n - 1) + 1 : 0 } f(5)", 6],
    ["const f = (n) => ({ n: n ? f(n - 1).n + 1 : 0 }); f(5).n", 6],
    ["const f = (n) => n ? g(n - 1) + 1 : 0, g = (n) => f(n); f(5)", 11],
    ["class A { #f(n) { return n ? [n - 1].map((m) => this.#f(m))[0] + 1 : 0 } n = this.#f(5) } new A().n", 6],
    ["function f(n) { if (!n) throw 5; f(n - 1) } try { f(2) } catch (n) { n }", 3],
    ["function f(n) { function g() {} var g; return n ? f(n - 1) + 1 : 0 } f(5)", 0],
    ["const f = (a) => (b) => () => { {} }, g = function* () { yield 5 }; f(1)(2)() ?? [...g()][0]", 0],
    ["const f = (n) => Math.abs(n); f(5)", 0],
  ];
  for (const [program, deepest] of programs) {
    const depth = { now: 0, mark: 1, report: () => depth.mark++ };
    const { code } = instrument(program, ({ line }) => ({ source: "task.ts", line }));
    assert.equal(runInNewContext(code, { $seracDepth: depth, $seracThrown: () => null }), 5, program);
    assert.deepEqual([depth.now, depth.mark - 1], [0, deepest], program);
  }
});
