/**
 * QuickJS cannot tell when its stack is nearly full, and the host's trap names no line. So toolchain/instrument.js has
 * recursive functions count their depth, and deep recursion prints where it is. The host shows that if the stack ends.
 */

import type { Options } from "../wire.js";
import { print } from "./console.js";
import { authorsFrames } from "./errors.js";

/** A plain call takes about 750 bytes. This leaves room for callbacks between two counted calls. */
const LEVEL_BYTES = 8192;
/** The engine has a stack of its own as well, which does not grow with the limit. */
const ENGINE_STACK_BYTES = 1 << 20;

let deep = ENGINE_STACK_BYTES / LEVEL_BYTES;

export const depth = {
  now: 0,
  /** The depth at which to call `report`. */
  mark: deep,
  report(): void {
    // Once for each batch, unless it goes much deeper.
    depth.mark *= 2;
    print(`calls are nested ${depth.now} deep${authorsFrames(new Error())}`);
  },
};

export function readStackLimit(options: Options): void {
  const limit = Number(new Map(options).get("stack-bytes") ?? ENGINE_STACK_BYTES);
  deep = Math.ceil(Math.min(limit, ENGINE_STACK_BYTES) / LEVEL_BYTES);
}

export function resetDepth(): void {
  depth.mark = deep;
}
