/** @import { IconName } from "./icons.js" */
import { h } from "./dom.js";
import { capitalized } from "./format.js";
import { icon } from "./icons.js";

/** @typedef {"good" | "bad" | "warning" | "info" | "neutral"} BadgeTone */

/** @type {Record<string, [BadgeTone, IconName]>} */
const STATUSES = {
  queued: ["neutral", "clock"],
  running: ["info", "spinner"],
  succeeded: ["good", "good"],
  failed: ["bad", "bad"],
  cancelled: ["warning", "blocked"],
};

/** @type {Record<string, BadgeTone>} */
const WRITE_STATES = { published: "good", unknown: "warning" };

/** @type {(tone: BadgeTone, text: string, picture?: IconName) => HTMLElement} */
export function badge(tone, text, picture) {
  return h("span", { class: `badge ${tone}` }, picture && icon(picture), text);
}

/** @type {(status: string) => [BadgeTone, IconName]} */
export function statusLook(status) {
  return STATUSES[status] ?? ["neutral", "blocked"];
}

/** @param {string} status Of a run or a task. */
export function statusBadge(status) {
  const [tone, picture] = statusLook(status);
  return badge(tone, capitalized(status), picture);
}

/** @param {string} state */
export function writeStateBadge(state) {
  return badge(WRITE_STATES[state] ?? "neutral", capitalized(state.replace("-", " ")));
}
