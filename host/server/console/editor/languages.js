import { SQLDialect, jsonLanguage } from "../vendor/codemirror.js";

const KEYWORDS = `add all alter analyze and anti as asc auto between branch by call cascade case cast catalog catalogs cdc
  cluster column columns comment copy create cross delete desc describe distinct drop else end evolution except exists
  explain false from full function group having if in incremental inner insert intersect into is join keys lateral left
  like limit matched materialized merge namespace namespaces not null of offset on optimize or order outer over overwrite
  partition partitioned policy purge qualify refresh rename replace right schema select semi sequence set show strict
  table tables tblproperties temporary then to true truncate union unset update use using vacuum values view views when
  where window with`;
const TYPES = `array bigint binary boolean char date decimal double fixed float int integer map smallint string struct time
  timestamp timestamp_ns timestamp_ntz timestamp_ntz_ns tinyint uuid varchar`;

export const sparkSql = SQLDialect.define({
  keywords: KEYWORDS.replace(/\s+/g, " "),
  types: TYPES.replace(/\s+/g, " "),
  identifierQuotes: "`",
  doubleQuotedStrings: true,
  backslashEscapes: true,
});

export const LANGUAGES = { sql: sparkSql.language, json: jsonLanguage };

/**
 * Where each statement of a script lies, with its semicolon and without the comments before it.
 * @type {(script: string) => {from: number, to: number}[]}
 */
export function statementRanges(script) {
  const statements = LANGUAGES.sql.parser.parse(script).topNode.getChildren("Statement");
  return statements.map(({ from, to }) => ({ from, to })).filter(({ from }) => script[from] !== ";");
}

/**
 * The tokens that a statement begins with, without comments.
 * @type {(statement: string, count: number) => string[]}
 */
export function firstWords(statement, count) {
  const text = statement.trimStart();
  const cursor = LANGUAGES.sql.parser.parse(text).cursor();
  const words = [];
  while (words.length < count && cursor.next()) {
    if (!["Statement", "LineComment", "BlockComment", ";"].includes(cursor.name)) {
      words.push(text.slice(cursor.from, cursor.to));
    }
  }
  return words;
}
