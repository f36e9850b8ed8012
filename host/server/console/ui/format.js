import { h } from "./dom.js";

const WHOLE = new Intl.NumberFormat("en");
const SHORT = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const COMPACT = new Intl.NumberFormat("en", { notation: "compact" });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

/** @param {number | bigint} number */
export const count = (number) => WHOLE.format(number);

/** @param {number} number */
export const compact = (number) => COMPACT.format(number);

/** @type {(number: number, noun: string) => string} */
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string} text */
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {number} size */
export function bytes(size) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), units.length - 1);
  return `${SHORT.format(size / 1024 ** power)} ${units[power]}`;
}

/** @param {number} total */
export function seconds(total) {
  if (total < 60) return `${SHORT.format(total)} s`;
  if (total < 3600) return `${SHORT.format(total / 60)} min`;
  return total < 86400 ? `${SHORT.format(total / 3600)} h` : `${SHORT.format(total / 86400)} d`;
}

/** @param {number} total */
export const milliseconds = (total) => (total < 1000 ? `${Math.round(total)} ms` : seconds(total / 1000));

/** @param {string} time */
export const moment = (time) => MOMENT.format(new Date(time));

/** @param {string} time */
export const clock = (time) => CLOCK.format(new Date(time));

/**
 * How far a time is from now, with the time itself on hover.
 * @param {string} time
 */
export function relative(time) {
  const past = (Date.now() - Date.parse(time)) / 1000;
  const size = Math.abs(past);
  const unit = [86400, 3600, 60].find((length) => size >= length) ?? 1;
  const span = seconds(Math.floor(size / unit) * unit);
  const text = past <= -1 ? `in ${span}` : past < 60 ? "just now" : `${span} ago`;
  return h("time", { datetime: time, title: moment(time) }, text);
}

/**
 * Run ids begin with their time, so their ends tell them apart.
 * @param {string} id
 */
export const shortRunId = (id) => id.slice(-8);

/** @param {string} digest */
export const shortDigest = (digest) => h("code", { title: digest }, digest.replace("sha256:", "").slice(0, 12));

export const nothing = () => h("span", { class: "faint" }, "—");
