/** @import { Position, Table, TableName } from "../api/types.js" */
import { catalogs } from "../api/routes.js";
import { CatalogTree } from "../catalog/tree.js";
import { links } from "../shell/links.js";
import { button } from "../ui/buttons.js";
import { h } from "../ui/dom.js";
import { empty } from "../ui/feedback.js";
import { count } from "../ui/format.js";
import { card, facts, listing, padded, pageHeader } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { Pager } from "../ui/pager.js";
import { queryInWorkbench } from "../workbench/page.js";
import { standingText } from "../workloads/describe.js";
import { snapshotLine } from "./snapshots.js";

const SNAPSHOTS_ON_A_PAGE = 20;
const BOOKKEEPING = /^serac\.(progress|reader)\./;

/** @type {CatalogTree | undefined} It keeps what is open from one table to the next. */
let tree;

/** @type {(signal: AbortSignal, catalog?: string, namespace?: string, name?: string) => HTMLElement} */
export function tablesPage(signal, catalog, namespace, name) {
  const table = catalog && namespace && name ? { catalog, namespace, name } : undefined;
  tree ??= new CatalogTree();
  // The tree is still on the screen if the last page was another table's.
  if (!tree.element.isConnected) void tree.refresh();
  tree.setCurrent(table);
  const hint = "See its columns, its snapshots, and how far each workload has read it.";
  const content = table
    ? details(signal, table)
    : [pageHeader({ title: "Tables" }), h("div", { class: "card" }, empty("table", "Choose a table", hint))];
  return h(
    "div",
    { class: "explorer" },
    tree.element,
    h("div", { class: "pane" }, h("div", { class: "page" }, content)),
  );
}

/** @type {(signal: AbortSignal, name: TableName) => HTMLElement} */
function details(signal, name) {
  const pager = new Pager();
  const view = live({
    signal,
    load: () =>
      Promise.all([catalogs.table(name), catalogs.snapshots(name, { limit: SNAPSHOTS_ON_A_PAGE, after: pager.after })]),
    render: ([table, snapshots], refresh) => [
      header(table, refresh),
      card("Snapshots", snapshotLine(table, snapshots.items), pager.buttons(snapshots.next, refresh)),
      table.positions.length > 0 && card("Workloads", positions(table.positions)),
      h(
        "div",
        { class: "columns", "data-key": "definition" },
        card("Columns", columns(table)),
        card("Properties", properties(table)),
      ),
    ],
  });
  return view.element;
}

/** @type {(table: Table, refresh: () => Promise<void>) => HTMLElement} */
function header({ name, format_version }, refresh) {
  return pageHeader({
    title: name.name,
    about: `${name.catalog}.${name.namespace} · Iceberg format ${format_version}`,
    buttons: [
      button("Refresh", { icon: "refresh", action: refresh }),
      button("Query", { icon: "play", tone: "primary", action: () => queryInWorkbench(name) }),
    ],
  });
}

/** @param {Table} table */
function columns(table) {
  return listing(table.columns, ({ name }) => name, [
    { title: "Name", cell: ({ name }) => h("span", { class: "strong" }, name) },
    { title: "Type", cell: ({ type, required }) => h("code", {}, type, required && " not null") },
  ]);
}

/** @param {Table} table */
function properties(table) {
  const keys = Object.keys(table.properties).sort();
  const own = keys.filter((key) => BOOKKEEPING.test(key));
  /** @type {(key: string) => [string, HTMLElement]} */
  const pair = (key) => [key, h("code", {}, table.properties[key])];
  const others = keys.filter((key) => !own.includes(key)).map(pair);
  const folded = h(
    "details",
    {},
    h("summary", { class: "hint" }, "Serac's records of progress"),
    facts(own.map(pair), "down"),
  );
  return padded(facts([["Location", h("code", {}, table.location)], ...others], "down"), own.length > 0 && folded);
}

/** @param {Position[]} all */
function positions(all) {
  return listing(all, ({ workload, task, role }) => `${workload}/${task}/${role}`, [
    { title: "Workload", cell: ({ workload }) => h("a", { href: links.workload(workload) }, workload) },
    { title: "Task", cell: ({ task }) => task },
    { title: "Role", cell: ({ role }) => (role === "source" ? "Reads it" : "Writes it") },
    { title: "At snapshot", cell: ({ snapshot }) => (snapshot ? h("code", {}, snapshot) : "None yet") },
    { title: "Unread", cell: ({ pending_snapshots }) => count(pending_snapshots) },
    { title: "Lag", cell: standingText },
  ]);
}
