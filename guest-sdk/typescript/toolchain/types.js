import { spawnSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, parse, resolve } from "node:path";
import { fileURLToPath } from "node:url";

import { Failure } from "./failure.js";

/**
 * Checks the author's module, and what it imports, with the project's own settings.
 * @param {string} entry
 */
export function checkTypes(entry) {
  if (!existsSync("tsconfig.json")) throw new Failure("tsconfig.json is missing; `serac new` shows what it needs");
  const here = dirname(fileURLToPath(import.meta.url));
  const settings = {
    extends: resolve("tsconfig.json"),
    compilerOptions: {
      lib: ["es2025"],
      types: [],
      noEmit: true,
      noCheck: false,
      skipLibCheck: true,
      rootDir: parse(resolve()).root,
    },
    files: [resolve(entry), join(here, "globals.d.ts")],
    include: [resolve("**/*.d.ts")],
  };
  const file = join(here, "tsconfig.json");
  writeFileSync(file, JSON.stringify(settings));
  const compiler = join(dirname(createRequire(import.meta.url).resolve("typescript/package.json")), "bin/tsc");
  const { status } = spawnSync(process.execPath, [compiler, "--project", file], { stdio: "inherit" });
  if (status !== 0) throw new Failure("the code has type errors");
}
