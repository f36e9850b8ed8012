/** @import { Table, TableName } from "../api/types.js" */
import { catalogs } from "../api/routes.js";
import { isShared, sqlName } from "../catalog/names.js";
import { CatalogTree } from "../catalog/tree.js";
import { go, links } from "../shell/links.js";
import { askExport } from "../transfer/export.js";
import { askImport } from "../transfer/import.js";
import { badge } from "../ui/badges.js";
import { button } from "../ui/buttons.js";
import { h } from "../ui/dom.js";
import { empty } from "../ui/feedback.js";
import { card, facts, listing, padded, pageHeader, withDetail } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { Pager } from "../ui/pager.js";
import { queryInWorkbench } from "../workbench/page.js";
import { currentPlace } from "../workbench/place.js";
import { positionList } from "./positions.js";
import { snapshotLine } from "./snapshots.js";
import { isView, viewCard } from "./view.js";

const SNAPSHOTS_ON_A_PAGE = 20;
const BOOKKEEPING = /^serac\.(progress\.|reader\.|view$)/;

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
  const upload = button("Import a file", {
    icon: "upload",
    tone: "primary",
    writes: true,
    action: () => askImport(currentPlace(), reveal),
  });
  const content = table
    ? details(signal, table)
    : [
        pageHeader({ title: "Tables", buttons: upload }),
        h("div", { class: "card" }, empty("table", "Choose a table", hint)),
      ];
  return h(
    "div",
    { class: "explorer" },
    tree.element,
    h("div", { class: "pane" }, h("div", { class: "page" }, content)),
  );
}

/** @param {TableName} table It may be new to the tree. */
function reveal(table) {
  tree?.setCurrent(table);
  void tree?.refresh();
  go(links.table(table));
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
      table.comment && h("p", { "data-key": "comment" }, table.comment),
      isView(table) && viewCard(table),
      card("Snapshots", snapshotLine(table, snapshots.items), pager.buttons(snapshots.next, refresh)),
      table.positions.length > 0 && card("Workloads", positionList(table.positions)),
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
function header(table, refresh) {
  const { name, format_version } = table;
  const readOnly = isShared(name.catalog);
  const allRows = { sql: `SELECT * FROM ${sqlName(name)}`, catalog: name.catalog, namespace: name.namespace };
  /** @param {TableName} target */
  const imported = (target) => (sqlName(target) === sqlName(name) ? refresh() : reveal(target));
  return pageHeader({
    title: name.name,
    about: `${name.catalog}.${name.namespace} · Iceberg format ${format_version}`,
    badges: [
      isView(table) && badge("info", "Materialized view", "view"),
      readOnly && badge("neutral", "Shared, read only", "lock"),
    ],
    buttons: [
      button("Reload", { icon: "refresh", iconOnly: true, action: refresh }),
      button("Import", {
        icon: "upload",
        writes: true,
        unavailable:
          (readOnly && "A shared catalog can only be read") || (isView(table) && "Only its query gives a view rows"),
        action: () => askImport(name, imported),
      }),
      button("Export", { icon: "download", action: () => askExport(allRows, name.name) }),
      button("Query", { icon: "play", tone: "primary", action: () => queryInWorkbench(name) }),
    ],
  });
}

/** @param {Table} table */
function columns(table) {
  return listing(table.columns, ({ name }) => name, [
    {
      title: "Name",
      wraps: true,
      cell: ({ name, comment }) => withDetail(h("span", { class: "strong" }, name), comment),
    },
    { title: "Type", wraps: true, cell: ({ type, required }) => h("code", {}, type, required && " not null") },
  ]);
}

/** @param {Table} table */
function properties(table) {
  const keys = Object.keys(table.properties)
    .filter((key) => key !== "comment")
    .sort();
  const own = keys.filter((key) => BOOKKEEPING.test(key));
  /** @type {(key: string) => [string, HTMLElement]} */
  const pair = (key) => [key, h("code", {}, table.properties[key])];
  const others = keys.filter((key) => !own.includes(key)).map(pair);
  const folded = h("details", {}, h("summary", { class: "hint" }, "Serac's own records"), facts(own.map(pair), "down"));
  const partitioning = table.partitioning.length > 0 ? h("code", {}, table.partitioning.join(", ")) : "Nothing";
  const list = facts(
    [["Partitioned by", partitioning], ["Location", h("code", {}, table.location)], ...others],
    "down",
  );
  return padded(list, own.length > 0 && folded);
}
