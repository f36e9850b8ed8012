import { brief, SeracError } from "./error.js";
import type { Options } from "./wire.js";

const NAME = /^[a-z][a-z0-9_]{0,63}$/;
const MAX_NAMES = 32;

/** Of the batch in hand. */
let counts: Map<string, bigint> | undefined;

/** Adds to one of the run's counters, which appear in its report and in a server's metrics. */
export function count(name: string, amount: number | bigint = 1n): void {
  if (!counts) throw new SeracError("`count` works only while a task handles rows");
  const added = typeof amount === "number" && Number.isSafeInteger(amount) ? BigInt(amount) : amount;
  if (typeof added !== "bigint" || added < 0n) {
    throw new SeracError(`the counter \`${name}\` takes a whole number from 0, and was given ${brief(amount)}`);
  }
  const earlier = counts.get(name);
  if (earlier === undefined && !NAME.test(name)) {
    throw new SeracError(`${brief(name)} cannot name a counter; use up to 64 of a-z, 0-9 and _, a letter first`);
  }
  if (earlier === undefined && counts.size === MAX_NAMES) {
    throw new SeracError(`a run may have ${MAX_NAMES} counters, and \`${name}\` is one more`);
  }
  counts.set(name, (earlier ?? 0n) + added);
}

/** Does the work, and gives what it counted. */
export function counting(work: () => void): Options {
  const own = new Map<string, bigint>();
  counts = own;
  try {
    work();
  } finally {
    counts = undefined;
  }
  return [...own].map(([name, total]) => [`count:${name}`, String(total)]);
}
