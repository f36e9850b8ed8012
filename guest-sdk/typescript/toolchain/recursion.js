/** Has recursive functions count their depth, for src/component/depth.ts. Others are left alone, and lose no speed. */

import { parse } from "acorn";
import { fullAncestor } from "acorn-walk";
import MagicString from "magic-string";

/** @import { AnyNode, Function as FunctionNode } from "acorn" */

const ENTER = "if (++$seracDepth.now >= $seracDepth.mark) $seracDepth.report(); try {";
const LEAVE = "} finally { $seracDepth.now--; }";

/**
 * @param {string} code
 * @param {(line: number, column: number) => boolean} isCounted Whether a function that begins there may be changed.
 */
export function countDepth(code, isCounted) {
  const { functions, mentions } = survey(code);
  const recursive = new Set([...mentions.keys()].filter((name) => reachesItself(name, mentions)));
  const edited = new MagicString(code);
  for (const [node, name] of functions) {
    const { body, loc } = node;
    const isPlain = !node.generator && !node.async && !declaresFunctions(node);
    if (!recursive.has(name) || !isPlain || !loc || !isCounted(loc.start.line, loc.start.column)) continue;
    if (body.type === "BlockStatement") {
      edited.appendLeft(body.start + 1, ENTER).appendLeft(body.end - 1, LEAVE);
    } else {
      edited.appendLeft(body.start, `{ ${ENTER} return (`).appendLeft(body.end, `); ${LEAVE} }`);
    }
  }
  return { code: edited.toString(), map: edited.generateMap({ hires: "boundary", source: "bundle" }).toString() };
}

/**
 * Finds the named functions, and the names that each mentions. Methods of one name count as one function.
 * @param {string} code
 */
function survey(code) {
  /** @type {Map<FunctionNode, string>} */
  const functions = new Map();
  /** @type {Map<string, Set<string>>} */
  const mentions = new Map();
  const program = parse(code, { ecmaVersion: "latest", sourceType: "module", locations: true, preserveParens: true });
  fullAncestor(program, (node, _, ancestors) => {
    const used =
      node.type === "CallExpression" || node.type === "NewExpression" ? [node.callee, ...node.arguments] : [];
    const names = used.flatMap((part) => nameOf(part) ?? []);
    if (names.length === 0) return;
    // A callback's calls count as those of the named function around it.
    for (let depth = ancestors.length - 1; depth > 0; depth--) {
      const ancestor = /** @type {AnyNode} */ (ancestors[depth]);
      if (!isFunction(ancestor)) continue;
      const owner = ancestor.id?.name ?? nameGivenBy(/** @type {AnyNode} */ (ancestors[depth - 1]));
      if (owner === undefined) continue;
      functions.set(ancestor, owner);
      const mentioned = mentions.get(owner) ?? new Set();
      mentions.set(owner, mentioned);
      for (const name of names) mentioned.add(name);
      break;
    }
  });
  return { functions, mentions };
}

/**
 * @param {AnyNode} node
 * @returns {node is AnyNode & FunctionNode}
 */
function isFunction(node) {
  return ["FunctionDeclaration", "FunctionExpression", "ArrowFunctionExpression"].includes(node.type);
}

/**
 * @param {AnyNode} node
 * @returns {string | undefined}
 */
function nameOf(node) {
  if (node.type === "MemberExpression") return node.computed ? undefined : nameOf(node.property);
  return node.type === "Identifier" || node.type === "PrivateIdentifier" ? node.name : undefined;
}

/** @param {AnyNode} parent */
function nameGivenBy(parent) {
  if (parent.type === "VariableDeclarator") return nameOf(parent.id);
  if (parent.type === "AssignmentExpression") return nameOf(parent.left);
  return "key" in parent ? nameOf(parent.key) : undefined;
}

/**
 * Within a `try`, a declaration would have another scope, and could clash with a `var`.
 * @param {FunctionNode} node
 */
function declaresFunctions({ body }) {
  return body.type === "BlockStatement" && body.body.some((statement) => statement.type === "FunctionDeclaration");
}

/**
 * @param {string} start
 * @param {Map<string, Set<string>>} mentions
 */
function reachesItself(start, mentions) {
  const reached = new Set(mentions.get(start));
  // A Set's loop also visits what is added meanwhile.
  for (const name of reached) {
    if (name === start) return true;
    for (const next of mentions.get(name) ?? []) reached.add(next);
  }
  return false;
}
