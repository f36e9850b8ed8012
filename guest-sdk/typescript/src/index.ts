/** Serac's SDK for tasks and SQL functions. */

export { type Action, type ActionOptions, insert, reject, remove, update } from "./action.js";
export type { Actions, Fill } from "./actions.js";
export type { Batch, Group } from "./batch.js";
export type { Context } from "./context.js";
export { count } from "./counters.js";
export { Decimal } from "./decimal.js";
export { SeracError } from "./error.js";
export { columnFunction, type SqlFunction, sqlFunction } from "./functions.js";
export type { Plan } from "./plan.js";
export { type Answer, groups, rows, type Scope } from "./rows.js";
export type { Column, Field, Schema } from "./schema.js";
export { type Apply, columns, type Task } from "./task.js";
export { LocalDate, LocalTime, Timestamp } from "./time.js";
export { type Row, type Shape, t, type Type, type Value } from "./types.js";
export type { Vector } from "./vector.js";
