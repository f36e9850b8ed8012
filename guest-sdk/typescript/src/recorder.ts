import { type Action, isAction } from "./action.js";
import type { Draft } from "./actions.js";
import type { Binding } from "./binding.js";
import { type Builder, builder, recordPusher } from "./encode.js";
import { brief, SeracError } from "./error.js";
import type { Column } from "./schema.js";
import * as wire from "./wire.js";

/** A column as a task of rows declares it. */
export interface Declared {
  readonly name: string;
  readonly column: Column;
  readonly binding: Binding;
}

/** Puts the answers of a task of rows into a batch's actions, in the order given. */
export class Recorder {
  /** COPY, if the task copies any column. */
  readonly copyFlag: number;
  readonly #draft: Draft;
  readonly #written: readonly Declared[];
  readonly #builders: Builder[];
  readonly #pushValues: (values: unknown) => void;

  constructor(draft: Draft, written: readonly Declared[]) {
    this.copyFlag = draft.choices.copied.size > 0 ? wire.COPY : 0;
    this.#draft = draft;
    this.#written = written;
    this.#builders = written.map((declared) => builder(declared.binding));
    const names = written.map((declared) => declared.name);
    this.#pushValues = recordPusher(names, this.#builders, "the row to write");
  }

  addForRow(answer: unknown, row: number, source: unknown): void {
    if (isAction(answer) && answer.options?.source === undefined) this.#addOne(answer, row, true);
    else this.addForGroup(answer, row, [source]);
  }

  addForUnmatchedTarget(answer: unknown, row: number): void {
    if (answer === null) return;
    for (const action of actionsIn(answer)) {
      if (action.seracVerb !== wire.DELETE && action.values === undefined) {
        throw new SeracError("`unmatchedTarget` has no source row to copy or reject; write values, or use `remove`");
      }
      this.#addOne(action, row, false);
    }
  }

  /** `sources` are the rows from `start` on. */
  addForGroup(answer: unknown, start: number, sources: readonly unknown[]): void {
    if (isAction(answer) && !answer.options && answer.seracVerb !== wire.REJECT) {
      this.#addOne(answer, start + sources.length - 1, true);
      return;
    }
    const draft = this.#draft;
    const rejected = new Set<number>();
    const undecided: number[] = [];
    let offsets: Map<unknown, number> | undefined;
    for (const action of actionsIn(answer)) {
      const source = action.options?.source;
      let chosen = [sources.length - 1];
      if (source !== undefined) {
        offsets ??= new Map(sources.map((row, offset) => [row, offset]));
        const offset = offsets.get(source);
        if (offset === undefined) throw new SeracError("an action's `source` is not one of the rows that were given");
        chosen = [offset];
      } else if (action.seracVerb === wire.REJECT) {
        chosen = [...sources.keys()].filter((offset) => !rejected.has(offset));
      } else {
        undecided.push(draft.length);
      }
      for (const offset of chosen) {
        this.#addOne(action, start + offset, true);
        if (action.seracVerb === wire.REJECT) rejected.add(offset);
      }
    }
    // A rejected row may have no other action, and a rejection may come last.
    let lastAccepted = sources.length - 1;
    while (lastAccepted > 0 && rejected.has(lastAccepted)) lastAccepted--;
    for (const position of undecided) draft.rows[position] = start + lastAccepted;
  }

  finish(): void {
    this.#written.forEach(({ column }, position) => this.#draft.values.set(column, this.#builders[position]!.finish()));
  }

  #addOne(action: Action<unknown>, row: number, hasSource: boolean): void {
    const draft = this.#draft;
    let kind = action.seracVerb;
    if (action.reason !== undefined) {
      draft.reasons.push(action.reason);
    } else if (kind !== wire.DELETE) {
      if (hasSource && action.options?.copy !== false) kind |= this.copyFlag;
      if (action.values !== undefined) {
        if (this.#written.length === 0) throw new SeracError("an action has values, but the task declares no `write`");
        this.#pushValues(action.values);
        draft.writes++;
        kind |= wire.WRITE;
      } else if (!(kind & wire.COPY)) {
        throw new SeracError("an update or insert sets no column; give it values, or use `copy`");
      }
    }
    draft.add(row, kind);
  }
}

/** A generator's next action is made only once the last has been recorded, so the two may share an object. */
function* actionsIn(answer: unknown): Generator<Action<unknown>> {
  const isList = typeof answer === "object" && answer !== null && Symbol.iterator in answer;
  for (const action of isList ? (answer as Iterable<unknown>) : [answer]) {
    if (isAction(action)) {
      yield action;
    } else if (action !== null && action !== undefined) {
      throw new SeracError(`the task returned ${brief(action)}; use \`update\`, \`insert\`, \`remove\` or \`reject\``);
    }
  }
}
