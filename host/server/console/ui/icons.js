import { svg } from "./dom.js";

const CIRCLE = "M2 8a6 6 0 1 0 12 0A6 6 0 1 0 2 8";

const PATHS = {
  workbench: "M2 3h12v10H2zM4.5 6.2 6.5 8l-2 1.8M8.5 10h3",
  workload: "M1.5 6h4v4h-4zM10.5 2h4v4h-4zM10.5 10h4v4h-4zM5.5 8H8M10.5 4H8v8h2.5",
  component: "M8 1.5 13.5 4.7v6.6L8 14.5 2.5 11.3V4.7zM2.5 4.7 8 8l5.5-3.3M8 8v6.5",
  table: "M2 3h12v10H2zM2 6.5h12M6.5 6.5V13",
  view: "M8 2.2 14 5.5 8 8.8 2 5.5zM2 8.2l6 3.3 6-3.3M2 10.9l6 3.3 6-3.3",
  catalog: "M3 4c0-2.7 10-2.7 10 0S3 6.7 3 4v8c0 2.7 10 2.7 10 0V4M3 8c0 2.7 10 2.7 10 0",
  namespace: "M2 3.5h4l1.5 2H14v7H2z",
  chevron: "m6 4 4 4-4 4",
  arrow: "M2.5 8h11M10 4.5 13.5 8 10 11.5",
  play: "M4.5 2.8v10.4L13 8z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  stop: "M4 4h8v8H4z",
  plus: "M8 3v10M3 8h10",
  edit: "m3 13 .5-3L11 2.5 13.5 5 6 12.5zM9.5 4 12 6.5",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
  refresh: "M13 6.5A5.2 5.2 0 1 0 13 10M13.3 2.5v4h-4",
  undo: "M5.5 3 2.5 6l3 3M2.5 6H10a3.5 3.5 0 0 1 0 7H7",
  upload: "M8 10.5v-8M5 5.5l3-3 3 3M2.5 10.5v3h11v-3",
  download: "M8 2.5v8M5 7.5l3 3 3-3M2.5 10.5v3h11v-3",
  flask: "M5.5 2h5M6.5 2v4.5L2.8 13.5h10.4L9.5 6.5V2M4.7 10h6.6",
  check: "m3 8.5 3.3 3.2L13 4.5",
  good: `${CIRCLE}m3.5.2 1.8 1.8 3.3-3.7`,
  bad: `${CIRCLE}m4-2 4 4m0-4-4 4`,
  blocked: `${CIRCLE}m3.5 0h5`,
  clock: `${CIRCLE}m6-3.2V8l2.2 1.4`,
  info: `${CIRCLE}m6-.5V11m0-5.8v.1`,
  warning: "M8 2.2 14.3 13.3H1.7zM8 6.5v3M8 11.3v.1",
  spinner: "M8 2a6 6 0 1 1-6 6",
  flag: "M3.5 14V2.5h9l-2 3 2 3h-9",
  theme: `${CIRCLE}m6-6v12M8 5l4.5-.8M8 8l5.9-.8M8 11l5.5-.8`,
  key: "M2 11a3 3 0 1 0 6 0 3 3 0 1 0-6 0M7.2 8.8 13.5 2.5M11.5 4.5l2 2",
  lock: "M3 7h10v6.5H3zM5.2 7V5a2.8 2.8 0 0 1 5.6 0v2",
  chart: "M2.5 2.5v11h11M6 11V8M9 11V4.5M12 11V6.5",
  options: "M2.5 5h11M2.5 11h11M6 3v4M10 9v4",
  copy: "M5.5 5.5h8v8h-8zM2.5 10.5v-8h8",
  leave: "M6.5 2.5h-4v11h4M6 8h8M11 5l3 3-3 3",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export const iconPath = (name) => PATHS[name];

/** @param {IconName} name */
export function icon(name) {
  const attributes = { class: `icon icon-${name}`, viewBox: "0 0 16 16", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: PATHS[name] }));
}
