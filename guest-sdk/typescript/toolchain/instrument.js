/** Wraps some of a bundle's functions, so that a failure without a stack still names a line. */

import { parse } from "acorn";
import { full } from "acorn-walk";
import MagicString from "magic-string";

import { isFunction, recursiveFunctions } from "./recursion.js";

/**
 * Recursive functions count their depth, for src/component/depth.ts. The author's own note what is thrown through them,
 * for src/component/trail.ts.
 * @param {string} code
 * @param {(position: import("acorn").Position) => { source: string | null, line: number | null }} originOf
 */
export function instrument(code, originOf) {
  const program = parse(code, { ecmaVersion: "latest", sourceType: "module", locations: true, preserveParens: true });
  const recursive = recursiveFunctions(program);
  const edited = new MagicString(code);
  // Inner functions come first, so their text goes inside that of an outer one that ends with them.
  full(program, (node) => {
    if (!isFunction(node) || !node.loc || declaresFunctions(node)) return;
    const { source, line } = originOf(node.loc.start);
    if (source === null || source.startsWith(".serac-sdk/")) return;
    const countsDepth = recursive.has(node) && !node.generator && !node.async;
    const isAuthors = !source.includes("node_modules/");
    if (!countsDepth && !isAuthors) return;

    let before = "try {";
    let after = "}";
    if (isAuthors) after += ` catch ($e) { $seracThrown($e, ${JSON.stringify(`${source}:${line}`)}); throw $e; }`;
    if (countsDepth) {
      before = `if (++$seracDepth.now >= $seracDepth.mark) $seracDepth.report(); ${before}`;
      after += " finally { $seracDepth.now--; }";
    }
    const { type, start, end } = node.body;
    if (type === "BlockStatement") edited.appendLeft(start + 1, before).appendLeft(end - 1, after);
    else edited.appendLeft(start, `{ ${before} return (`).appendLeft(end, `); ${after} }`);
  });
  return { code: edited.toString(), map: edited.generateMap({ hires: "boundary", source: "bundle" }).toString() };
}

/**
 * Within a `try`, a declaration would have another scope, and could clash with a `var`.
 * @param {import("acorn").Function} node
 */
function declaresFunctions({ body }) {
  return body.type === "BlockStatement" && body.body.some((statement) => statement.type === "FunctionDeclaration");
}
