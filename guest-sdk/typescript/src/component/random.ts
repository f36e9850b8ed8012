/** QuickJS seeds its own generator at build time, so every instance would draw the same numbers. These are the host's. */

import host from "wasi:random/random@0.2.0";

import { bytesOf, view } from "../buffers.js";
import { SeracError } from "../error.js";
import { withHyphens } from "../scalars.js";

const POOL_WORDS = 512;

let world: "task" | "function" | undefined;
let pool: Uint32Array = new Uint32Array(0);
let used = 0;

/** Drops what was drawn during the build. */
export function startRandom(own: "task" | "function"): void {
  world = own;
  used = pool.length;
}

export function random(): number {
  if (used === pool.length) {
    // With a pool, a function's result would depend on the rows before it.
    const words = world === "function" ? 2 : POOL_WORDS;
    pool = view(Uint32Array, host.getRandomBytes(BigInt(4 * words)), words);
    used = 0;
  }
  const high = pool[used++]! >>> 5;
  const low = pool[used++]! >>> 6;
  return (high * 2 ** 26 + low) / 2 ** 53;
}

function getRandomValues<T extends ArrayBufferView>(array: T): T {
  if (!world) throw new SeracError("random bytes that are drawn while a module loads would be the same in every run");
  bytesOf(array).set(host.getRandomBytes(BigInt(array.byteLength)));
  return array;
}

function randomUUID(): string {
  const bytes = getRandomValues(new Uint8Array(16));
  bytes[6] = (bytes[6]! & 0x0f) | 0x40;
  bytes[8] = (bytes[8]! & 0x3f) | 0x80;
  return withHyphens(Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join(""));
}

export const crypto = { getRandomValues, randomUUID };
