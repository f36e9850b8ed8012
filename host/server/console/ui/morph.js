/** @import { Child } from "./dom.js" */
import { nodes } from "./dom.js";

/**
 * Makes an element's children like new ones by changing only what differs, so that a page which refreshes itself keeps
 * its focus, selection and scroll positions.
 *
 * `data-key` tells elements apart as others come and go. One that also has `data-island` looks after its own content.
 * @type {(parent: Element, children: Child) => void}
 */
export function morph(parent, children) {
  const wanted = nodes(children);
  const keyed = new Map([...parent.children].map((child) => [keyOf(child), child]));
  wanted.forEach((node, index) => {
    const present = parent.childNodes[index] ?? null;
    const match = keyOf(node) === null ? present : keyed.get(keyOf(node));
    if (!match || match.nodeName !== node.nodeName || keyOf(match) !== keyOf(node)) {
      parent.insertBefore(node, present);
      return;
    }
    if (match !== present) parent.insertBefore(match, present);
    update(match, node);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/** These follow what the user does, not the data. */
const USERS_ATTRIBUTES = new Set(["open", "aria-busy"]);

/** @param {Node} node */
function keyOf(node) {
  return node instanceof Element ? node.getAttribute("data-key") : null;
}

/** @type {(present: Node, wanted: Node) => void} */
function update(present, wanted) {
  if (!(present instanceof Element && wanted instanceof Element)) {
    if (present.nodeValue !== wanted.nodeValue) present.nodeValue = wanted.nodeValue;
    return;
  }
  if (present.hasAttribute("data-island")) return;
  for (const name of new Set([...present.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (USERS_ATTRIBUTES.has(name) || value === present.getAttribute(name)) continue;
    if (value === null) present.removeAttribute(name);
    else present.setAttribute(name, value);
  }
  if (present instanceof HTMLElement && wanted instanceof HTMLElement) present.onclick = wanted.onclick;
  morph(present, [...wanted.childNodes]);
}
