// The server's messages name the keys of a workload file. Here they name the console's fields and buttons.

import { messageOf } from "../api/errors.js";
import { isObject } from "../api/json.js";

/** @type {Record<string, string>} */
const LABELS = {
  schedule: "Cron line",
  timezone: "Time zone",
  retry_delay: "Retry delay",
  timeout: "Timeout",
  expire_after: "Expire after",
  keep_snapshots: "Snapshots to keep",
  "maintenance.every": "Every",
  notify: "Call a webhook when a run fails",
  "notify.url": "Webhook address",
  "notify.lag": "Also at a lag of",
  after: "Runs after",
  sql: "Statement",
  component: "Component",
  target: "Target table",
  on: "Key columns",
  order_by: "Order within a key",
  config: "Config",
  source: "Source query",
  limits: "Limits",
  keep_events: "Remember events for",
  create: "Create the target if it is missing",
  columns: "Columns",
  partitioned_by: "Partitioned by",
  properties: "Table properties",
  new_columns: "New source columns",
  expect: "Expectations",
  on_error: "Rows that cause errors",
  rejects: "Rejects table",
  max_rejects: "Most rejects",
  track: "Track progress for a source table",
  latest: "Latest row for each",
  "latest.by": "Latest by",
  by: "Latest by",
  trust_file_order: "Break ties by the rows' places in their files",
  start: "First run reads",
  reads: "Reads",
  branch: "Branch",
  skip_deletes: "Pass over commits that only delete",
  skip_rewrites: "Pass over overwrites too",
  keep_in: "Keep rows in",
  text_columns: "Columns read as text",
  max_snapshots: "Most commits",
  max_bytes: "Most MiB",
  deadline: "Deadline",
  force: "Go ahead all the same",
};

/** @type {[string | RegExp, string][]} */
const PHRASES = [
  [/a run with `full_refresh`/g, "“Full refresh”"],
  [/a reset to `recorded`/g, "“Reset”, to the last recorded progress"],
  ["a reset to `after_snapshot=ID`, or to `now`", "“Reset”, to after a snapshot or to now"],
  [/a reset of the task/g, "the task's “Reset”"],
  ['on_error = "reject" needs', "to reject the rows that cause errors, fill in"],
  ['only for reads = "appends"', "only for a task that reads appended rows"],
  ['only reads = "appends" can', "only a task that reads appended rows can"],
  ['what start = "now" means', "what “from now on” means"],
  ['set reads = "changes"', "set “Reads” to “The change feed”"],
  ["In `track`, set", "Set"],
  [/ (in|of the task's) `track`/g, ""],
  ["set `id` to the old name", "set “Former name”"],
  [': "all" or "now"', ""],
  ['to "add" or "ignore"', "to add or to ignore them"],
  [/, as in latest = \{.*\}/g, ""],
  ['`schedule` is "on-change"', "“Starts” is “On source change”"],
  ["try the last commits with `last`", "try the last commits, under “Start with options”"],
  [". `serac deploy` uploads a file", ". Upload a file under Components"],
  ["set it in `vars`", "set it under vars, with “Edit as JSON”"],
];

/** After one of these, a word in backticks is a name that the user chose. */
const BEFORE_A_NAME =
  /\b(task|column|table|view|namespace|catalog|component|function|secret|field|member|workload|expectation|key|named|names|mean|is|from|into|in the) $/;
const TOKEN = /`([\w.]+)(?: = (true|"\w+"))?`|\b([a-z_]+) = (true|"\w+")|\b(skip_rewrites)\b|"[^"]*"|`[^`]*`/g;

/** @type {(key: string) => string | undefined} */
function labelOf(key) {
  const own = key.replace(/^(track|maintenance)\.(?!every)/, "");
  if (Object.hasOwn(LABELS, own)) return LABELS[own];
  const [section = "", inner] = own.split(".");
  return inner && ["limits", "config", "expect"].includes(section) ? `${LABELS[section]}: ${inner}` : undefined;
}

/** The line of SQL, with its number, that follows some messages. */
export const EXCERPT = /^ +\d+ \| /m;

/** @param {string} message */
export function inFormWords(message) {
  const end = EXCERPT.exec(message)?.index ?? message.length;
  const excerpt = message.slice(end);
  const wordsInSql = new Set(excerpt.match(/[\w.]+/g));
  const prose = PHRASES.reduce((text, [phrase, words]) => text.replace(phrase, words), message.slice(0, end));
  const worded = prose.replace(TOKEN, (written, quotedKey, quotedValue, key, value, bareKey, at) => {
    const label = labelOf(quotedKey ?? key ?? bareKey ?? "");
    const isUsersName = quotedKey && (wordsInSql.has(quotedKey) || BEFORE_A_NAME.test(prose.slice(0, at)));
    if (label === undefined || isUsersName) return written;
    const setting = (quotedValue ?? value ?? "true").replaceAll('"', "");
    return setting === "true" ? `“${label}”` : `“${label}” to “${setting}”`;
  });
  return worded + excerpt;
}

/** @param {unknown} error */
export function reworded(error) {
  return { kind: isObject(error) ? error.kind : undefined, message: inFormWords(messageOf(error)) };
}
