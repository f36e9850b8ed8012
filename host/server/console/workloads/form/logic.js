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

const SQL_KEYS = ["sql"];
const COMPONENT_KEYS = "component source target on order_by config limits".split(" ");
const REJECTS_KEYS = ["rejects", "max_rejects"];
const BUILTINS = ["builtin:upsert", "builtin:cdc", "builtin:scd2"];

/** @type {Choice[]} */
const NEW_COLUMNS = [
  ["fail", "Fail the run"],
  ["add", "Add them to the target"],
  ["ignore", "Ignore them"],
];

/** @param {TaskSpec} task */
export function logicFields(task) {
  const details = h("div", { class: "stack" });
  /** @type {Record<string, unknown>} The other kind's keys, which the server would refuse, kept for a switch back. */
  const setAside = {};

  /** @param {string} kind */
  const show = (kind) =>
    fill(details, kind === "sql" ? sqlField(task) : componentFields(task), targetFields(task, kind));

  /** @param {string} kind */
  function change(kind) {
    const [wanted, unwanted] = kind === "sql" ? [SQL_KEYS, COMPONENT_KEYS] : [COMPONENT_KEYS, SQL_KEYS];
    // SQL rejects nothing but the bad lines of files.
    const losesRejects = kind === "sql" && task.on_error !== "reject";
    for (const key of losesRejects ? [...unwanted, ...REJECTS_KEYS] : unwanted) {
      setAside[key] = task[key];
      delete task[key];
    }
    for (const key of kind === "sql" ? wanted : [...wanted, ...REJECTS_KEYS]) {
      bind.put(task, key, task[key] ?? setAside[key]);
      delete setAside[key];
    }
    show(kind);
  }

  const kind = task.component === undefined ? "sql" : "component";
  show(kind);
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
  ];
}

/** @param {TaskSpec} task */
function sqlField(task) {
  const statement = bind.sql(task, "sql", "MERGE INTO target t USING source s ON t.id = s.id …");
  statement.input.required = true;
  statement.element.classList.add("tall");
  return editorField("Statement", statement, "A MERGE or an INSERT. In it, the tracked source holds only what is new.");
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

/** @type {(task: TaskSpec, kind: string) => HTMLElement[]} */
function targetFields(task, kind) {
  const rejectsHint = kind === "sql" ? "For the bad lines of files." : "Without one, a rejected row fails the run.";
  return [
    bind.flag(task, "create", "Create the target if it is missing"),
    fieldRow(
      field("New source columns", bind.choice(task, "new_columns", NEW_COLUMNS, "fail")),
      field("Rejects table", bind.text(task, "rejects"), rejectsHint),
      field("Most rejects", bind.wholeNumber(task, "max_rejects", "No limit")),
    ),
  ];
}
