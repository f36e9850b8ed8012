import { existsSync, readFileSync } from "node:fs";

import { Failure } from "./failure.js";

/**
 * @typedef {object} Manifest
 * @property {"task" | "functions"} kind
 * @property {string} entry The path of the author's module, within the project.
 * @property {boolean} hasDependencies
 */

/** @typedef {{ serac?: Record<string, unknown> | null, dependencies?: object | null } | null} PackageJson */

/** @returns {Manifest} */
export function readManifest() {
  const manifest = parse();
  const settings = Object.entries(manifest?.serac ?? {});
  const [kind, entry] = settings[0] ?? [];
  if (settings.length !== 1 || (kind !== "task" && kind !== "functions") || typeof entry !== "string") {
    throw new Failure('package.json needs "serac": { "task": "task.ts" }, or "serac": { "functions": "functions.ts" }');
  }
  if (!existsSync(entry)) throw new Failure(`${entry} is missing; correct "serac" in package.json`);
  return { kind, entry, hasDependencies: Object.keys(manifest?.dependencies ?? {}).length > 0 };
}

/** @returns {PackageJson} */
function parse() {
  try {
    /** @type {unknown} */
    const parsed = JSON.parse(new TextDecoder().decode(readFileSync("package.json")));
    return /** @type {PackageJson} */ (parsed);
  } catch (error) {
    throw new Failure(`cannot read package.json: ${String(error)}`);
  }
}
