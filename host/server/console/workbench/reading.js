/** @import { Script, Statement } from "../api/types.js" */
import { statementRanges } from "../editor/languages.js";

/** Of the statements that only read, these set up the session: `CREATE` and `DROP` are of temporary things. */
const SETS_UP = /^(use|set|reset|create|drop)\b/i;

/**
 * The text of each statement that was begun, or null if the editor's parser and the server's divide the script differently.
 * @type {(sql: string, statements: Statement[]) => string[] | null}
 */
export function statementTexts(sql, statements) {
  const ranges = statementRanges(sql);
  let line = 1;
  let counted = 0;
  const lines = ranges.map(({ from }) => {
    line += sql.slice(counted, from).split("\n").length - 1;
    counted = from;
    return line;
  });
  const agree = statements.every((statement) => lines[statement.number - 1] === statement.line);
  const hasSucceeded = statements.every(({ status }) => status === "done" || status === "committed");
  if (!agree || (hasSucceeded && ranges.length !== statements.length)) return null;
  return ranges.map(({ from, to }) => sql.slice(from, to));
}

/**
 * A script that gives the same last result as one that has succeeded, and writes nothing. Null if there is none.
 * @type {(script: Script, statements: Statement[]) => Script | null}
 */
export function withoutWrites(script, statements) {
  if (statements.at(-1)?.status !== "done") return null;
  if (statements.every(({ status }) => status === "done")) return script;
  const texts = statementTexts(script.sql, statements);
  if (texts === null) return null;
  const setUp = texts.slice(0, -1).filter((text, index) => statements[index]?.status === "done" && SETS_UP.test(text));
  return { ...script, sql: [...setUp, texts.at(-1)].join("\n") };
}
