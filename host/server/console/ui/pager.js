import { button } from "./buttons.js";

/** Walks a list that comes newest first, a page at a time. */
export class Pager {
  /** @type {string[]} */
  #cursors = [];

  /** The cursor of the present page, which the first page lacks. */
  get after() {
    return this.#cursors.at(-1);
  }

  /** @type {(next: string | null, reload: () => Promise<void>) => HTMLElement[] | null} */
  buttons(next, reload) {
    if (next === null && this.after === undefined) return null;
    const cursors = this.#cursors;
    /** @param {string[]} wanted */
    const turnTo = (wanted) => () => {
      this.#cursors = wanted;
      return reload();
    };
    return [
      button("Newer", {
        small: true,
        action: turnTo(cursors.slice(0, -1)),
        unavailable: cursors.length === 0 && "These are the newest",
      }),
      button("Older", {
        small: true,
        action: turnTo([...cursors, next ?? ""]),
        unavailable: next === null && "These are the oldest",
      }),
    ];
  }
}
