/** @import { Child } from "./dom.js" */
import { hasStatus } from "../api/errors.js";
import { button } from "./buttons.js";
import { h } from "./dom.js";
import { failure, loading } from "./feedback.js";
import { morph } from "./morph.js";

const RETRY_MS = 5000;

/**
 * A view that loads its data, and keeps it fresh while the tab is visible.
 * @template T
 * @param {object} view
 * @param {AbortSignal} view.signal Ends the refreshing.
 * @param {() => Promise<T>} view.load
 * @param {(data: T, refresh: () => Promise<void>) => Child} view.render
 * @param {(data: T) => number | null} [view.every] The milliseconds until the next load, or null for no more.
 */
export function live({ signal, load, render, every = () => null }) {
  const element = h("div", { class: "stack" }, loading());
  /** @type {T | undefined} */
  let data;
  /** @type {unknown} */
  let problem;
  let turn = 0;
  let timer = 0;

  function redraw() {
    if (data === undefined && problem === undefined) return;
    const retry = button("Try again", { action: refresh, small: true });
    morph(element, [
      problem !== undefined && h("div", { "data-key": "problem" }, failure(problem, "This could not be loaded", retry)),
      data !== undefined && h("div", { "data-key": "content", class: "stack" }, render(data, refresh)),
    ]);
  }

  async function refresh() {
    const mine = ++turn;
    clearTimeout(timer);
    const [outcome] = await Promise.allSettled([load()]);
    if (signal.aborted || mine !== turn) return;
    problem = outcome.status === "rejected" ? outcome.reason : undefined;
    if (outcome.status === "fulfilled") data = outcome.value;
    else if (hasStatus(problem, 404)) data = undefined;
    redraw();
    const pause = data === undefined ? null : every(data);
    if (pause !== null) timer = setTimeout(refreshIfVisible, problem === undefined ? pause : RETRY_MS);
  }

  function refreshIfVisible() {
    if (document.hidden) document.addEventListener("visibilitychange", refresh, { once: true, signal });
    else void refresh();
  }

  signal.addEventListener("abort", () => clearTimeout(timer));
  void refresh();
  return { element, refresh, redraw };
}
