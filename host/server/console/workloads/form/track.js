/**
 * @import { SourceKind, TaskSpec, TrackSpec } from "../../api/types.js"
 * @import { Choice } from "../../ui/fields.js"
 */
import { isObject } from "../../api/json.js";
import { fill, h } from "../../ui/dom.js";
import { checkbox, field, fieldRow, select } from "../../ui/fields.js";
import { SOURCE_KINDS, kindOf } from "../source-kinds.js";
import { startPointFields, startPointsOf } from "../start-point.js";
import * as bind from "./bind.js";
import { SOURCE_FIELDS } from "./sources.js";

/** @type {Choice[]} */
const READS = [
  ["appends", "Appended rows"],
  ["changes", "The change feed"],
];

/** @type {(task: TaskSpec, catalogNames: string[]) => HTMLElement[]} */
export function trackFields(task, catalogNames) {
  const details = h("div", { class: "stack" });
  const ofKind = h("div", { class: "stack" });
  // These keep their values while tracking is off, or while another kind of source is chosen.
  /** @type {Record<SourceKind, TrackSpec>} */
  const tracks = { iceberg: { table: "" }, files: { files: "" }, delta: { delta: "" }, postgres: { postgres: "" } };
  let kind = task.track ? kindOf(task.track) : "iceberg";
  if (task.track) tracks[kind] = task.track;
  const latest = task.latest ?? {};
  const placeLatest = () =>
    bind.put(task, "latest", task.track !== undefined && Object.keys(latest).length > 0 && latest);

  function show() {
    const untracked = h("p", { class: "hint" }, "Without it, each run reads its tables whole.");
    showKind();
    fill(details, task.track ? [kindField(), ofKind, latestFields()] : untracked);
  }

  function showKind() {
    const track = tracks[kind];
    fill(ofKind, SOURCE_FIELDS[kind](track, task, catalogNames), readingFields(track, kind));
  }

  function kindField() {
    /** @type {Choice[]} */
    const kinds = Object.entries(SOURCE_KINDS).map(([name, { title }]) => [name, title]);
    const chooser = select(kinds, kind, (chosen) => {
      kind = /** @type {SourceKind} */ (chosen);
      place(tracks[kind]);
      showKind();
    });
    return fieldRow(field("Kind of source", chooser));
  }

  /** @param {TrackSpec | undefined} track */
  function place(track) {
    bind.put(task, "track", track);
    placeLatest();
  }

  function latestFields() {
    const row = fieldRow(
      field("Latest row for each", bind.expressions(latest, "key"), "Key columns. Leave it empty to keep every row."),
      field("Latest by", bind.expressions(latest, "by"), "The row with the highest value is kept."),
    );
    const fields = h(
      "div",
      { class: "stack" },
      row,
      bind.flag(latest, "trust_file_order", "Break ties by the rows' places in their files"),
    );
    fields.oninput = placeLatest;
    fields.onchange = placeLatest;
    return fields;
  }

  show();
  const toggle = checkbox("Track progress for a source table", task.track !== undefined, (checked) => {
    place(checked ? tracks[kind] : undefined);
    show();
  });
  return [toggle, details];
}

/** @type {(track: TrackSpec, source: SourceKind) => HTMLElement[]} */
function readingFields(track, source) {
  const [kind, argument] = isObject(track.start) ? (Object.entries(track.start)[0] ?? []) : [track.start];
  const start = startPointFields(
    "First run reads",
    [["", "The default: all of the source"], ...startPointsOf(source)],
    { kind: kind ?? "", argument: argument === undefined ? null : String(argument) },
    (point) => bind.put(track, "start", point.argument === null ? point.kind : { [point.kind]: point.argument }),
  );
  const usualName = source === "iceberg" ? "The table's name" : "source";
  const alias = field("Name in SQL", bind.text(track, "as", { placeholder: usualName }));
  if (source === "files" || source === "postgres") return [fieldRow(alias, start)];
  return [
    fieldRow(alias, field("Reads", bind.choice(track, "reads", READS, "appends")), start),
    bind.flag(track, "skip_deletes", "Pass over commits that only delete"),
    bind.flag(track, "skip_rewrites", "Pass over overwrites too"),
    h(
      "p",
      { class: "hint" },
      "Otherwise such commits fail a task that reads appends. New rows in an overwrite that is passed over are lost.",
    ),
  ];
}
