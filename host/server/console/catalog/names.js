/** @import { TableName } from "../api/types.js" */
import { session } from "../api/session.js";
import { links } from "../shell/links.js";
import { h } from "../ui/dom.js";

export const DEFAULT_CATALOG = "local";
export const DEFAULT_NAMESPACE = "default";

/** Unquoted, these would be read as part of the statement, or as a value. */
const RESERVED = new Set(
  `all and any as between by case cast cross current_date current_time current_timestamp current_user distinct else end
  except exists false from full group having in inner intersect interval into is join lateral left like limit not null on
  or order outer right select set table then true union user using values when where with`.split(/\s+/),
);

/** @param {string} part */
export function quoted(part) {
  const isPlain = /^[A-Za-z_]\w*$/.test(part) && !RESERVED.has(part.toLowerCase());
  return isPlain ? part : `\`${part.replaceAll("`", "``")}\``;
}

/**
 * The parts of a dotted name, without their quotes.
 * @param {string} text
 */
export function nameParts(text) {
  const written = text.match(/`(?:[^`]|``)*`|[^.]+/g) ?? [];
  return written.map((part) => (part.startsWith("`") ? part.slice(1, -1).replaceAll("``", "`") : part));
}

/**
 * A table's name as SQL spells it. An empty catalog or namespace is left out.
 * @param {TableName} table
 */
export function sqlName({ catalog, namespace, name }) {
  return [catalog, ...namespace.split("."), name].filter(Boolean).map(quoted).join(".");
}

/**
 * The reverse of `sqlName`. Namespaces nest, so a first part is a catalog only if there is one of that name.
 * @type {(text: string, catalogs: string[]) => TableName}
 */
export function parseName(text, catalogs) {
  const parts = nameParts(text);
  const name = parts.pop() ?? "";
  const catalog = parts.length > 1 && catalogs.includes(parts[0] ?? "") ? (parts.shift() ?? "") : "";
  return { catalog, namespace: parts.join("."), name };
}

/**
 * Whether the operator has granted the catalog, which then can only be read.
 * @param {string} catalog
 */
export const isShared = (catalog) => Object.hasOwn(session.me().grants.catalogs, catalog);

/** @param {TableName} table */
export function tableLink(table) {
  return h("a", { href: links.table(table), title: sqlName(table) }, `${table.namespace}.`, h("wbr"), table.name);
}
