/**
 * @import { TaskSpec } from "../../api/types.js"
 * @import { Choice } from "../../ui/fields.js"
 */
import { catalogs, components } from "../../api/routes.js";
import { DEFAULT_CATALOG, DEFAULT_NAMESPACE } from "../../catalog/names.js";
import { fill, h } from "../../ui/dom.js";
import { editorField } from "../../ui/editor.js";
import { field, fieldRow, segmented, suggestingField } from "../../ui/fields.js";
import * as bind from "./bind.js";

/** @type {(kind: string) => string[]} The keys of each kind of logic. SQL has limits if it is an AUTO CDC. */
const keysOf = (kind) =>
  (kind === "sql" ? "sql limits" : "component source target on order_by config limits").split(" ");
const BUILTINS = ["builtin:upsert", "builtin:cdc", "builtin:scd2"];

/** @type {Choice[]} */
const NEW_COLUMNS = [
  ["fail", "Fail the run"],
  ["add", "Add them to the target"],
  ["ignore", "Ignore them"],
];

/** @type {Choice[]} */
const ON_ERROR = [
  ["fail", "Fail the run"],
  ["reject", "Go to the rejects table"],
];

/** @param {TaskSpec} task */
export function logicFields(task) {
  const details = h("div", { class: "stack" });
  let kind = task.component === undefined ? "sql" : "component";
  /** @type {bind.Keys} The other kind's keys, which the server would refuse, kept for a switch back. */
  let setAside = {};

  const show = () => fill(details, kind === "sql" ? sqlField(task) : componentFields(task));

  /** @param {string} chosen */
  function change(chosen) {
    const leaving = Object.fromEntries(keysOf(kind).map((key) => [key, task[key]]));
    for (const key of keysOf(kind)) delete task[key];
    for (const key of keysOf(chosen)) bind.put(task, key, setAside[key]);
    setAside = leaving;
    kind = chosen;
    show();
  }

  show();
  return [
    segmented(
      "Logic",
      [
        ["sql", "SQL"],
        ["component", "WebAssembly component"],
      ],
      kind,
      change,
    ),
    details,
    targetFields(task),
    badRowFields(task),
  ];
}

/** @param {TaskSpec} task */
function sqlField(task) {
  const statement = bind.sql(task, "sql", "MERGE INTO target t USING source s ON t.id = s.id …");
  statement.input.required = true;
  statement.element.classList.add("tall");
  return editorField(
    "Statement",
    statement,
    "A MERGE, an INSERT or an AUTO CDC. In it, the tracked source holds only what is new.",
  );
}

async function componentReferences() {
  const uploaded = await components.list();
  return [
    ...BUILTINS,
    ...uploaded.flatMap(({ name, versions }) => [name, ...versions.map(({ version }) => `${name}@${version}`)]),
  ];
}

/** @param {TaskSpec} task */
function componentFields(task) {
  const tables = () => catalogs.tables(task.catalog ?? DEFAULT_CATALOG, task.namespace ?? DEFAULT_NAMESPACE);
  const reference = bind.text(task, "component", { required: true, placeholder: "builtin:upsert" });
  return [
    fieldRow(
      suggestingField(
        "Component",
        reference,
        componentReferences,
        "A name follows the promoted version, and name@3 pins one.",
      ),
      suggestingField("Target table", bind.text(task, "target", { required: true }), tables),
    ),
    fieldRow(
      field("Key columns", bind.expressions(task, "on"), "With commas between. With none, rows are only inserted."),
      field("Order within a key", bind.expressions(task, "order_by"), "For a component that takes repeated keys."),
    ),
    editorField("Config", bind.jsonObject(task, "config", '{"version_column": "version"}')),
    editorField("Source query", bind.sql(task, "source", "All columns of the tracked source")),
  ];
}

/** @param {TaskSpec} task */
function targetFields(task) {
  return [
    bind.flag(task, "create", "Create the target if it is missing"),
    fieldRow(field("New source columns", bind.choice(task, "new_columns", NEW_COLUMNS, "fail"))),
  ];
}

/** @param {TaskSpec} task */
function badRowFields(task) {
  const expectations = bind.jsonObject(task, "expect", '{"has_id": "id IS NOT NULL"}');
  return [
    editorField("Expectations", expectations, "Named conditions that each source row must meet."),
    fieldRow(
      field("Rows that cause errors", bind.choice(task, "on_error", ON_ERROR, "fail"), "Bad lines of files too."),
      field("Rejects table", bind.text(task, "rejects"), "Without one, a bad row fails the run."),
      field("Most rejects", bind.wholeNumber(task, "max_rejects", "No limit")),
    ),
  ];
}
