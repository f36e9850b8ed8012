/** @import { DailyUsage, Measure } from "../api/types.js" */
import { bytes, compact, count, milliseconds } from "../ui/format.js";
import { facts, listing } from "../ui/layout.js";
import { plot, plots } from "../ui/plot.js";

const DAY_MS = 86_400_000;
const BYTE_STEPS = Array.from({ length: 54 }, (_, power) => 2 ** power);

/** @type {{title: string, amount: (day: DailyUsage) => number, format: (amount: number) => string}[]} */
const SUMS = [
  { title: "Runs", amount: (day) => day.runs_succeeded + day.runs_failed + day.runs_cancelled, format: count },
  { title: "Queries", amount: (day) => day.queries, format: count },
  { title: "Rows read", amount: (day) => day.rows_read, format: count },
  { title: "Rows written", amount: (day) => day.rows_written, format: count },
  { title: "Compute", amount: (day) => day.compute_ms, format: milliseconds },
  { title: "Sandbox", amount: (day) => day.sandbox_ms, format: milliseconds },
];

/**
 * The dates up to today, oldest first.
 * @param {number} length
 */
export function lastDays(length) {
  const now = Date.now();
  return Array.from({ length }, (_, index) => new Date(now - (length - 1 - index) * DAY_MS).toISOString().slice(0, 10));
}

/** @param {DailyUsage[]} used */
export function totals(used) {
  return facts(
    SUMS.map(({ title, amount, format }) => [title, format(used.reduce((sum, day) => sum + amount(day), 0))]),
    "tiles",
  );
}

/** @type {(days: string[], used: DailyUsage[]) => HTMLElement} */
export function dailyCharts(days, used) {
  /** @param {Measure} measure */
  const valuesOf = (measure) => days.map((date) => used.find(({ day }) => day === date)?.[measure] ?? null);
  return plots(
    plot({
      title: "Rows written each day",
      shape: "bars",
      points: days,
      series: [{ label: "rows", colour: "inserted", values: valuesOf("rows_written") }],
      format: count,
      formatTick: compact,
    }),
    plot({
      title: "Most stored each day",
      shape: "line",
      points: days,
      series: [{ label: "stored", colour: "accent", values: valuesOf("stored_bytes") }],
      format: bytes,
      steps: BYTE_STEPS,
    }),
  );
}

/** @param {DailyUsage[]} oldestFirst */
export function dailyTable(oldestFirst) {
  return listing(oldestFirst.toReversed(), ({ day }) => day, [
    { title: "Day", cell: ({ day }) => day },
    ...SUMS.map(({ title, amount, format }) => ({
      title,
      right: true,
      cell: (/** @type {DailyUsage} */ day) => format(amount(day)),
    })),
    { title: "Bytes read", right: true, cell: (day) => bytes(day.bytes_read) },
    { title: "Bytes written", right: true, cell: (day) => bytes(day.bytes_written) },
    { title: "Most stored", right: true, cell: (day) => bytes(day.stored_bytes) },
  ]);
}
