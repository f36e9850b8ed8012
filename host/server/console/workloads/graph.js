/** @import { Run, TaskSpec } from "../api/types.js" */
import { links } from "../shell/links.js";
import { statusLook } from "../ui/badges.js";
import { h, svg } from "../ui/dom.js";
import { capitalized } from "../ui/format.js";
import { listOf } from "./describe.js";

const BOX = { width: 216, height: 58 };
const GAP = { x: 56, y: 18 };
const MARGIN = 20;

/** @typedef {{task: TaskSpec, x: number, y: number}} Placed */

/** @type {(tasks: TaskSpec[], newestFirst: Run[]) => HTMLElement} */
export function taskGraph(tasks, newestFirst) {
  const placed = place(tasks);
  const edges = placed.flatMap((to) =>
    placed.filter((from) => listOf(to.task.after).includes(from.task.name)).map((from) => edge(from, to)),
  );
  const width = Math.max(...placed.map(({ x }) => x)) + BOX.width + MARGIN;
  const height = Math.max(...placed.map(({ y }) => y)) + BOX.height + MARGIN;
  const boxes = placed.map((spot) => box(spot, newestFirst));
  return h(
    "div",
    { class: "graph" },
    svg("svg", { width, height, role: "group", "aria-label": "Task graph" }, edges, boxes),
  );
}

/**
 * A task's column is one past that of the furthest task that it waits for. The server has refused cycles.
 * @param {TaskSpec[]} tasks
 */
function place(tasks) {
  /** @type {Placed[]} */
  const placed = [];
  /** @param {string} name */
  const spotOf = (name) => placed.find(({ task }) => task.name === name);
  for (let column = 0; column < tasks.length; column++) {
    const ready = tasks.filter((task) => !spotOf(task.name) && listOf(task.after).every(spotOf));
    const x = MARGIN + column * (BOX.width + GAP.x);
    placed.push(...ready.map((task, row) => ({ task, x, y: MARGIN + row * (BOX.height + GAP.y) })));
  }
  return placed;
}

/** @type {(from: Placed, to: Placed) => SVGElement} */
function edge(from, to) {
  const [x1, y1, x2, y2] = [from.x + BOX.width, from.y + BOX.height / 2, to.x - 2, to.y + BOX.height / 2];
  const bend = GAP.x / 2;
  /** @type {(x: number, y: number, endX: number, endY: number) => string} */
  const curve = (x, y, endX, endY) => `C${x + bend} ${y} ${endX - bend} ${endY} ${endX} ${endY}`;
  // An edge that passes over a column keeps to the gap between its rows.
  const lane = from.y + BOX.height + GAP.y / 2;
  const route =
    x2 - x1 < BOX.width
      ? curve(x1, y1, x2, y2)
      : `${curve(x1, y1, x1 + GAP.x, lane)}H${x2 - GAP.x}${curve(x2 - GAP.x, lane, x2, y2)}`;
  return svg("path", { class: "edge", d: `M${x1} ${y1}${route}m-5-4 5 4-5 4` });
}

/** @type {(spot: Placed, newestFirst: Run[]) => SVGElement} */
function box({ task, x, y }, newestFirst) {
  /** @param {Run} run */
  const reportIn = (run) => run.tasks.find(({ name }) => name === task.name);
  const run = newestFirst.find((candidate) => !candidate.dry_run && reportIn(candidate));
  const status = (run && reportIn(run)?.status) ?? "no recent run";
  const attributes = {
    class: `task ${statusLook(status)[0]}`,
    href: run && links.run(run.id),
    transform: `translate(${x} ${y})`,
  };
  return svg(
    "a",
    attributes,
    svg("title", {}, `${task.name}: ${status}`),
    svg("rect", { ...BOX, rx: 8 }),
    svg("circle", { cx: 18, cy: 21, r: 4.5 }),
    svg("text", { x: 32, y: 25.5, class: "name" }, clipped(task.name, 21)),
    svg("text", { x: 32, y: 43 }, clipped(`${capitalized(status)} · ${task.component ?? "SQL"}`, 28)),
  );
}

/** @type {(text: string, most: number) => string} */
function clipped(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}
