// The options of a load, which settle how an ambiguous file is read.

/** @import { Choice } from "../ui/fields.js" */
import { h } from "../ui/dom.js";
import { field, fieldRow, select, textInput } from "../ui/fields.js";

/** @typedef {{label: string, choices?: Record<string, string>, example?: string}} LoadOption */

/** @type {Record<string, LoadOption>} */
const OPTIONS = {
  format: { label: "File format", choices: { csv: "CSV", json: "JSON", parquet: "Parquet" } },
  encoding: { label: "Encoding", example: "utf-8" },
  delimiter: { label: "Delimiter", choices: { ",": "Comma", ";": "Semicolon", tab: "Tab", "|": "Bar" } },
  header: { label: "First row", choices: { true: "Column names", false: "Data" } },
  skipRows: { label: "Lines to skip at the top" },
  skipFooter: { label: "Rows to skip at the end" },
  decimalMark: { label: "Decimal mark", choices: { point: "Point", comma: "Comma" } },
  dateOrder: { label: "Date order", choices: { dmy: "Day first", mdy: "Month first" } },
  nullValue: { label: "Text for NULL" },
  dateFormat: { label: "Date pattern", example: "dd.MM.yy" },
  timestampFormat: { label: "Timestamp pattern", example: "dd.MM.yy HH:mm" },
  trim: { label: "Spaces around text", choices: { true: "Remove", false: "Keep" } },
  quote: { label: "Quote", choices: { '"': "Double", "'": "Single", none: "None" } },
  escape: { label: "Escape within quotes" },
  skipEmptyRows: { label: "Empty rows", choices: { true: "Skip", false: "Load" } },
  skipRepeatedHeaders: { label: "Repeated headers", choices: { true: "Skip", false: "Load" } },
  roundFloats: { label: "Excess digits of floats", choices: { true: "Round", false: "Refuse" } },
  inferSchema: { label: "Types of a new table", choices: { true: "Infer", false: "All text" } },
};

/** Quoted text comes first, since it is a value from the file and stays as it is. */
const ADVICE = new RegExp(`"[^"]*"|\\b(${Object.keys(OPTIONS).join("|")})=(\\w+)`, "g");
const STAND_INS = ["N", "C", "NAME"];

export class LoadOptions {
  /** @type {Record<string, string>} */
  values = {};
  /** @type {Map<string, HTMLElement>} */
  #controls = new Map();

  constructor() {
    const fields = Object.entries(OPTIONS).map(([key, option]) => field(option.label, this.#control(key, option)));
    this.element = h("details", { class: "options" }, h("summary", {}, "How the file is read"), fieldRow(fields));
  }

  /**
   * Shows the options that an error advises, and returns the error with them named as their fields are.
   * @param {string} message
   */
  advise(message) {
    for (const control of this.#controls.values()) control.classList.remove("advised");
    return message.replace(ADVICE, (written, /** @type {string} */ key, /** @type {string} */ value) => {
      const option = OPTIONS[key];
      if (!option) return written;
      this.element.open = true;
      this.#controls.get(key)?.classList.add("advised");
      return STAND_INS.includes(value)
        ? `“${option.label}”`
        : `“${option.label}” to “${option.choices?.[value] ?? value}”`;
    });
  }

  /** @type {(key: string, option: LoadOption) => HTMLElement} */
  #control(key, { choices, example }) {
    /** @param {string} value */
    const change = (value) => {
      if (value === "") delete this.values[key];
      else this.values[key] = value;
    };
    /** @type {Choice[]} */
    const offered = [["", "Automatic"], ...Object.entries(choices ?? {})];
    const control = choices ? select(offered, "", change) : textInput("", change, { placeholder: example });
    this.#controls.set(key, control);
    return control;
  }
}
