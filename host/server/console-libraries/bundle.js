// Usage: node bundle.js FOLDER
//
// Writes the minified libraries into the folder, with their licences.
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { argv } from "node:process";

import { build } from "esbuild";

const LIBRARIES = ["codemirror", "uplot"];
const BANNER = "/*! Built by scripts/build-console-libraries. The licences are in LICENSES.txt. */";
const PACKAGE_FOLDER = /^node_modules\/(?:@[^/]+\/)?[^/]+/;

/** @param {string[]} files */
async function licencesOf(files) {
  const folders = new Set(files.flatMap((file) => PACKAGE_FOLDER.exec(file) ?? []));
  /** @type {Map<string, string[]>} */
  const packagesByText = new Map();
  for (const folder of [...folders].sort()) {
    const { name, version } = JSON.parse(await readFile(join(folder, "package.json"), "utf8"));
    const text = (await readFile(join(folder, "LICENSE"), "utf8")).trim();
    packagesByText.set(text, [...(packagesByText.get(text) ?? []), `${name} ${version}`]);
  }
  const notices = [...packagesByText].map(([text, packages]) => `${packages.join("\n")}\n\n${text}\n`);
  return notices.join(`\n${"-".repeat(80)}\n\n`);
}

const outdir = argv[2];
const { metafile } = await build({
  entryPoints: [...LIBRARIES.map((name) => `${name}.js`), "uplot.css"],
  outdir,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  banner: { js: BANNER, css: BANNER },
  metafile: true,
});
await writeFile(join(outdir, "LICENSES.txt"), await licencesOf(Object.keys(metafile.inputs)));
// With these, the type checker reads the libraries' own declarations instead of the minified code.
for (const name of LIBRARIES) {
  await writeFile(join(outdir, `${name}.d.ts`), `export * from "../../console-libraries/${name}.js";\n`);
}
