/** @import { Script, Statement, TableName } from "../api/types.js" */
import { ApiError, isUncertain, messageOf } from "../api/errors.js";
import { runSql } from "../api/routes.js";
import { session } from "../api/session.js";
import { forgetNames } from "../catalog/lookup.js";
import { sqlName } from "../catalog/names.js";
import { CatalogTree } from "../catalog/tree.js";
import { Editor } from "../editor/editor.js";
import { go, links } from "../shell/links.js";
import { askImport } from "../transfer/import.js";
import { actions, button } from "../ui/buttons.js";
import { fill, h } from "../ui/dom.js";
import { field, select } from "../ui/fields.js";
import { count } from "../ui/format.js";
import { PlaceChooser, currentPlace } from "./place.js";
import * as results from "./results.js";

const ROW_LIMITS = [100, 1000, 10_000];
const PREVIEWED_ROWS = 100;
const CHANGES_CATALOG = /\b(create|drop|alter|replace|register_table|evolution)\b/i;

class Workbench {
  #maxRows = 1000;
  /** @type {AbortController | null} */
  #running = null;
  /** @type {Script | null} The last script, if its outcome is unknown. Its own `USE` must not move its repeat. */
  #unsettled = null;
  #place = new PlaceChooser(() => (this.#unsettled = null));
  #tree = new CatalogTree({
    preview: (table) => this.preview(table),
    importFile: () => askImport(currentPlace(), () => this.#refreshNames()),
  });
  #editor = new Editor({
    label: "SQL",
    language: "sql",
    value: session.recall("sql") ?? "",
    change: (sql) => session.remember("sql", sql),
    placeholder: "SELECT * FROM namespace.table",
    place: currentPlace,
    submit: () => this.#runButton.click(),
  });
  #results = h("section", { class: "results", "aria-label": "Results" }, results.idle());
  #runButton = button("Run", { icon: "play", tone: "primary", action: () => this.#run() });
  #cancelButton = button("Cancel", { icon: "stop", action: () => this.#running?.abort() });

  constructor() {
    this.#editor.addEventListener("select", () => this.#showState());
    const limit = select(
      ROW_LIMITS.map((rows) => [String(rows), count(rows)]),
      String(this.#maxRows),
      (rows) => (this.#maxRows = Number(rows)),
    );
    const header = h("header", { class: "toolbar" }, h("h1", {}, "Workbench"), this.#place.element);
    const controls = h(
      "div",
      { class: "toolbar slim" },
      actions(this.#runButton, this.#cancelButton),
      field("Row limit", limit),
    );
    const bench = h("div", { class: "bench" }, header, this.#editor, controls, this.#results);
    this.element = h("div", { class: "explorer" }, this.#tree.element, bench);
    this.#showState();
    void this.#tree.refresh();
  }

  /**
   * Adds a query of the table below what is in the editor, and runs it alone.
   * @param {TableName} table
   */
  preview(table) {
    this.#editor.appendSelected(`SELECT * FROM ${sqlName(table)} LIMIT ${PREVIEWED_ROWS};`);
    this.#runButton.click();
  }

  #selection() {
    const { text, line } = this.#editor.selection;
    // Blank lines stand in for those above it, so that an error's line number is the editor's.
    return text.trim() ? "\n".repeat(line - 1) + text : null;
  }

  #showState() {
    const label = this.#selection() === null ? "Run" : "Run selection";
    const text = this.#runButton.lastChild;
    if (text && text.nodeValue !== label) text.nodeValue = label;
    this.#cancelButton.hidden = this.#running === null;
  }

  async #run() {
    const sql = this.#selection() ?? this.#editor.value;
    if (!sql.trim()) return this.#editor.focus();
    const script = this.#unsettled?.sql === sql ? this.#unsettled : { sql, ...currentPlace() };
    this.#unsettled = null;
    this.#running = new AbortController();
    const { signal } = this.#running;
    this.#showState();
    this.#editor.clearFault();
    fill(this.#results, results.running());
    try {
      const result = await runSql(script, this.#maxRows, signal);
      this.#place.moveTo(result);
      fill(this.#results, results.answered(script, result));
    } catch (error) {
      if (isUncertain(error)) this.#unsettled = script;
      fill(this.#results, signal.aborted ? results.cancelled() : results.failed(script, error));
      if (error instanceof ApiError) this.#showFailure(error.statements, messageOf(error));
    }
    this.#running = null;
    this.#showState();
    // Even a script that failed may have run its first statements.
    if (CHANGES_CATALOG.test(sql)) this.#refreshNames();
  }

  /** @type {(statements: Statement[], message: string) => void} */
  #showFailure(statements, message) {
    const lastToSucceed = statements.at(-2);
    if (lastToSucceed) this.#place.moveTo(lastToSucceed);
    const lineOfExcerpt = /^ +(\d+) \| /m.exec(message)?.[1];
    const line = lineOfExcerpt ?? statements.at(-1)?.line;
    if (line !== undefined) this.#editor.showFault(Number(line));
  }

  #refreshNames() {
    forgetNames();
    void this.#tree.refresh().then(() => this.#place.refresh());
  }
}

/** @type {Workbench | undefined} It outlives its page, so that a query goes on and its result stays. */
let workbench;

export function workbenchPage() {
  workbench ??= new Workbench();
  return workbench.element;
}

/** @param {TableName} table */
export function queryInWorkbench(table) {
  addEventListener("hashchange", () => workbench?.preview(table), { once: true });
  go(links.workbench);
}
