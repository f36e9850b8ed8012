/**
 * @import { SourceKind } from "../api/types.js"
 * @import { Choice } from "../ui/fields.js"
 */
import { fill, h } from "../ui/dom.js";
import { field, select, textInput } from "../ui/fields.js";

/** @type {Choice[]} */
const START_POINTS = [
  ["all", "All of the source, as it stands"],
  ["now", "Only what is committed from now on"],
  ["after_snapshot", "After a snapshot"],
  ["after_time", "After a time"],
];

/** @type {Partial<Record<SourceKind, string[]>>} Files have no snapshots, and PostgreSQL keeps no history. */
const LACKING = { files: ["after_snapshot"], postgres: ["after_snapshot", "after_time"] };

/** @param {SourceKind} source */
export const startPointsOf = (source) => START_POINTS.filter(([point]) => !LACKING[source]?.includes(point));

/** @type {Record<string, [label: string, example: string] | undefined>} */
const ARGUMENTS = { after_snapshot: ["Snapshot id or version", ""], after_time: ["Time", "2026-01-31T12:00:00Z"] };

/** @typedef {{kind: string, argument: string | null}} StartPoint */

/**
 * Where in its source a task begins: a choice, and the snapshot or time that it may need.
 * @type {(label: string, choices: Choice[], first: StartPoint, change: (point: StartPoint) => void) => HTMLElement[]}
 */
export function startPointFields(label, choices, first, change) {
  const slot = h("div");

  /** @param {StartPoint} point */
  function showArgument({ kind, argument }) {
    const [name, placeholder] = ARGUMENTS[kind] ?? [];
    const changed = (/** @type {string} */ text) => change({ kind, argument: text.trim() });
    fill(slot, name && field(name, textInput(argument ?? "", changed, { placeholder, required: true })));
  }

  showArgument(first);
  const chooser = select(choices, first.kind, (kind) => {
    const point = { kind, argument: ARGUMENTS[kind] ? "" : null };
    showArgument(point);
    change(point);
  });
  return [field(label, chooser), slot];
}
