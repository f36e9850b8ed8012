/** @import { Attributes, Child } from "./dom.js" */
import { fill, h, uniqueId } from "./dom.js";

/** @typedef {[value: string, label: string]} Choice */

/**
 * A control with its label and hint. `shown` is what to lay out, where that is more than the control.
 * @type {(label: string, control: HTMLElement, hint?: Child, shown?: Child) => HTMLElement}
 */
export function field(label, control, hint, shown = control) {
  control.id = uniqueId();
  const note = hint ? h("p", { class: "hint", id: uniqueId() }, hint) : null;
  if (note) control.setAttribute("aria-describedby", note.id);
  return h("div", { class: "field" }, h("label", { for: control.id }, label), shown, note);
}

/** @type {(...children: Child[]) => HTMLElement} */
export function fieldRow(...children) {
  return h("div", { class: "field-row" }, children);
}

/** @type {(value: string, change: (value: string) => void, attributes?: Attributes) => HTMLInputElement} */
export function textInput(value, change, attributes = {}) {
  const input = h("input", { type: "text", autocomplete: "off", spellcheck: "false", value, ...attributes });
  input.oninput = () => change(input.value);
  return input;
}

/**
 * A text field that offers values. They are asked for at each focus, since they may depend on other fields.
 * @type {(label: string, input: HTMLInputElement, suggest: () => Promise<string[]>, hint?: Child) => HTMLElement}
 */
export function suggestingField(label, input, suggest, hint) {
  const list = h("datalist", { id: uniqueId() });
  input.setAttribute("list", list.id);
  input.onfocus = async () => {
    // A name that cannot be looked up can still be typed, and validation says what is wrong with it.
    const values = await suggest().catch(() => []);
    fill(
      list,
      values.map((value) => h("option", { value })),
    );
  };
  return field(label, input, hint, [input, list]);
}

/**
 * A value that is not among the choices is offered too, so that showing a spec never changes it.
 * @type {(choices: Choice[], value: string, change: (value: string) => void) => HTMLSelectElement}
 */
export function select(choices, value, change) {
  const all = choices.some(([known]) => known === value) ? choices : [...choices, [value, value]];
  const element = h(
    "select",
    {},
    all.map(([choice, label]) => h("option", { value: choice }, label)),
  );
  element.value = value;
  element.onchange = () => change(element.value);
  return element;
}

/** @type {(names: string[]) => Choice[]} */
export const choicesOf = (names) => names.map((name) => [name, name]);

/** @type {(label: string, checked: boolean, change: (checked: boolean) => void) => HTMLElement} */
export function checkbox(label, checked, change) {
  const input = h("input", { type: "checkbox", checked });
  input.onchange = () => change(input.checked);
  return h("label", { class: "checkbox" }, input, label);
}

/** @type {(legend: string, choices: Choice[], value: string, change: (value: string) => void) => HTMLElement} */
export function segmented(legend, choices, value, change) {
  const name = uniqueId();
  const options = choices.map(([choice, label]) => {
    const input = h("input", { type: "radio", name, checked: choice === value, onchange: () => change(choice) });
    return h("label", {}, input, label);
  });
  return h("fieldset", { class: "field" }, h("legend", {}, legend), h("div", { class: "segmented" }, options));
}
