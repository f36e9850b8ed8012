import { loadConfig } from "./config.js";
import { type Column, Schema } from "./schema.js";
import { Timestamp } from "./time.js";
import { type Row, type Shape, t } from "./types.js";
import type * as wire from "./wire.js";

/** What a task is told when it opens. */
export class Context {
  readonly source: Schema;
  readonly target: Schema;
  /** The source and target columns of the task's `on`. A transform has none. */
  readonly keys: readonly (readonly [Column, Column])[];
  readonly runId: string;
  /** The task's clock stands still at this time. */
  readonly runTimestamp: Timestamp;
  /** Whether the source is a change feed, with `_change_type`, `_commit_version` and `_commit_timestamp`. */
  readonly readsChanges: boolean;
  readonly #config: string;

  constructor(given: wire.Context) {
    const options = new Map(given.options);
    const caseSensitive = options.get("case-sensitive") === "true";
    this.source = new Schema("source", given.source, caseSensitive);
    this.target = new Schema("target", given.target, caseSensitive);
    this.keys = given.keys.map(([left, right]) => [this.source.columns[left]!, this.target.columns[right]!]);
    this.runId = given.runId;
    this.runTimestamp = new Timestamp(given.runTimestamp);
    this.readsChanges = options.get("reads") === "changes";
    this.#config = given.config;
  }

  /** The task's `config`. An unknown, missing or mistyped key throws. With "all", any key is taken as it is. */
  config<S extends Shape | "all">(shape: S): Row<S> {
    return loadConfig(this.#config, shape === "all" ? t.any : t.struct(shape)) as Row<S>;
  }
}
