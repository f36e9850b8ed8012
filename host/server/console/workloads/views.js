// What the pages of workloads, runs and tables say alike of materialized views.

/** @import { TaskSpec, ViewSource } from "../api/types.js" */
import { tableLink } from "../catalog/names.js";
import { firstWords } from "../editor/languages.js";
import { h } from "../ui/dom.js";
import { withDetail } from "../ui/layout.js";
import { positionText, wordsFor } from "./source-kinds.js";

/** @param {TaskSpec} task */
export function refreshesView({ sql }) {
  if (typeof sql !== "string") return false;
  return /^(refresh materialized|create or refresh)\b/i.test(firstWords(sql, 3).join(" "));
}

/** @param {ViewSource} source */
export function sourceName({ name, table, progress }) {
  return table ? tableLink(table) : withDetail(name, wordsFor(progress).title);
}

/** @param {ViewSource} source */
export const sourceKey = ({ name, table }) => JSON.stringify(table ?? name);

/** @type {(source: ViewSource, end: "from_snapshot" | "to_snapshot") => HTMLElement | null} */
export function positionIn({ progress }, end) {
  const position = progress[end];
  return position === null ? null : h("code", {}, positionText(progress, position));
}
