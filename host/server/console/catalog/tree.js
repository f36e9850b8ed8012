/**
 * @import { TableName } from "../api/types.js"
 * @import { Child } from "../ui/dom.js"
 * @import { IconName } from "../ui/icons.js"
 */
import { messageOf } from "../api/errors.js";
import { catalogs } from "../api/routes.js";
import { session } from "../api/session.js";
import { links } from "../shell/links.js";
import { button } from "../ui/buttons.js";
import { fill, h } from "../ui/dom.js";
import { loading } from "../ui/feedback.js";
import { icon } from "../ui/icons.js";
import { isShared } from "./names.js";

/** @typedef {(table: TableName) => void} Preview */

/** Catalogs, namespaces, tables and columns, each level loaded when it is first opened. */
export class CatalogTree {
  #roots = h("ul");
  /** @type {Map<string, boolean>} What the user has opened or closed, which outlasts a refresh. */
  #opened = new Map();
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();
  #preview;
  /** @type {TableName | undefined} */
  #current;

  /**
   * @param {object} abilities
   * @param {Preview} [abilities.preview] With it, tables open to their columns. Without it, they link to their pages.
   * @param {() => unknown} [abilities.importFile]
   */
  constructor({ preview, importFile } = {}) {
    this.#preview = preview;
    const refresh = button("Refresh catalogs", {
      icon: "refresh",
      iconOnly: true,
      tone: "quiet",
      action: this.refresh,
    });
    const upload =
      importFile &&
      button("Import a file", { icon: "upload", iconOnly: true, tone: "quiet", writes: true, action: importFile });
    const header = h("header", {}, h("h2", {}, "Catalogs"), h("div", {}, upload, refresh));
    this.element = h("nav", { class: "tree", "aria-label": "Catalogs" }, header, this.#roots);
  }

  refresh = () =>
    this.#load(this.#roots, "No catalogs", async () => {
      const names = await catalogs.list();
      const usual = session.recall("catalog") ?? names[0];
      return names.map((name) => this.#branch([name], "catalog", () => this.#namespaces(name), name === usual));
    });

  /** @param {TableName | undefined} table The table to mark, and on the next refresh to reveal. */
  setCurrent(table) {
    this.#current = table;
    if (table) this.#opened.set(pathKey([table.catalog]), true).set(pathKey([table.catalog, table.namespace]), true);
    for (const link of this.#roots.querySelectorAll("a")) this.#mark(link);
  }

  /** @param {HTMLAnchorElement} link */
  #mark(link) {
    link.ariaCurrent = this.#current && link.getAttribute("href") === links.table(this.#current) ? "page" : null;
    return link;
  }

  /** @param {string} catalog */
  async #namespaces(catalog) {
    const names = await catalogs.namespaces(catalog);
    return names.map((name) => this.#namespace(catalog, name, names));
  }

  /**
   * @param {string} catalog
   * @param {string} namespace
   * @param {string[]} listed Some catalogs list all levels at once. These are not repeated under their parents.
   * @returns {HTMLElement}
   */
  #namespace(catalog, namespace, listed) {
    return this.#branch([catalog, namespace], "namespace", async () => {
      const tables = await catalogs.tables(catalog, namespace);
      const within = await catalogs.namespaces(catalog, namespace);
      const inner = within.filter((name) => name.startsWith(`${namespace}.`) && !listed.includes(name));
      return [
        ...inner.map((name) => this.#namespace(catalog, name, [...listed, ...inner])),
        ...tables.map((name) => this.#table({ catalog, namespace, name })),
      ];
    });
  }

  /** @param {TableName} table */
  #table(table) {
    const preview = this.#preview;
    if (!preview) {
      const link = h("a", { class: "node", href: links.table(table) }, icon("table"), h("span", {}, table.name));
      return h("li", {}, this.#mark(link));
    }
    const item = this.#branch([table.catalog, table.namespace, table.name], "table", async () => {
      const { columns } = await catalogs.table(table);
      return columns.map(({ name, type }) =>
        h("li", { class: "node column", title: `${name} ${type}` }, h("span", {}, name), h("small", {}, type)),
      );
    });
    item.append(
      button(`Query ${table.name}`, { icon: "play", iconOnly: true, tone: "quiet", action: () => preview(table) }),
    );
    return item;
  }

  /**
   * @param {string[]} path
   * @param {IconName} kind
   * @param {() => Promise<Child[]>} children
   */
  #branch(path, kind, children, openAtFirst = false) {
    const list = h("ul");
    const name = path.at(-1) ?? "";
    const shared = kind === "catalog" && isShared(name) && h("small", { class: "faint" }, "shared, read only");
    const summary = h("summary", { class: "node" }, icon("chevron"), icon(kind), h("span", {}, name), shared);
    const details = h("details", { open: this.#opened.get(pathKey(path)) ?? openAtFirst }, summary, list);
    details.ontoggle = () => {
      this.#opened.set(pathKey(path), details.open);
      if (!details.open || list.hasChildNodes()) return;
      void this.#load(list, kind === "catalog" ? "No namespaces" : "No tables", children);
    };
    return h("li", {}, details);
  }

  /**
   * Loads take turns, so that a tree with much open does not use up the tenant's concurrent queries.
   * @param {HTMLElement} list
   * @param {string} whenEmpty
   * @param {() => Promise<Child[]>} children
   */
  #load(list, whenEmpty, children) {
    if (!list.hasChildNodes()) fill(list, h("li", {}, loading()));
    this.#queue = this.#queue.then(children).then(
      (items) => fill(list, items.length > 0 ? items : h("li", { class: "node faint" }, whenEmpty)),
      (error) => fill(list, h("li", { class: "problem", role: "alert" }, messageOf(error))),
    );
    return this.#queue;
  }
}

/** @param {string[]} path */
function pathKey(path) {
  return JSON.stringify(path);
}
