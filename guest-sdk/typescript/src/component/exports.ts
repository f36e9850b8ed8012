/** The interfaces of wit/, made from the author's module. */

import { brief, SeracError } from "../error.js";
import { SqlFunction } from "../functions.js";
import { type Instance, Task } from "../task.js";
import type * as wire from "../wire.js";
import { readStackLimit, resetDepth } from "./depth.js";
import { describe } from "./errors.js";
import { startRandom } from "./random.js";
import { resetTrail } from "./trail.js";

type Module = Readonly<Record<string, unknown>>;

const FUNCTION_NAME = /^[A-Za-z_]\w{0,127}$/;

interface Logic {
  open(context: wire.Context): wire.Plan;
  apply(batch: wire.Batch): wire.Actions;
}

export function logicOf(module: Module): Logic {
  const task = module["default"];
  if (!(task instanceof Task)) {
    throw new SeracError(
      `the default export must come from \`rows\`, \`groups\` or \`columns\`, and is ${brief(task)}`,
    );
  }
  let instance: Instance;
  return {
    open(context) {
      startRandom("task");
      readStackLimit(context.options);
      instance = guarded(() => task.open(context));
      return instance.plan;
    },
    apply: (batch) => guarded(() => instance.apply(batch)),
  };
}

interface Functions {
  describe(options: wire.Options): wire.Signature[];
  call(index: number, given: wire.Arguments): wire.Results;
}

export function functionsOf(module: Module): Functions {
  const exported = Object.entries(module).filter(
    (entry): entry is [string, SqlFunction] => entry[1] instanceof SqlFunction,
  );
  if (exported.length === 0) throw new SeracError("the module exports nothing from `sqlFunction` or `columnFunction`");
  for (const [name] of exported) {
    if (name === "default" || !FUNCTION_NAME.test(name)) {
      throw new SeracError(`SQL cannot call \`${name}\`; export the function under a name of letters, digits and _`);
    }
  }
  return {
    describe(options) {
      startRandom("function");
      readStackLimit(options);
      return exported.map(([name, sqlFunction]) => sqlFunction.signature(name));
    },
    call: (index, given) => guarded(() => exported[index]![1].call(given)),
  };
}

function guarded<T>(work: () => T): T {
  resetDepth();
  resetTrail();
  try {
    return work();
  } catch (error) {
    // eslint-disable-next-line @typescript-eslint/only-throw-error -- A thrown string is the error of a WIT result.
    throw describe(error).toWellFormed();
  }
}
