/** @import { Child } from "./dom.js" */
import { button } from "./buttons.js";
import { h } from "./dom.js";
import { textInput } from "./fields.js";

/**
 * Rows of a name and a value, which can be added and removed.
 * @param {object} list
 * @param {string} list.legend
 * @param {string} list.noun What one row is.
 * @param {[name: string, value: string]} list.labels
 * @param {[name: string, value: string]} list.examples
 * @param {Child} [list.hint]
 * @param {Record<string, unknown>} list.value A value that nobody edits keeps its type.
 * @param {(value: Record<string, unknown>) => void} list.change
 */
export function pairsField({ legend, noun, labels, examples, hint, value, change }) {
  /** @type {{name: string, value: unknown, nameInput?: HTMLInputElement}[]} */
  let pairs = Object.entries(value).map(([name, each]) => ({ name, value: each }));

  function changed() {
    for (const pair of pairs) {
      const isRepeated = pairs.find(({ name }) => name === pair.name) !== pair;
      pair.nameInput?.setCustomValidity(isRepeated ? `Another ${noun} has this name.` : "");
    }
    change(Object.fromEntries(pairs.map((pair) => [pair.name, pair.value])));
  }

  /** @param {(typeof pairs)[number]} pair */
  function row(pair) {
    /** @type {(index: 0 | 1, text: string, store: (text: string) => void) => HTMLInputElement} */
    const input = (index, text, store) => {
      const attributes = { "aria-label": labels[index], placeholder: examples[index], required: true };
      return textInput(
        text,
        (typed) => {
          store(typed);
          changed();
        },
        attributes,
      );
    };
    function remove() {
      pairs = pairs.filter((other) => other !== pair);
      changed();
      rows.dispatchEvent(new Event("input", { bubbles: true }));
      element.remove();
      addButton.focus();
    }
    pair.nameInput = input(0, pair.name, (name) => (pair.name = name.trim()));
    const element = h(
      "div",
      { class: "pair" },
      pair.nameInput,
      input(1, String(pair.value), (text) => (pair.value = text)),
      button(`Remove ${noun}`, { icon: "trash", iconOnly: true, tone: "quiet", action: remove }),
    );
    return element;
  }

  function add() {
    /** @type {(typeof pairs)[number]} */
    const pair = { name: "", value: "" };
    pairs.push(pair);
    rows.append(row(pair));
    pair.nameInput?.focus();
  }

  const rows = h("div", { class: "stack tight" }, pairs.map(row));
  const addButton = button(`Add ${noun}`, { icon: "plus", small: true, action: add });
  const footer = h("div", { class: "beside" }, addButton, hint && h("p", { class: "hint" }, hint));
  return h("fieldset", { class: "field pairs" }, h("legend", {}, legend), rows, footer);
}
