// The fields that say where each kind of source is.

/**
 * @import { SourceKind, TaskSpec, TrackSpec } from "../../api/types.js"
 * @import { Child } from "../../ui/dom.js"
 * @import { Choice } from "../../ui/fields.js"
 */
import { catalogs } from "../../api/routes.js";
import { session } from "../../api/session.js";
import { isShared, parseName, sqlName } from "../../catalog/names.js";
import { choicesOf, field, fieldRow, select, suggestingField, textInput } from "../../ui/fields.js";
import * as bind from "./bind.js";

/** @type {Choice[]} */
const FORMATS = [
  ["", "Tell from each file"],
  ["csv", "CSV"],
  ["json", "JSON"],
  ["parquet", "Parquet"],
  ["binary", "Binary: a row for each file"],
];

/** @type {Record<SourceKind, (track: TrackSpec, task: TaskSpec, catalogNames: string[]) => Child>} */
export const SOURCE_FIELDS = {
  iceberg: icebergFields,
  files: filesFields,
  delta: (track) => locationField("Location", address(track, "delta", "s3://team/products")),
  postgres: postgresFields,
};

/**
 * The key stays while its field is empty, since it gives the source its kind.
 * @type {(track: TrackSpec, key: string, placeholder: string) => HTMLInputElement}
 */
function address(track, key, placeholder) {
  return textInput(String(track[key] ?? ""), (value) => (track[key] = value.trim()), { placeholder, required: true });
}

/** @type {(label: string, input: HTMLInputElement) => HTMLElement} */
function locationField(label, input) {
  const roots = Object.values(session.me().grants.prefixes);
  const granted = roots.length > 0 ? `, or below a prefix that you are granted: ${roots.join(", ")}` : "";
  return suggestingField(
    label,
    input,
    async () => roots,
    `It must lie below the root of one of your catalogs${granted}.`,
  );
}

/** @param {TrackSpec} track */
function connectionField(track) {
  const granted = session.me().grants.connections;
  const chooser = select(
    [["", "Choose one"], ...choicesOf(granted)],
    track.postgres ?? "",
    (name) => (track.postgres = name),
  );
  chooser.required = true;
  return field("Connection", chooser, granted.length === 0 && "The operator has not granted you any.");
}

/** @param {TrackSpec} track */
function filesFields(track) {
  return [
    locationField("Folder or pattern", address(track, "files", "s3://landing/orders/**/*.json")),
    fieldRow(field("Format", bind.choice(track, "format", FORMATS, ""))),
    field(
      "Columns",
      bind.text(track, "columns", { placeholder: "id BIGINT, name STRING" }),
      "Without them, the types are inferred once and remembered.",
    ),
    bind.pairs(track, "options", {
      legend: "Format options",
      noun: "option",
      labels: ["Option", "Option value"],
      examples: ["delimiter", ";"],
      hint: "Such as delimiter, header, encoding and dateOrder.",
    }),
  ];
}

/** @param {TrackSpec} track */
function postgresFields(track) {
  return [
    fieldRow(connectionField(track), field("Source table", address(track, "table", "public.customers"))),
    fieldRow(
      field(
        "Keep rows in",
        bind.text(track, "keep_in", { placeholder: "NAMESPACE__kept" }),
        "Any logic but a plain mirror keeps the source's raw rows in a table of this namespace.",
      ),
      field("Columns read as text", bind.expressions(track, "text_columns")),
    ),
  ];
}

/** @type {(track: TrackSpec, task: TaskSpec, catalogNames: string[]) => HTMLElement} */
function icebergFields(track, task, catalogNames) {
  const source = parseName(track.table ?? "", catalogNames);
  const catalog = () => source.catalog || bind.placeOf(task).catalog;
  const namespace = () => source.namespace || bind.placeOf(task).namespace;

  /** @type {(part: keyof typeof source) => (value: string) => void} */
  const change = (part) => (value) => {
    source[part] = value.trim();
    // A name cannot give a catalog and leave out the namespace.
    if (part === "catalog" && source.catalog) source.namespace = namespaceInput.value = namespace();
    namespaceInput.required = source.catalog !== "";
    track.table = sqlName(source);
  };

  const namespaceInput = textInput(source.namespace, change("namespace"), { placeholder: "Same as the task" });
  /** @type {Choice[]} */
  const choices = catalogNames.map((name) => [name, isShared(name) ? `${name} (shared)` : name]);
  const tableInput = textInput(source.name, change("name"), { required: true });
  return fieldRow(
    field("Source catalog", select([["", "Same as the task"], ...choices], source.catalog, change("catalog"))),
    suggestingField("Source namespace", namespaceInput, () => catalogs.namespaces(catalog())),
    suggestingField("Source table", tableInput, () => catalogs.tables(catalog(), namespace())),
    field("Branch", bind.text(track, "branch", { placeholder: "main" })),
  );
}
