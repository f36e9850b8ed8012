/** @import { TaskSpec } from "../../api/types.js" */
import { catalogs, components } from "../../api/routes.js";
import { session } from "../../api/session.js";
import { SHARED_PREFIX } from "../../components/usage.js";
import { editorField } from "../../editor/editor.js";
import { fill, h } from "../../ui/dom.js";
import { field, fieldRow, segmented, suggestingField } from "../../ui/fields.js";
import * as bind from "./bind.js";
import { configField } from "./config.js";

/** @type {(kind: string) => string[]} The keys of each kind of logic. SQL has limits if it is an AUTO CDC. */
const keysOf = (kind) =>
  (kind === "sql" ? "sql limits" : "component source target on order_by config limits").split(" ");
const BUILTINS = ["builtin:upsert", "builtin:cdc", "builtin:scd2"];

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
  ];
}

/** @param {TaskSpec} task */
function sqlField(task) {
  const placeholder = "MERGE INTO target t USING source s ON t.id = s.id …";
  const statement = bind.sql(task, "sql", { label: "Statement", placeholder, required: true });
  statement.classList.add("tall");
  const hint =
    "A MERGE, an INSERT or an AUTO CDC, in which the tracked source holds only what is new. " +
    "Or CREATE OR REFRESH MATERIALIZED VIEW.";
  return editorField(statement, hint);
}

export async function uploadedReferences() {
  const own = await components.list();
  const shared = (await components.shared()).map((each) => ({ ...each, name: SHARED_PREFIX + each.name }));
  return [...own, ...shared].flatMap(({ name, versions }) => [
    name,
    ...versions.map(({ version }) => `${name}@${version}`),
  ]);
}

/** @param {TaskSpec} task */
function componentFields(task) {
  const tables = () => catalogs.tables(bind.placeOf(task).catalog, bind.placeOf(task).namespace);
  const reference = bind.text(task, "component", { required: true, placeholder: "builtin:upsert" });
  return [
    fieldRow(
      suggestingField(
        "Component",
        reference,
        async () => [...BUILTINS, ...(await uploadedReferences())],
        "A name follows the promoted version, and name@3 pins one.",
      ),
      suggestingField("Target table", bind.text(task, "target", { required: true }), tables),
    ),
    fieldRow(
      field("Key columns", bind.expressions(task, "on"), "With commas between. With none, rows are only inserted."),
      field("Order within a key", bind.expressions(task, "order_by"), "For a component that takes repeated keys."),
    ),
    configField(task),
    editorField(bind.sql(task, "source", { label: "Source query", placeholder: "All columns of the tracked source" })),
    limitsField(task),
  ];
}

/** @param {bind.Keys} keys A task's or a function's. */
export function limitsField(keys) {
  const ceilings = Object.entries(session.me().limits).map(([name, most]) => `${name} ${most}`);
  return bind.pairs(keys, "limits", {
    legend: "Limits",
    noun: "limit",
    labels: ["Limit", "Limit value"],
    examples: ["memory", "256MB"],
    hint:
      ceilings.length > 0
        ? `The operator allows at most: ${ceilings.join(", ")}.`
        : "Such as memory, call_time and run_time.",
  });
}
