/** @import { Child } from "./dom.js" */
import { fill, h } from "./dom.js";
import { field } from "./fields.js";
import { highlight } from "./highlight.js";

/**
 * A transparent text area over a coloured copy of its text, so that editing, undo and assistive tools are the browser's.
 * @type {(value: string, change: (value: string) => void, placeholder?: string) => Editor}
 */
export function editor(value, change, placeholder) {
  const input = h("textarea", { spellcheck: "false", autocapitalize: "off", wrap: "off", rows: 1, placeholder });
  const gutter = h("pre", { class: "gutter", "aria-hidden": "true" });
  const colours = h("pre", { "aria-hidden": "true" });

  /** @param {number} [faulty] */
  function numberLines(faulty) {
    const numbers = input.value.split("\n").map((_, index) => `${index + 1}\n`);
    if (faulty === undefined) fill(gutter, numbers.join(""));
    else
      fill(
        gutter,
        numbers.slice(0, faulty - 1).join(""),
        h("mark", {}, numbers[faulty - 1]),
        numbers.slice(faulty).join(""),
      );
  }

  function paint() {
    numberLines();
    // The space gives an empty last line its height.
    fill(colours, highlight(input.value), " ");
  }

  /** @param {string} text */
  function insert(text) {
    input.focus();
    // No other way of inserting text keeps the undo history.
    document.execCommand("insertText", false, text);
  }

  input.value = value;
  input.oninput = () => {
    paint();
    // The browser scrolls to the caret before the copy has made room for it.
    input.scrollTo(0, 0);
    change(input.value);
  };
  input.onkeydown = (event) => {
    if (event.key !== "Enter" || event.ctrlKey || event.metaKey || event.isComposing) return;
    const before = input.value.slice(0, input.selectionStart);
    const indent = /^[ \t]+/.exec(before.slice(before.lastIndexOf("\n") + 1));
    if (!indent) return;
    event.preventDefault();
    insert(`\n${indent[0]}`);
  };
  paint();
  const element = h("div", { class: "editor" }, gutter, h("div", { class: "sheet" }, colours, input));
  return { element, input, insert, markLine: numberLines };
}

/**
 * @typedef {object} Editor
 * @property {HTMLElement} element
 * @property {HTMLTextAreaElement} input
 * @property {(text: string) => void} insert Puts text in place of the selection.
 * @property {(line?: number) => void} markLine Marks a line as faulty until the next edit.
 */

/** @type {(label: string, editor: Editor, hint?: Child) => HTMLElement} */
export function editorField(label, { element, input }, hint) {
  return field(label, input, hint, element);
}
