// Completes the names of catalogs, namespaces, tables and columns, and keywords.

/**
 * @import { Completion, CompletionContext, CompletionResult } from "@codemirror/autocomplete"
 * @import { Place } from "../api/types.js"
 */
import { catalogNames, columnsOf, findPlace, findTable, namespacesIn, tablesIn } from "../catalog/lookup.js";
import { nameParts, quoted } from "../catalog/names.js";
import { autocompletion, ifNotIn, keywordCompletionSource, syntaxTree } from "../vendor/codemirror.js";
import { sparkSql } from "./languages.js";

const PART = /(?:`(?:[^`]|``)+`|[\p{L}_][\p{L}\d_]*)/u.source;
const INTRODUCER = /\b(?:from|join|into|update|using|table|view|describe)\s+/.source;
const TYPING_PLAIN = new RegExp(`((?:${PART}\\.)*)([\\p{L}\\d_]*)$`, "u");
const TYPING_QUOTED = new RegExp(`((?:${PART}\\.)*)(\`[^\`]*)$`, "u");
const MENTION = new RegExp(`${INTRODUCER}(?=(${PART}(?:\\.${PART})*)(?:\\s+(?:as\\s+)?(${PART}))?)`, "giu");
const BEFORE_A_TABLE = new RegExp(`${INTRODUCER}$`, "i");
const NOT_CODE = ["String", "LineComment", "BlockComment"];
const LOOK_BACK = 500;

/** @typedef {{parts: string[], alias: string | undefined}} Mention A table that a statement names. */

/** @param {() => Place} place */
export function completion(place) {
  const keywords = keywordCompletionSource(sparkSql, true);
  const names = ifNotIn(NOT_CODE, (context) => completeName(context, place()));
  return autocompletion({ override: [names, keywords], icons: false });
}

/** @type {(context: CompletionContext, place: Place) => Promise<CompletionResult | null>} */
async function completeName(context, place) {
  const { state, pos } = context;
  const before = state.sliceDoc(Math.max(pos - LOOK_BACK, 0), pos);
  const token = syntaxTree(state).resolveInner(pos, -1);
  const isQuoted = token.name === "QuotedIdentifier";
  const isPastItsQuote = isQuoted && pos > token.from + 1 && before.endsWith("`");
  if (isPastItsQuote) return null;
  const [typed = "", qualifier = "", word = ""] = (isQuoted ? TYPING_QUOTED : TYPING_PLAIN).exec(before) ?? [];
  if (/^\d/.test(word) || (typed === "" && !context.explicit)) return null;

  const wantsTable = BEFORE_A_TABLE.test(before.slice(0, before.length - typed.length));
  const mentions = wantsTable ? [] : mentionsAround(context);
  const parts = nameParts(qualifier);
  const options = parts.length > 0 ? await qualified(parts, mentions, place) : await unqualified(mentions, place);
  const from = pos - word.length;
  if (!isQuoted) return { from, options, validFor: /^[\p{L}\d_]*$/u };
  // The quotes that were typed are replaced too, and the library's filter would look for them in the names.
  const to = state.sliceDoc(pos, pos + 1) === "`" ? pos + 1 : pos;
  const matching = options.filter(({ label }) => label.toLowerCase().startsWith(word.slice(1).toLowerCase()));
  return { from, to, options: matching, filter: false };
}

/** @type {(context: CompletionContext) => Mention[]} */
function mentionsAround({ state, pos }) {
  const statements = syntaxTree(state).topNode.getChildren("Statement");
  const statement = statements.findLast(({ from }) => from <= pos);
  const text = statement ? state.sliceDoc(statement.from, statement.to) : "";
  return [...text.matchAll(MENTION)].map(([, name = "", alias = ""]) => ({
    parts: nameParts(name),
    alias: nameParts(alias)[0],
  }));
}

/** @type {(mentions: Mention[], place: Place) => Promise<Completion[]>} */
async function unqualified(mentions, place) {
  const columns = await Promise.all(mentions.map(({ parts }) => columnOptions(parts, place)));
  return [
    ...columns.flat(),
    ...(await tablesIn(place)).map((name) => option(name, "table")),
    ...(await namespacesIn({ ...place, namespace: "" })).map((name) => option(name, "namespace")),
    ...(await catalogNames()).map((name) => option(name, "catalog")),
  ];
}

/** @type {(parts: string[], mentions: Mention[], place: Place) => Promise<Completion[]>} */
async function qualified(parts, mentions, place) {
  const written = parts.join(".").toLowerCase();
  const mention = mentions.find((each) =>
    [each.alias, each.parts.at(-1)].some((name) => name?.toLowerCase() === written),
  );
  const columns = await columnOptions(mention?.parts ?? parts, place);
  const within = await findPlace(parts, place);
  if (within === null) return columns;
  return [
    ...columns,
    ...(await tablesIn(within)).map((name) => option(name, "table")),
    ...(await namespacesIn(within)).map((name) => option(name, "namespace")),
  ];
}

/** @type {(parts: string[], place: Place) => Promise<Completion[]>} */
async function columnOptions(parts, place) {
  const table = await findTable(parts, place);
  const columns = table ? await columnsOf(table) : [];
  return columns.map(({ name, type }) => ({ ...option(name, type), boost: 2 }));
}

/** @type {(name: string, detail: string) => Completion} */
function option(name, detail) {
  return { label: name, detail, apply: quoted(name), boost: 1 };
}
