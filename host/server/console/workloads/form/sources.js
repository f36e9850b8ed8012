// The fields that say where each kind of source is.

/**
 * @import { SourceKind, TaskSpec, TrackSpec } from "../../api/types.js"
 * @import { Child } from "../../ui/dom.js"
 * @import { Choice } from "../../ui/fields.js"
 */
import { catalogs } from "../../api/routes.js";
import { DEFAULT_CATALOG, DEFAULT_NAMESPACE, parseName, sqlName } from "../../catalog/names.js";
import { editorField } from "../../ui/editor.js";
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

const BELOW_A_ROOT = "It must lie below the root of one of your catalogs.";

/** @type {Record<SourceKind, (track: TrackSpec, task: TaskSpec, catalogNames: string[]) => Child>} */
export const SOURCE_FIELDS = {
  iceberg: icebergFields,
  files: filesFields,
  delta: (track) => field("Location", address(track, "delta", "s3://team/products"), BELOW_A_ROOT),
  postgres: postgresFields,
};

/**
 * The key stays while its field is empty, since it gives the source its kind.
 * @type {(track: TrackSpec, key: string, placeholder: string) => HTMLInputElement}
 */
function address(track, key, placeholder) {
  return textInput(String(track[key] ?? ""), (value) => (track[key] = value.trim()), { placeholder, required: true });
}

/** @param {TrackSpec} track */
function filesFields(track) {
  return [
    field("Folder or pattern", address(track, "files", "s3://landing/orders/**/*.json"), BELOW_A_ROOT),
    fieldRow(field("Format", bind.choice(track, "format", FORMATS, ""))),
    field(
      "Columns",
      bind.text(track, "columns", { placeholder: "id BIGINT, name STRING" }),
      "Without them, the types are inferred once and remembered.",
    ),
    editorField("Format options", bind.jsonObject(track, "options", '{"delimiter": ";"}')),
  ];
}

/** @param {TrackSpec} track */
function postgresFields(track) {
  return [
    fieldRow(
      field("Connection", address(track, "postgres", "shop"), "The name of one that the operator has granted you."),
      field("Source table", address(track, "table", "public.customers")),
    ),
    fieldRow(
      field("Slot", bind.text(track, "slot", { placeholder: "Named after the workload" })),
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
  const catalog = () => source.catalog || (task.catalog ?? DEFAULT_CATALOG);
  const namespace = () => source.namespace || (task.namespace ?? DEFAULT_NAMESPACE);

  /** @type {(part: keyof typeof source) => (value: string) => void} */
  const change = (part) => (value) => {
    source[part] = value.trim();
    // A name cannot give a catalog and leave out the namespace.
    if (part === "catalog" && source.catalog) source.namespace = namespaceInput.value = namespace();
    namespaceInput.required = source.catalog !== "";
    track.table = sqlName(source);
  };

  const namespaceInput = textInput(source.namespace, change("namespace"), { placeholder: "Same as the task" });
  const tableInput = textInput(source.name, change("name"), { required: true });
  return fieldRow(
    field(
      "Source catalog",
      select([["", "Same as the task"], ...choicesOf(catalogNames)], source.catalog, change("catalog")),
    ),
    suggestingField("Source namespace", namespaceInput, () => catalogs.namespaces(catalog())),
    suggestingField("Source table", tableInput, () => catalogs.tables(catalog(), namespace())),
    field("Branch", bind.text(track, "branch", { placeholder: "main" })),
  );
}
