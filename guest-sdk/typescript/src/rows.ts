/** Tasks that get an object for each row. */

import { type Action, PLAIN_INSERT, PLAIN_UPDATE } from "./action.js";
import type { Draft } from "./actions.js";
import type { Batch } from "./batch.js";
import { bind } from "./binding.js";
import type { Context } from "./context.js";
import { getter, recordGetter } from "./decode.js";
import { requireWritable } from "./encode.js";
import { SeracError } from "./error.js";
import type { Plan } from "./plan.js";
import { type Declared, Recorder } from "./recorder.js";
import type { Getter } from "./scalars.js";
import { type Schema, title } from "./schema.js";
import { Task } from "./task.js";
import { membersOf, type Row, type Shape, t } from "./types.js";
import { COPY, INSERT, SOURCE, TARGET, UPDATE } from "./wire.js";

/** "all" stands for every column, whatever its type. */
type Columns = Shape | "all";
type None = Record<never, never>;

/** One action, any number of them, or null, which keeps the row as it is. */
export type Answer<Written = never> = Action<Written> | Iterable<Action<Written> | null> | null;

/** The same object comes with every row of an instance. */
export interface Scope<Config> {
  readonly config: Config;
  readonly context: Context;
}

interface Definition<S extends Columns, T extends Columns, W extends Columns, C extends Columns, Given> {
  /** The source columns to read. */
  readonly source?: S;
  /** The target columns to read. */
  readonly target?: T;
  /** The target columns that `update` and `insert` give values for. */
  readonly write?: W;
  /** The keys of the task's `config`. */
  readonly config?: C;
  /** The columns that Serac copies by name, casting as an INSERT would. The key is always copied. */
  readonly copy?: readonly string[] | "all";
  /** Only target rows with these values take part in the join. */
  readonly filterTarget?: Readonly<Record<string, unknown>>;
  readonly merge: (source: Given, target: Row<T> | null, scope: Scope<Row<C>>) => Answer<NoInfer<Row<W>>>;
  /** Gets each target row that no source row matches. */
  readonly unmatchedTarget?: (target: Row<T>, scope: Scope<Row<C>>) => Answer<NoInfer<Row<W>>>;
}

type AnyDefinition = Definition<Columns, Columns, Columns, Columns, unknown>;

/** A task whose `merge` gets a source row, and the target row that it matches. */
export function rows<
  S extends Columns = None,
  T extends Columns = None,
  W extends Columns = None,
  C extends Columns = None,
>(definition: Definition<S, T, W, C, Row<S>>): Task {
  return taskOf(definition as unknown as AnyDefinition, false);
}

/** A task whose `merge` gets all source rows of a key, in order, and the target row that they match. */
export function groups<
  S extends Columns = None,
  T extends Columns = None,
  W extends Columns = None,
  C extends Columns = None,
>(definition: Definition<S, T, W, C, Row<S>[]>): Task {
  return taskOf(definition as unknown as AnyDefinition, true);
}

/** What the loop over a batch works with. */
interface Work {
  readonly batch: Batch;
  readonly draft: Draft;
  readonly recorder: Recorder;
  readonly getSource: Getter;
  readonly getTarget: (row: number) => Record<string, unknown>;
  readonly scope: Scope<Record<string, unknown>>;
}

function taskOf(definition: AnyDefinition, takesRepeats: boolean): Task {
  return new Task((context, plan) => {
    const scope = { config: context.config(definition.config ?? {}), context };
    const sources = declare(context.source, definition.source);
    const targets = context.keys.length > 0 ? declare(context.target, definition.target) : [];
    const written = declare(context.target, definition.write);
    for (const { column } of [...sources, ...targets]) plan.read(column);
    planWrites(written, plan);
    planCopies(definition.copy ?? [], context, plan);
    for (const [name, value] of Object.entries(definition.filterTarget ?? {})) {
      plan.filterTarget(context.target.column(name), value);
    }
    if (takesRepeats) plan.takeRepeats();
    if (definition.unmatchedTarget) plan.takeUnmatchedTarget();

    return (batch, draft) => {
      const recorder = new Recorder(draft, written);
      const getSource = rowGetter(sources, batch);
      const getTarget = rowGetter(targets, batch) as Work["getTarget"];
      const loop = takesRepeats ? mergeGroups : mergeRows;
      loop(definition, { batch, draft, recorder, getSource, getTarget, scope });
      recorder.finish();
    };
  });
}

function mergeRows({ merge, unmatchedTarget }: AnyDefinition, work: Work): void {
  const { batch, draft, recorder, getSource, getTarget, scope } = work;
  const { sides, length } = batch;
  const { copyFlag } = recorder;
  for (let row = 0; row < length; row++) {
    const side = sides[row]!;
    if (!(side & SOURCE)) {
      recorder.addForUnmatchedTarget(unmatchedTarget!(getTarget(row), scope), row);
      continue;
    }
    const source = getSource(row);
    const answer = merge(source, side & TARGET ? getTarget(row) : null, scope);
    if (copyFlag && (answer === PLAIN_UPDATE || answer === PLAIN_INSERT)) {
      draft.add(row, answer === PLAIN_UPDATE ? UPDATE | COPY : INSERT | COPY);
    } else if (answer !== null) {
      recorder.addForRow(answer, row, source);
    }
  }
}

function mergeGroups({ merge, unmatchedTarget }: AnyDefinition, work: Work): void {
  const { batch, recorder, getSource, getTarget, scope } = work;
  for (const { start, end } of batch.groups()) {
    const side = batch.sides[start]!;
    if (!(side & SOURCE)) {
      recorder.addForUnmatchedTarget(unmatchedTarget!(getTarget(start), scope), start);
      continue;
    }
    const sources: unknown[] = [];
    for (let row = start; row < end; row++) sources.push(getSource(row));
    // A copy, which the task may sort.
    const answer = merge(sources.slice(), side & TARGET ? getTarget(start) : null, scope);
    if (answer !== null) recorder.addForGroup(answer, start, sources);
  }
}

function declare(schema: Schema, columns: Columns = {}): Declared[] {
  const members =
    columns === "all"
      ? schema.columns.map((column) => ({ name: column.name, type: t.any, column }))
      : membersOf(columns).map((member) => ({ ...member, column: schema.column(member.name) }));
  return members.map(({ name, type, column }) => {
    return { name, column, binding: bind(column, type, title(column), schema.caseSensitive) };
  });
}

function rowGetter(declared: readonly Declared[], batch: Batch): Getter {
  const names = declared.map(({ name }) => name);
  const getters = declared.map(({ column, binding }) => getter(binding, batch.column(column)));
  return recordGetter(names, getters);
}

function planWrites(written: readonly Declared[], plan: Plan): void {
  for (const { name, column, binding } of written) {
    const first = written.find((other) => other.column === column)!;
    if (first.name !== name) throw new SeracError(`both \`${first.name}\` and \`${name}\` write ${title(column)}`);
    requireWritable(binding);
    plan.write(column);
  }
}

function planCopies(copy: readonly string[] | "all", { source, target, keys }: Context, plan: Plan): void {
  if (copy === "all") plan.copyByName();
  else for (const name of copy) plan.copy(source.column(name), target.column(name));
  // Otherwise an inserted row could lack its key, and be inserted again by every later change.
  const names = copy === "all" ? source.columns.map((column) => column.name) : copy;
  for (const [from, to] of keys) {
    if (!names.some((name) => target.has(name) && target.column(name) === to)) plan.copy(from, to);
  }
}
