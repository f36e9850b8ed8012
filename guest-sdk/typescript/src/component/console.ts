/** What a component prints goes to the run's log. */

import stderr from "wasi:cli/stderr@0.2.0";

import { show } from "../error.js";
import { TextEncoder } from "./encoding.js";
import { describe } from "./errors.js";

/** WASI's limit for one write. */
const WRITE_BYTES = 4096;

export function print(line: string): void {
  const bytes = new TextEncoder().encode(`${line}\n`);
  // A stream that was kept from the build would mean nothing in a run.
  const stream = stderr.getStderr();
  try {
    for (let start = 0; start < bytes.length; start += WRITE_BYTES) {
      stream.blockingWriteAndFlush(bytes.slice(start, start + WRITE_BYTES));
    }
  } catch {
    // The build's log has room for little, and a full log is no reason to fail.
  } finally {
    stream[Symbol.dispose]();
  }
}

function text(value: unknown): string {
  if (value instanceof Error) return describe(value);
  return typeof value === "string" ? value : show(value);
}

function log(...values: unknown[]): void {
  const [first, ...rest] = values;
  if (typeof first === "string" && rest.length > 0) {
    const filled = first.replace(/%[%sdifjoO]/g, (mark) => {
      if (mark === "%%") return "%";
      return rest.length > 0 ? text(rest.shift()) : mark;
    });
    print([filled, ...rest].map(text).join(" "));
  } else {
    print(values.map(text).join(" "));
  }
}

export const console = { log, debug: log, info: log, warn: log, error: log };
