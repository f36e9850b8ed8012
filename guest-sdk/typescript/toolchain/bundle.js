import { existsSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join, relative, resolve } from "node:path";

import * as esbuild from "esbuild";

import { Failure } from "./failure.js";

const SDK = "./.serac-sdk/typescript";

/**
 * Makes one module of the author's, its packages and the SDK. Its paths are relative to the project.
 * @param {import("./manifest.js").Manifest} manifest
 * @returns {Promise<{ code: string, map: string }>}
 */
export async function bundle({ kind, entry }) {
  const name = kind === "task" ? "logic" : "functions";
  const contents = `
    import "${SDK}/component/globals.ts";
    import { describe } from "${SDK}/component/errors.ts";
    import { ${name}Of } from "${SDK}/component/exports.ts";
    export let ${name};
    const load = async () => ${name}Of(await import(${JSON.stringify(`./${relative(".", entry)}`)}));
    try {
      ${name} = await load();
    } catch (error) {
      throw new Error("<serac>" + describe(error).toWellFormed() + "</serac>");
    }`;
  const result = await esbuild
    .build({
      stdin: { contents, resolveDir: resolve(), sourcefile: `${SDK}/entry.js` },
      bundle: true,
      format: "esm",
      target: "es2024",
      // A component is more like a web worker than like Node.
      platform: "browser",
      conditions: ["worker", "module"],
      define: { "process.env.NODE_ENV": '"production"', global: "globalThis" },
      alias: { "serac-sdk": SDK },
      external: ["wasi:cli/stderr@0.2.0", "wasi:random/random@0.2.0"],
      outfile: "component.js",
      sourcemap: "external",
      sourcesContent: false,
      write: false,
      logLevel: "silent",
    })
    .catch(refuse);
  for (const warning of await esbuild.formatMessages(result.warnings, { kind: "warning" })) console.error(warning);
  const output = (/** @type {string} */ ending) => result.outputFiles.find(({ path }) => path.endsWith(ending))?.text;
  return { code: output(".js") ?? "", map: output(".map") ?? "" };
}

/**
 * @param {unknown} error
 * @returns {never}
 */
function refuse(error) {
  const { errors } = /** @type {Partial<esbuild.BuildFailure>} */ (error);
  if (!errors) throw error;
  throw new Failure([...new Set(errors.map(explain))].join("\n"));
}

/** @param {esbuild.Message} message */
function explain({ text, location }) {
  const file = location?.file ?? "";
  const [packageFolder, packageName] = /^.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(file) ?? [];
  const subject = packageName ? `the package \`${packageName}\`` : "the code";
  const [, missing = ""] = /^Could not resolve "(.*)"$/.exec(text) ?? [];
  const isNative = /\.node("|$)/.test(text) || (packageFolder && existsSync(join(packageFolder, "binding.gyp")));
  if (isNative) return `${file}: ${subject} uses a native addon, which cannot run in a component`;
  const place = location ? `${file}:${location.line}: ` : "";
  if (isBuiltin(missing) || missing.startsWith("node:")) {
    return `${place}${subject} imports \`${missing}\`, which is part of Node and not of a component`;
  }
  return place + text;
}
