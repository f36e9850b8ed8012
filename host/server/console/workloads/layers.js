// Lays a directed graph out in columns and rows, so that its edges lead to the right and pass through no node.

/**
 * @template Node
 * @typedef {{from: Node, to: Node}} Edge
 */

/**
 * @typedef {object} Cell A node's place, or the place where an edge crosses a column.
 * @property {number} column
 * @property {number} middle Its distance from the top, in the height of a node.
 * @property {number} height
 * @property {Cell[]} before Those in the column before that lead to it.
 * @property {Cell[]} after
 */

const CROSSING_HEIGHT = 0.3;

/** @type {<Node>(edges: Edge<Node>[], start: Node, end: Node) => boolean} */
export function reaches(edges, start, end) {
  const seen = new Set([start]);
  for (const node of seen) {
    for (const { from, to } of edges) if (from === node) seen.add(to);
  }
  return seen.has(end);
}

/**
 * Each edge's route runs from its start to its end. Only one that closes a cycle runs to the left.
 * @template Node
 * @param {Node[]} nodes
 * @param {Edge<Node>[]} edges
 * @returns {{cells: Map<Node, Cell>, routes: Cell[][]}}
 */
export function layOut(nodes, edges) {
  const cells = new Map(nodes.map((node) => [node, newCell(0, 1)]));
  /** @type {(Edge<Cell> & {isTurned: boolean})[]} */
  const forward = [];
  for (const edge of edges) {
    const from = /** @type {Cell} */ (cells.get(edge.from));
    const to = /** @type {Cell} */ (cells.get(edge.to));
    const isTurned = reaches(forward, to, from);
    forward.push(isTurned ? { from: to, to: from, isTurned } : { from, to, isTurned });
  }
  chooseColumns([...cells.values()], forward);
  const routes = forward.map((edge) => (edge.isTurned ? route(edge).reverse() : route(edge)));
  chooseRows([...new Set([...cells.values(), ...routes.flat()])]);
  return { cells, routes };
}

/** @type {(column: number, height: number) => Cell} */
const newCell = (column, height) => ({ column, height, middle: 0, before: [], after: [] });

/** @type {(cells: Cell[], edges: Edge<Cell>[]) => void} */
function chooseColumns(cells, edges) {
  const leadsRight = (/** @type {Edge<Cell>} */ { from, to }) => from.column < to.column;
  while (!edges.every(leadsRight)) {
    for (const { from, to } of edges) to.column = Math.max(to.column, from.column + 1);
  }
  // What nothing feeds stands just before the first that it feeds.
  for (const cell of cells.filter(({ column }) => column === 0)) {
    const fed = edges.filter(({ from }) => from === cell).map(({ to }) => to.column);
    if (fed.length > 0) cell.column = Math.min(...fed) - 1;
  }
}

/** @param {Edge<Cell>} edge */
function route({ from, to }) {
  const cells = [from];
  let last = from;
  while (last !== to) {
    const next = last.column + 1 === to.column ? to : newCell(last.column + 1, CROSSING_HEIGHT);
    last.after.push(next);
    next.before.push(last);
    cells.push(next);
    last = next;
  }
  return cells;
}

/**
 * Sweeps to the right, back, and to the right again. Each sweep moves cells level with their neighbours.
 * @param {Cell[]} cells
 */
function chooseRows(cells) {
  const count = Math.max(...cells.map(({ column }) => column)) + 1;
  const columns = Array.from({ length: count }, (_, index) => cells.filter(({ column }) => column === index));
  for (const column of columns) stack(column, ({ before }) => level(before) ?? Number.MAX_VALUE, true);
  for (const column of columns.toReversed()) stack(column, ({ after, middle }) => level(after) ?? middle, false);
  for (const column of columns) stack(column, ({ before, middle }) => level(before) ?? middle, false);
  const top = Math.min(...cells.map(({ middle, height }) => middle - height / 2));
  for (const cell of cells) cell.middle -= top;
}

/** @param {Cell[]} cells */
function level(cells) {
  return cells.length > 0 ? cells.reduce((sum, { middle }) => sum + middle, 0) / cells.length : null;
}

/** @type {(column: Cell[], wanted: (cell: Cell) => number, isTight: boolean) => void} */
function stack(column, wanted, isTight) {
  column.sort((one, other) => wanted(one) - wanted(other));
  let bottom = 0;
  for (const cell of column) {
    const highest = bottom + cell.height / 2;
    cell.middle = isTight ? highest : Math.max(highest, wanted(cell));
    bottom = cell.middle + cell.height / 2;
  }
}
