/** @import { Table, ViewSource } from "../api/types.js" */
import { isObject } from "../api/json.js";
import { codeBlock } from "../editor/colours.js";
import { failure } from "../ui/feedback.js";
import { card, facts, listing, padded } from "../ui/layout.js";
import { standingText } from "../workloads/describe.js";
import { unreadText } from "../workloads/source-kinds.js";
import { positionIn, sourceKey, sourceName } from "../workloads/views.js";

const VIEW_PROPERTY = "serac.view";

/** @type {Record<string, string>} */
const POLICIES = {
  auto: "Auto: incremental where that is possible and cheaper",
  "incremental-strict": "Incremental strict: a refresh that cannot be incremental fails",
  full: "Full: each refresh computes all rows",
};

/** @param {Table} table */
export const isView = (table) => Object.hasOwn(table.properties, VIEW_PROPERTY);

/** @param {Table} table */
export function viewCard(table) {
  const definition = definitionOf(table);
  const about = definition && [
    codeBlock(String(definition.query), "sql"),
    facts([
      ["Refresh policy", POLICIES[String(definition.policy)] ?? String(definition.policy)],
      ["Short names are in", [definition.catalog ?? table.name.catalog, definition.namespace].join(".")],
      ["Time zone", String(definition.zone)],
    ]),
  ];
  const problem = table.view_error && failure(table.view_error, "The view cannot be refreshed as it is");
  const sources = table.view_sources ?? [];
  return card("Materialized view", [padded(about, problem), sources.length > 0 && sourceList(sources)]);
}

/**
 * Another engine can write anything into the property. The server's error then says what is wrong.
 * @param {Table} table
 */
function definitionOf(table) {
  try {
    const stored = JSON.parse(table.properties[VIEW_PROPERTY] ?? "");
    return isObject(stored) && typeof stored.query === "string" ? stored : null;
  } catch {
    return null;
  }
}

/** @param {ViewSource[]} sources */
function sourceList(sources) {
  return listing(sources, sourceKey, [
    { title: "Source", wraps: true, cell: sourceName },
    { title: "Read up to", cell: (source) => positionIn(source, "from_snapshot") ?? "Nothing yet" },
    { title: "Unread", cell: ({ progress }) => unreadText(progress) },
    { title: "Lag", cell: ({ progress }) => standingText(progress) },
  ]);
}
