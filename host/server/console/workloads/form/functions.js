/** @import { FunctionKeys, Spec } from "../../api/types.js" */
import { functionsOf } from "../../components/usage.js";
import { button } from "../../ui/buttons.js";
import { h } from "../../ui/dom.js";
import { field, fieldRow, suggestingField, textInput } from "../../ui/fields.js";
import { card, padded } from "../../ui/layout.js";
import * as bind from "./bind.js";
import { limitsField, uploadedReferences } from "./logic.js";

/**
 * @typedef {object} Entry
 * @property {string} name
 * @property {FunctionKeys} keys
 * @property {boolean} isShort Whether it is written as its component alone, while it has no other key.
 * @property {HTMLInputElement} [nameInput]
 */

/** @param {Entry} entry */
function written({ keys, isShort }) {
  return isShort && Object.keys(keys).every((key) => key === "component") ? (keys.component ?? "") : keys;
}

/** @param {Spec} spec */
export function functionsCard(spec) {
  /** @type {Entry[]} */
  let entries = functionsOf(spec).map(([name, keys]) => ({
    name,
    keys: { ...keys },
    isShort: typeof spec.functions?.[name] === "string",
  }));

  function store() {
    for (const entry of entries) {
      const first = entries.find(({ name }) => name.toLowerCase() === entry.name.toLowerCase());
      entry.nameInput?.setCustomValidity(first === entry ? "" : "Another function has this name.");
    }
    const functions = Object.fromEntries(entries.map((entry) => [entry.name, written(entry)]));
    bind.put(spec, "functions", entries.length > 0 && functions);
  }

  /** @param {Entry} entry */
  function fields(entry) {
    function remove() {
      entries = entries.filter((other) => other !== entry);
      list.dispatchEvent(new Event("input", { bubbles: true }));
      element.remove();
      addButton.focus();
    }
    /** @param {string} name */
    function rename(name) {
      entry.name = name.trim();
      // The server's messages have it in lower case.
      element.dataset.function = entry.name.toLowerCase();
    }
    const attributes = { required: true, pattern: "[A-Za-z_]\\w*", placeholder: "shout" };
    entry.nameInput = textInput(entry.name, rename, attributes);
    const component = bind.text(entry.keys, "component", { required: true });
    const exported = bind.text(entry.keys, "function", { placeholder: "The same" });
    const element = padded(
      fieldRow(
        field("Function name", entry.nameInput, "What the tasks' SQL calls it."),
        suggestingField("Component", component, uploadedReferences, "A name, or name@3 to pin a version."),
        field("Name in the component", exported),
      ),
      limitsField(entry.keys),
      h("div", {}, button("Remove function", { icon: "trash", small: true, tone: "quiet", action: remove })),
    );
    rename(entry.name);
    return element;
  }

  function add() {
    /** @type {Entry} */
    const entry = { name: "", keys: {}, isShort: true };
    entries.push(entry);
    footer.before(fields(entry));
    entry.nameInput?.focus();
  }

  const addButton = button("Add function", { icon: "plus", small: true, action: add });
  const hint = h("p", { class: "hint" }, "A component's function, which the SQL of every task can call.");
  const footer = padded(h("div", { class: "beside" }, addButton, hint));
  const list = h("div", {}, entries.map(fields), footer);
  // Each control has edited its entry by the time that its event arrives here.
  list.oninput = store;
  return card("Functions", list);
}
