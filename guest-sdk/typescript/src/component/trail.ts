/**
 * Only an Error has a stack, and QuickJS throws null when it has no memory left to make one. So toolchain/instrument.js
 * has the author's functions note what passes through them, which takes no memory.
 */

let last: unknown;
let place: string | undefined;

export function noteThrown(thrown: unknown, where: string): void {
  if (place !== undefined && thrown === last) return;
  last = thrown;
  place = where;
}

/** The innermost of the author's functions that this came out of, as a line of a message. */
export function trailOf(thrown: unknown): string {
  return place !== undefined && thrown === last ? `\n    in the function at ${place}` : "";
}

export function resetTrail(): void {
  place = undefined;
}
