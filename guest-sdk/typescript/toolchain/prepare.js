/**
 * Usage: node prepare.js INPUTS, in the project's folder.
 *
 * Checks the project, and writes all that its component is made from to the folder INPUTS.
 */

import { writeFileSync } from "node:fs";
import { join } from "node:path";

import remapping from "@jridgewell/remapping";
import { originalPositionFor, TraceMap } from "@jridgewell/trace-mapping";

import { bundle } from "./bundle.js";
import { installDependencies } from "./dependencies.js";
import { main } from "./failure.js";
import { instrument } from "./instrument.js";
import { lineTable } from "./lines.js";
import { readManifest } from "./manifest.js";
import { checkTypes } from "./types.js";

await main(async () => {
  const [inputs = ""] = process.argv.slice(2);
  const manifest = readManifest();
  if (manifest.hasDependencies) installDependencies();
  // Of an import from Node, this says more than the type checker would.
  const bundled = await bundle(manifest);
  checkTypes(manifest.entry);

  const origins = new TraceMap(bundled.map);
  const wrapped = instrument(bundled.code, ({ line, column }) => originalPositionFor(origins, { line, column }));
  const map = remapping([wrapped.map, bundled.map], () => null);
  writeFileSync(join(inputs, "component.js"), lineTable(new TraceMap(map.toString())) + wrapped.code);
  writeFileSync(join(inputs, "world"), `typescript-${manifest.kind}`);
});
