import { fullAncestor } from "acorn-walk";

/** @import { AnyNode, Function as FunctionNode, Program } from "acorn" */

/**
 * The functions that may call themselves, directly or not, to judge by names.
 * @param {Program} program
 */
export function recursiveFunctions(program) {
  const { functions, mentions } = survey(program);
  const names = new Set([...mentions.keys()].filter((name) => reachesItself(name, mentions)));
  return new Set([...functions].filter(([, name]) => names.has(name)).map(([node]) => node));
}

/**
 * Finds the named functions, and the names that each mentions. Methods of one name count as one function.
 * @param {Program} program
 */
function survey(program) {
  /** @type {Map<FunctionNode, string>} */
  const functions = new Map();
  /** @type {Map<string, Set<string>>} */
  const mentions = new Map();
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
export function isFunction(node) {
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
