/** @import { TableName } from "../api/types.js" */
import { messageOf } from "../api/client.js";
import { catalogs, runSql } from "../api/routes.js";
import { session } from "../api/session.js";
import { DEFAULT_CATALOG, sqlName } from "../catalog/names.js";
import { CatalogTree } from "../catalog/tree.js";
import { go, links } from "../shell/links.js";
import { actions, button } from "../ui/buttons.js";
import { fill, h } from "../ui/dom.js";
import { editor } from "../ui/editor.js";
import { toastFailure } from "../ui/feedback.js";
import { choicesOf, field, select } from "../ui/fields.js";
import { count } from "../ui/format.js";
import * as results from "./results.js";

const ROW_LIMITS = [100, 1000, 10_000];
const PREVIEWED_ROWS = 100;
const CHANGES_CATALOG = /\b(create|drop|alter|register_table|evolution)\b/i;

class Workbench {
  #catalog = session.recall("catalog") ?? DEFAULT_CATALOG;
  #maxRows = 1000;
  /** @type {AbortController | null} */
  #running = null;
  #tree = new CatalogTree((table) => this.preview(table));
  #editor = editor(session.recall("sql") ?? "", (sql) => session.remember("sql", sql), "SELECT * FROM namespace.table");
  #results = h("section", { class: "results", "aria-label": "Results" }, results.idle());
  #catalogField = h("div");
  #runButton = button("Run", { icon: "play", tone: "primary", action: () => this.#run() });
  #cancelButton = button("Cancel", { icon: "stop", action: () => this.#running?.abort() });

  constructor() {
    const { input, element } = this.#editor;
    input.ariaLabel = "SQL";
    input.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      this.#runButton.click();
    });
    document.addEventListener("selectionchange", () => this.#showState());

    const limit = select(
      ROW_LIMITS.map((rows) => [String(rows), count(rows)]),
      String(this.#maxRows),
      (rows) => (this.#maxRows = Number(rows)),
    );
    const controls = actions(this.#catalogField, field("Row limit", limit), this.#cancelButton, this.#runButton);
    const toolbar = h("header", { class: "toolbar" }, h("h1", {}, "Workbench"), controls);
    const bench = h("div", { class: "bench" }, toolbar, element, this.#results);
    this.element = h("div", { class: "explorer" }, this.#tree.element, bench);
    this.#showState();
    this.#offerCatalogs().catch(toastFailure);
    void this.#tree.refresh();
  }

  /**
   * Adds a query of the table below what is in the editor, and runs it alone.
   * @param {TableName} table
   */
  preview(table) {
    const { input, insert } = this.#editor;
    const query = `SELECT * FROM ${sqlName(table)} LIMIT ${PREVIEWED_ROWS};`;
    input.setSelectionRange(input.value.length, input.value.length);
    insert(input.value.trim() ? `\n\n${query}` : query);
    input.setSelectionRange(input.value.length - query.length, input.value.length);
    this.#runButton.click();
  }

  async #offerCatalogs() {
    const chooser = select(choicesOf(await catalogs.list()), this.#catalog, (name) => {
      this.#catalog = name;
      session.remember("catalog", name);
    });
    fill(this.#catalogField, field("Catalog", chooser));
  }

  #selection() {
    const { value, selectionStart, selectionEnd } = this.#editor.input;
    const text = value.slice(selectionStart, selectionEnd);
    // Blank lines stand in for those above it, so that an error's line number is the editor's.
    return text.trim() ? value.slice(0, selectionStart).replace(/[^\n]/g, "") + text : null;
  }

  #showState() {
    const label = this.#selection() === null ? "Run" : "Run selection";
    const text = this.#runButton.lastChild;
    if (text && text.nodeValue !== label) text.nodeValue = label;
    this.#cancelButton.hidden = this.#running === null;
  }

  async #run() {
    const sql = this.#selection() ?? this.#editor.input.value;
    if (!sql.trim()) return this.#editor.input.focus();
    const { signal } = (this.#running = new AbortController());
    this.#showState();
    this.#editor.markLine();
    fill(this.#results, results.running());
    try {
      const result = await runSql({ sql, catalog: this.#catalog, max_rows: this.#maxRows }, signal);
      fill(this.#results, results.answered(result));
    } catch (error) {
      fill(this.#results, signal.aborted ? results.cancelled() : results.failed(error));
      const line = /^ (\d+) \| /m.exec(messageOf(error))?.[1];
      if (line) this.#editor.markLine(Number(line));
    }
    this.#running = null;
    this.#showState();
    // Even a script that failed may have run its first statements.
    if (CHANGES_CATALOG.test(sql)) void this.#tree.refresh();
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
