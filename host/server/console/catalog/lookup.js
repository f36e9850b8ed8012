// What names stand for, from lists that are kept for a while, since completion asks at each key.

/** @import { Place, Table, TableName } from "../api/types.js" */
import { catalogs } from "../api/routes.js";

const KEPT_MS = 60_000;

/** @type {Map<string, {until: number, items: Promise<unknown[]>}>} */
const kept = new Map();
/** @type {Promise<unknown>} Requests take turns, so that typing does not use up the tenant's concurrent queries. */
let queue = Promise.resolve();

/**
 * A list that cannot be loaded counts as empty: the name can still be typed.
 * @type {<T>(path: string[], load: () => Promise<T[]>) => Promise<T[]>}
 */
function cached(path, load) {
  const key = JSON.stringify(path);
  const known = kept.get(key);
  if (known && known.until > Date.now()) return /** @type {ReturnType<typeof load>} */ (known.items);
  const items = queue.then(load).catch(() => {
    kept.delete(key);
    return [];
  });
  queue = items;
  kept.set(key, { until: Date.now() + KEPT_MS, items });
  return items;
}

export function forgetNames() {
  kept.clear();
}

export const catalogNames = () => cached([], catalogs.list);

/**
 * The last parts of the namespaces directly below a place, whose namespace is empty for the catalog itself.
 * @param {Place} place
 */
export async function namespacesIn({ catalog, namespace }) {
  const listed = await cached(["namespaces", catalog, namespace], () =>
    catalogs.namespaces(catalog, namespace || undefined),
  );
  const prefix = namespace && `${namespace}.`;
  const below = listed.filter((name) => name.startsWith(prefix));
  return [...new Set(below.map((name) => name.slice(prefix.length).split(".")[0] ?? ""))];
}

/** @param {Place} place */
export async function tablesIn({ catalog, namespace }) {
  return namespace ? cached(["tables", catalog, namespace], () => catalogs.tables(catalog, namespace)) : [];
}

/** @type {(table: TableName) => Promise<Table["columns"]>} */
export function columnsOf(table) {
  const path = ["columns", table.catalog, table.namespace, table.name];
  return cached(path, async () => (await catalogs.table(table)).columns);
}

/** @type {(names: string[], written: string | undefined) => string | undefined} */
function match(names, written) {
  return names.find((name) => name === written) ?? names.find((name) => name.toLowerCase() === written?.toLowerCase());
}

/**
 * The catalog or namespace that the parts of a name lead to.
 * @type {(parts: string[], current: Place) => Promise<Place | null>}
 */
export async function findPlace(parts, current) {
  if (parts.length === 0) return current;
  const named = match(await catalogNames(), parts[0]);
  const catalog = named ?? current.catalog;
  let namespace = "";
  for (const part of named === undefined ? parts : parts.slice(1)) {
    const found = match(await namespacesIn({ catalog, namespace }), part);
    if (found === undefined) return null;
    namespace = namespace ? `${namespace}.${found}` : found;
  }
  return { catalog, namespace };
}

/** @type {(parts: string[], current: Place) => Promise<TableName | null>} */
export async function findTable(parts, current) {
  const place = await findPlace(parts.slice(0, -1), current);
  if (place === null) return null;
  const name = match(await tablesIn(place), parts.at(-1));
  return name === undefined ? null : { ...place, name };
}
