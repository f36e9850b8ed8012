/** Usage: node componentize.js INPUTS COMPONENT. Loads the bundle into QuickJS, and saves the engine as a component. */

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { componentize } from "componentize-qjs";

import { Failure, main } from "./failure.js";

await main(async () => {
  const [inputs = "", output = ""] = process.argv.slice(2);
  const options = {
    witPath: join(inputs, "wit"),
    world: readFileSync(join(inputs, "world"), "utf8"),
    jsSource: readFileSync(join(inputs, "component.js"), "utf8"),
    sync: true,
  };
  const { component } = await componentize(options).catch((/** @type {unknown} */ error) => {
    // The SDK marks what the author's module threw.
    const [, marked] = /<serac>(.*?)<\/serac>/s.exec(String(error)) ?? [];
    throw new Failure(`the module failed as it loaded: ${marked ?? String(error)}`);
  });
  writeFileSync(output, component);
});
