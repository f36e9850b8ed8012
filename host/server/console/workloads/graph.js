/**
 * @import { Run, TaskSpec, TaskStanding } from "../api/types.js"
 * @import { IconName } from "../ui/icons.js"
 * @import { FlowEdge, FlowNode, TableNode, TaskNode } from "./flow.js"
 * @import { Cell } from "./layers.js"
 */
import { DEFAULT_CATALOG, sqlName } from "../catalog/names.js";
import { links } from "../shell/links.js";
import { statusLook } from "../ui/badges.js";
import { h, svg } from "../ui/dom.js";
import { capitalized } from "../ui/format.js";
import { iconPath } from "../ui/icons.js";
import { standingText } from "./describe.js";
import { Flow } from "./flow.js";
import { layOut } from "./layers.js";
import { SOURCE_KINDS, unreadText } from "./source-kinds.js";
import { refreshesView } from "./views.js";

const BOX_HEIGHT = 50;
const ROW_HEIGHT = 66;
const GAP = 32;
const MARGIN = 20;
const TEXT_START = 32;
const TEXT_END = 12;
/** A wide graph shrinks to fit, but to no less than this. Then it scrolls. */
const LEAST_SCALE = 0.72;
/** These are the sizes and weights in figures.css. */
const FONTS = { name: "600 13px", detail: "11.5px" };
const VERBS = { follows: "feeds", reads: "is read whole by", writes: "writes", after: "runs before" };
const LEGEND = { behind: "Has unread commits", reads: "Read whole in each run", after: "Only runs before" };

/**
 * @typedef {{name: string, detail: string, title: string, style: string, href?: string, icon?: IconName}} Look
 * @typedef {{left: number, right: number}} Column
 */

/** @type {(tasks: TaskSpec[], standings: TaskStanding[], newestFirst: Run[]) => HTMLElement} */
export function taskGraph(tasks, standings, newestFirst) {
  const { nodes, edges } = new Flow(tasks, standings);
  const { cells, routes } = layOut(nodes, edges);
  const boxes = [...cells].map(([node, cell]) => ({ cell, look: lookOf(node, newestFirst) }));
  const columns = measureColumns(boxes);
  /** @param {Cell} cell */
  const columnOf = (cell) => /** @type {Column} */ (columns[cell.column]);
  const width = (columns.at(-1)?.right ?? 0) + MARGIN;
  const height = Math.max(...[...cells.values(), ...routes.flat()].map(middleOf)) + BOX_HEIGHT / 2 + MARGIN;
  const size = { width: width * LEAST_SCALE, height, viewBox: `0 0 ${width} ${height}` };
  const drawing = svg(
    "svg",
    { ...size, preserveAspectRatio: "xMinYMid", role: "group", "aria-label": "Task graph" },
    edges.map((edge, index) => arrow(edge, routes[index] ?? [], columnOf)),
    boxes.map(({ cell, look }) => box(look, columnOf(cell), middleOf(cell))),
  );
  return h("div", { class: "graph" }, h("div", { class: "scroll", tabindex: 0 }, drawing), legend(edges));
}

/** @param {Cell} cell */
const middleOf = ({ middle }) => MARGIN + middle * ROW_HEIGHT - (ROW_HEIGHT - BOX_HEIGHT) / 2;

/** @type {(node: FlowNode, newestFirst: Run[]) => Look} */
function lookOf(node, newestFirst) {
  if (node.kind === "task") return taskLook(node, newestFirst);
  if (node.kind === "table") return tableLook(node);
  const detail = SOURCE_KINDS[node.source].title;
  // A path's end tells most.
  const name = [...clipped([...node.name].reverse().join(""), 20)].reverse().join("");
  const icon = node.source === "files" ? "namespace" : "catalog";
  return { name, detail, title: `${detail} ${node.name}`, style: "data", icon };
}

/** @type {(node: TaskNode, newestFirst: Run[]) => Look} */
function taskLook({ task }, newestFirst) {
  /** @param {Run} run */
  const reportIn = (run) => run.tasks.find(({ name }) => name === task.name);
  const run = newestFirst.find((candidate) => !candidate.dry_run && reportIn(candidate));
  const status = (run && reportIn(run)?.status) ?? "no recent run";
  const logic = task.component ?? (refreshesView(task) ? "Refresh" : "SQL");
  return {
    name: clipped(task.name, 24),
    detail: clipped(`${capitalized(status)} · ${logic}`, 30),
    title: `${task.name}: ${status}`,
    style: `task ${statusLook(status)[0]}`,
    href: run && links.run(run.id),
  };
}

