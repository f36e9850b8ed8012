/**
 * Gives QuickJS the globals that authors and packages expect. A component imports this before the author's module.
 *
 * This folder runs only in a component, which is a snapshot of the engine after its modules have loaded at build time.
 */

import { SeracError } from "../error.js";
import { console } from "./console.js";
import { depth } from "./depth.js";
import { TextDecoder, TextEncoder } from "./encoding.js";
import { crypto, random } from "./random.js";
import { noteThrown } from "./trail.js";

Object.assign(globalThis, { console, crypto, self: globalThis, TextDecoder, TextEncoder });
Object.assign(globalThis, { $seracDepth: depth, $seracThrown: noteThrown });
Math.random = random;
// The default of 10 would often end within a package, short of the author's line.
Object.assign(Error, { stackTraceLimit: 64 });

// QuickJS ignores locales, so these would give other results here than in a unit test.
const BY_LOCALE: [object, string[]][] = [
  [String.prototype, ["localeCompare"]],
  [Number.prototype, ["toLocaleString"]],
  [BigInt.prototype, ["toLocaleString"]],
  [Date.prototype, ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]],
];

function refuse(name: string): never {
  throw new SeracError(`\`${name}\` needs locales, which a component does not have`);
}

function replace(prototype: object, name: string, value: (this: string, locale?: unknown) => unknown): void {
  Object.defineProperty(prototype, name, { value, writable: true, configurable: true });
}

for (const [prototype, names] of BY_LOCALE) {
  for (const name of names) replace(prototype, name, () => refuse(name));
}
replace(String.prototype, "toLocaleLowerCase", function (locale) {
  return locale === undefined ? this.toLowerCase() : refuse("toLocaleLowerCase");
});
replace(String.prototype, "toLocaleUpperCase", function (locale) {
  return locale === undefined ? this.toUpperCase() : refuse("toLocaleUpperCase");
});
