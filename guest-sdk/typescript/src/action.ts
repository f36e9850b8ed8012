/** What a task of rows answers with. */

import * as wire from "./wire.js";

export interface ActionOptions {
  /** With `false`, only the written columns are set. */
  readonly copy?: boolean;
  /** Among a key's rows, the one to copy. The default is the last that is not rejected. */
  readonly source?: object;
}

/** Made by `update`, `insert`, `remove` or `reject`. `Written` is the object of values that it writes. */
export class Action<Written = never> {
  readonly verb: number;
  readonly values: Written | undefined;
  readonly options: ActionOptions | undefined;
  readonly reason: string | undefined;

  constructor(verb: number, values?: Written, options?: ActionOptions, reason?: string) {
    this.verb = verb;
    this.values = values;
    this.options = options;
    this.reason = reason;
  }
}

// The commonest answers need no new object.
export const PLAIN_UPDATE = new Action(wire.UPDATE);
export const PLAIN_INSERT = new Action(wire.INSERT);
const REMOVE = new Action(wire.DELETE);

/** Sets the target row's copied columns from the source row, then its written ones. Others keep their value. */
export function update(values?: undefined, options?: ActionOptions): Action;
export function update<Written extends object>(values: Written, options?: ActionOptions): Action<Written>;
export function update(values?: object, options?: ActionOptions): Action<object> {
  return values === undefined && !options ? PLAIN_UPDATE : new Action(wire.UPDATE, values, options);
}

/** Adds a row, filled in as by `update`. Other columns get their default or NULL. */
export function insert(values?: undefined, options?: ActionOptions): Action;
export function insert<Written extends object>(values: Written, options?: ActionOptions): Action<Written>;
export function insert(values?: object, options?: ActionOptions): Action<object> {
  return values === undefined && !options ? PLAIN_INSERT : new Action(wire.INSERT, values, options);
}

/** Deletes the target row. */
export function remove(): Action {
  return REMOVE;
}

/** Sends the source row to the task's `rejects` table. Among a key's rows it sends all, unless `source` is one. */
export function reject(reason: string, options?: Pick<ActionOptions, "source">): Action {
  return new Action<never>(wire.REJECT, undefined, options, String(reason));
}