/** @type {(node: TableNode) => Look} */
function tableLook({ table, isView }) {
  const place = table.catalog === DEFAULT_CATALOG ? table.namespace : `${table.catalog}.${table.namespace}`;
  return {
    name: clipped(table.name, 24),
    detail: clipped(place, 22) + (isView ? " · View" : ""),
    title: isView ? `Materialized view ${sqlName(table)}` : sqlName(table),
    style: isView ? "data view" : "data",
    href: links.table(table),
    icon: isView ? "view" : "table",
  };
}

/**
 * Each column is as wide as its longest text.
 * @param {{cell: Cell, look: Look}[]} boxes
 */
function measureColumns(boxes) {
  const ruler = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(1, 1).getContext("2d"));
  const { fontFamily } = getComputedStyle(document.body);
  /** @type {number[]} */
  const widths = [];
  for (const { cell, look } of boxes) {
    for (const line of /** @type {const} */ (["name", "detail"])) {
      ruler.font = `${FONTS[line]} ${fontFamily}`;
      widths[cell.column] = Math.max(widths[cell.column] ?? 0, ruler.measureText(look[line]).width);
    }
  }
  /** @type {Column[]} */
  const columns = [];
  let left = MARGIN;
  for (const width of widths) {
    const right = left + TEXT_START + Math.ceil(width ?? 0) + TEXT_END;
    columns.push({ left, right });
    left = right + GAP;
  }
  return columns;
}

/** @type {(look: Look, column: Column, middle: number) => SVGElement} */
function box({ name, detail, title, style, href, icon }, { left, right }, middle) {
  return svg(
    "a",
    { class: style, href, transform: `translate(${left} ${middle - BOX_HEIGHT / 2})` },
    svg("title", {}, title),
    svg("rect", { width: right - left, height: BOX_HEIGHT, rx: icon ? 3 : 12 }),
    icon
      ? svg("path", { class: "icon", d: iconPath(icon), transform: "translate(10 10)" })
      : svg("circle", { cx: 18, cy: 18, r: 4.5 }),
    svg("text", { x: TEXT_START, y: 22.5, class: "name" }, name),
    svg("text", { x: TEXT_START, y: 38.5 }, detail),
  );
}

/** @type {(edge: FlowEdge) => string} */
const styleOf = ({ kind, progress }) => (progress && progress.pending_snapshots > 0 ? "behind" : kind);

/** @type {(edge: FlowEdge, route: Cell[], columnOf: (cell: Cell) => Column) => SVGElement} */
function arrow(edge, route, columnOf) {
  const direction = Math.sign((route[1]?.column ?? 0) - (route[0]?.column ?? 0));
  const bend = (direction * GAP) / 2;
  let line = "";
  let head = "";
  let last = { x: 0, y: 0 };
  for (const [index, cell] of route.entries()) {
    const { left, right } = columnOf(cell);
    const entry = (direction > 0 ? left : right) - 2 * direction;
    const exit = direction > 0 ? right : left;
    const y = middleOf(cell);
    if (index === 0) line = `M${exit} ${y}`;
    else line += `C${last.x + bend} ${last.y} ${entry - bend} ${y} ${entry} ${y}`;
    if (index > 0 && index < route.length - 1) line += `H${exit}`;
    head = `M${entry} ${y}m${-5 * direction} -4l${5 * direction} 4 ${-5 * direction} 4`;
    last = { x: exit, y };
  }
  const { from, to, kind, progress } = edge;
  const style = styleOf(edge);
  const unread = progress && style === "behind" ? `: ${unreadText(progress)} unread, ${standingText(progress)}` : "";
  return svg(
    "g",
    { class: `edge ${style}` },
    svg("title", {}, `${from.name} ${VERBS[kind]} ${to.name}${unread}`),
    svg("path", { class: "line", d: line }),
    svg("path", { d: head }),
  );
}

/**
 * It explains the kinds of line that are drawn, but for the plain one.
 * @param {FlowEdge[]} edges
 */
function legend(edges) {
  const drawn = Object.entries(LEGEND).filter(([style]) => edges.some((edge) => styleOf(edge) === style));
  const items = drawn.map(([style, words]) => {
    const sample = svg("path", { class: "line", d: "M1 4h24" });
    return h(
      "li",
      {},
      svg("svg", { width: 26, height: 8, class: `edge ${style}`, "aria-hidden": "true" }, sample),
      words,
    );
  });
  return items.length > 0 && h("ul", { class: "graph-key", "aria-label": "Kinds of line" }, items);
}

/** @type {(text: string, most: number) => string} */
function clipped(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}
