import { Actions, Draft } from "./actions.js";
import { Batch } from "./batch.js";
import { Context } from "./context.js";
import { counting } from "./counters.js";
import { brief, SeracError } from "./error.js";
import { Choices, Plan } from "./plan.js";
import type * as wire from "./wire.js";

type Open = (context: Context, plan: Plan) => (batch: Batch, draft: Draft) => void;

/** An open task, as the host and the test harness drive it. */
export interface Instance {
  readonly plan: wire.Plan;
  apply(batch: wire.Batch): wire.Actions;
}

/** Made by `rows`, `groups` or `columns`, to be a module's default export. */
export class Task {
  readonly #open: Open;

  constructor(open: Open) {
    this.#open = open;
  }

  open(given: wire.Context): Instance {
    const context = new Context(given);
    const choices = new Choices();
    const apply = this.#open(context, new Plan(context, choices));
    return {
      plan: choices.send(),
      apply(batch) {
        const draft = new Draft(choices, batch.length);
        const counters = counting(() => {
          apply(new Batch(batch, choices), draft);
        });
        return draft.send(counters);
      },
    };
  }
}

export type Apply = (batch: Batch, actions: Actions) => undefined;

/** A task that works on whole columns. `open` fills in the plan, and returns the function for each batch. */
export function columns(open: (context: Context, plan: Plan) => Apply): Task {
  return new Task((context, plan) => {
    const apply: (batch: Batch, actions: Actions) => unknown = open(context, plan);
    if (typeof apply !== "function") {
      throw new SeracError(`the task must open with a function for each batch, and gave ${brief(apply)}`);
    }
    return (batch, draft) => {
      const returned = apply(batch, new Actions(draft, batch.length));
      // A Promise or a list of actions would otherwise pass for "keep every row".
      if (returned !== undefined) {
        throw new SeracError(`the task returned ${brief(returned)}; it must call \`actions\`, and return nothing`);
      }
    };
  });
}
