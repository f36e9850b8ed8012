/** @import { Child } from "./dom.js" */
import { h } from "./dom.js";

/** Longer texts are left plain, so that typing stays quick. */
const LONGEST_HIGHLIGHTED = 40_000;

const KEYWORDS = new Set(
  `add all alter analyze and anti as asc between branch by call cascade case cast catalog catalogs cluster column columns
  comment create cross delete desc describe distinct drop else end evolution except exists explain from full group having
  if in inner insert intersect into is join left like limit matched merge namespace namespaces not of offset on or order
  outer over overwrite partition partitioned purge qualify rename replace right schema select semi set show table tables
  tblproperties then to truncate union unset update use using values when where window with`.split(/\s+/),
);
const TYPES = new Set(
  `array bigint binary boolean char date decimal double fixed float int integer map smallint string struct time timestamp
  timestamp_ns timestamp_ntz timestamp_ntz_ns tinyint uuid varchar`.split(/\s+/),
);
const CONSTANTS = new Set(["true", "false", "null"]);

const TOKEN = new RegExp(
  [
    /--.*|\/\*[^]*?(?:\*\/|$)/,
    /'(?:[^'\\]|\\[^])*'?|"(?:[^"\\]|\\[^])*"?/,
    /`[^`]*`?/,
    /\d[\w.]*/,
    /\.?[\p{L}_][\p{L}\d_]*/u,
    /[^]/,
  ]
    .map((part) => part.source)
    .join("|"),
  "gu",
);

/** @type {(token: string, following: string) => string | null} */
function kindOf(token, following) {
  if (/^(--|\/\*)/.test(token)) return "comment";
  if (/^['"]/.test(token)) return following === ":" ? "type" : "string";
  const word = token.toLowerCase();
  if (/^\d/.test(word) || CONSTANTS.has(word)) return "constant";
  if (KEYWORDS.has(word)) return "keyword";
  return TYPES.has(word) ? "type" : null;
}

/**
 * Colours SQL, and JSON too, whose strings and numbers look the same.
 * @type {(text: string) => Child}
 */
export function highlight(text) {
  if (text.length > LONGEST_HIGHLIGHTED) return text;
  const parts = [];
  let plainFrom = 0;
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    const kind = kindOf(token, text.charAt(index + token.length));
    if (kind === null) continue;
    parts.push(text.slice(plainFrom, index), h("span", { class: `token-${kind}` }, token));
    plainFrom = index + token.length;
  }
  return [parts, text.slice(plainFrom)];
}

/** @param {string} text */
export function codeBlock(text) {
  return h("pre", { class: "code", tabindex: 0 }, highlight(text.trim()));
}
