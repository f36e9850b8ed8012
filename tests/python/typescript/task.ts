/** One component for test_typescript.py, since each takes long to compile. `config.mode` chooses what it does. */

import { count, groups, insert, reject, remove, t, update } from "serac-sdk";

function descend(levels: number[]): number {
  return levels.map((level) => descend([level + 1])).length; // stack
}

function hoard(make: (index: number) => unknown): never {
  const kept = [];
  for (;;) kept.push(make(kept.length)); // memory
}

const MISTAKES: Record<string, () => unknown> = {
  throw() {
    throw new RangeError(`Zoë \ud800 ${"long ".repeat(1000)}`); // throw
  },
  null() {
    const nothing = JSON.parse("null") as { name: string };
    return nothing.name; // null
  },
  locale: () => (1234.5).toLocaleString("de"), // locale
  stack: () => descend([0]),
  memory: () => hoard(() => new Uint8Array(1 << 20)),
  crumbs: () => hoard((index) => ({ index })), // crumbs
};

export default groups({
  source: "all",
  target: { id: t.long },
  write: "all",
  config: { mode: t.string, big: t.withDefault(t.long, 0n) },
  merge(sources, target, { config, context }) {
    MISTAKES[config.mode]?.();
    const source = sources.at(-1)!;
    if (source["id"] === null) return reject("no id");
    count("big", config.big);
    if (config.mode === "surroundings") {
      console.log("%s has", "Zoë", new Map([[1n, [null]]]), "x".repeat(5000));
      const isStopped = Date.now() === context.runTimestamp.truncateToDate().getTime();
      source["v"] = JSON.stringify([Math.random(), crypto.randomUUID(), isStopped]);
    }
    return target ? update(source, { copy: false }) : insert(source, { copy: false });
  },
  unmatchedTarget: (target) => (target.id < 0n ? remove() : null),
});
