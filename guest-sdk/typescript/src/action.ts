/** What a task of rows answers with. */

import * as wire from "./wire.js";

export interface ActionOptions {
  /** With `false`, only the written columns are set. */
  readonly copy?: boolean;
  /** Among a key's rows, the one to copy. The default is the last that is not rejected. */
  readonly source?: object;
}

/** Made by `update`, `insert`, `remove` or `reject`. `Written` is the object of values that it writes. */
export interface Action<Written = never> {
  readonly seracVerb: number;
  readonly values?: Written | undefined;
  readonly options?: ActionOptions | undefined;
  readonly reason?: string;
}

/** An action is a plain object, which QuickJS makes in a third of the time of a class's. */
export function isAction(value: unknown): value is Action<unknown> {
  return (value as Partial<Action> | null | undefined)?.seracVerb !== undefined;
}

// The commonest answers need no new object.
export const PLAIN_UPDATE: Action = { seracVerb: wire.UPDATE };
export const PLAIN_INSERT: Action = { seracVerb: wire.INSERT };
const REMOVE: Action = { seracVerb: wire.DELETE };

/** Sets the target row's copied columns from the source row, then its written ones. Others keep their value. */
export function update(values?: undefined, options?: ActionOptions): Action;
export function update<Written extends object>(values: Written, options?: ActionOptions): Action<Written>;
export function update(values?: object, options?: ActionOptions): Action<object> {
  if (options) return { seracVerb: wire.UPDATE, values, options };
  return values === undefined ? PLAIN_UPDATE : { seracVerb: wire.UPDATE, values };
}

/** Adds a row, filled in as by `update`. Other columns get their default or NULL. */
export function insert(values?: undefined, options?: ActionOptions): Action;
export function insert<Written extends object>(values: Written, options?: ActionOptions): Action<Written>;
export function insert(values?: object, options?: ActionOptions): Action<object> {
  if (options) return { seracVerb: wire.INSERT, values, options };
  return values === undefined ? PLAIN_INSERT : { seracVerb: wire.INSERT, values };
}

/** Deletes the target row. */
export function remove(): Action {
  return REMOVE;
}

/** Sends the source row to the task's `rejects` table. Among a key's rows it sends all, unless `source` is one. */
export function reject(reason: string, options?: Pick<ActionOptions, "source">): Action {
  return { seracVerb: wire.REJECT, options, reason: String(reason) };
}
