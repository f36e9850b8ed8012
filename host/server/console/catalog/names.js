/** @import { TableName } from "../api/types.js" */
import { links } from "../shell/links.js";
import { h } from "../ui/dom.js";

export const DEFAULT_CATALOG = "local";
export const DEFAULT_NAMESPACE = "default";

/** @param {string} part */
const quoted = (part) => (/^[A-Za-z_]\w*$/.test(part) ? part : `\`${part.replaceAll("`", "``")}\``);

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
  const written = text.match(/`(?:[^`]|``)*`|[^.]+/g) ?? [];
  const parts = written.map((part) => (part.startsWith("`") ? part.slice(1, -1).replaceAll("``", "`") : part));
  const name = parts.pop() ?? "";
  const catalog = parts.length > 1 && catalogs.includes(parts[0] ?? "") ? (parts.shift() ?? "") : "";
  return { catalog, namespace: parts.join("."), name };
}

/** @param {TableName} table */
export function tableLink(table) {
  return h("a", { href: links.table(table), title: sqlName(table) }, `${table.namespace}.${table.name}`);
}
