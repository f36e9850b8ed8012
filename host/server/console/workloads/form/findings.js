// What the server says of a spec, with the way to the field that it means.

/**
 * @import { Validation } from "../../api/types.js"
 * @import { Child } from "../../ui/dom.js"
 */
import { button } from "../../ui/buttons.js";
import { h } from "../../ui/dom.js";
import { callout, failure, message } from "../../ui/feedback.js";
import { EXCERPT, inFormWords, reworded } from "../wording.js";

/** @param {Validation} validation */
export const hasProgress = ({ tasks }) => tasks.some(({ progress }) => progress !== null);

/** @type {(form: HTMLElement, validation: Validation) => Child} */
export function findings(form, { valid, tasks }) {
  return [
    valid && callout("good", h("strong", {}, "The workload is valid"), "Each task was planned against its tables."),
    tasks.map(({ name, error, notices }) => [
      error && problem(form, error, `Task ${name}`, name),
      notices.map((notice) => callout("warning", h("strong", {}, `Task ${name}`), message(inFormWords(notice)))),
    ]),
  ];
}

/** @type {(form: HTMLElement, error: unknown, title: string, task?: string) => HTMLElement} */
export function problem(form, error, title, task) {
  const worded = reworded(error);
  const owner = task ?? /\btask `([^`]+)`/.exec(worded.message)?.[1];
  const called = /\bfunction `([^`]+)`: /.exec(worded.message)?.[1];
  const card = marked(form, "data-function", called) ?? marked(form, "data-task", owner);
  const named = [...worded.message.matchAll(/“([^”:]+)/g)].map(([, label]) => label);
  const labels = [...(card ?? form).querySelectorAll("label, legend")];
  const wanted = EXCERPT.test(worded.message) ? [...named, "Statement"] : named;
  const label = wanted.flatMap((text) => labels.find(({ textContent }) => textContent === text) ?? [])[0];
  return failure(
    worded,
    title,
    label && button(`Go to ${label.textContent}`, { small: true, action: () => reveal(label) }),
  );
}

/** @type {(form: HTMLElement, attribute: string, name?: string) => Element | undefined} */
function marked(form, attribute, name) {
  return [...form.querySelectorAll(`[${attribute}]`)].find((each) => each.getAttribute(attribute) === name);
}

/** @param {Element} label */
function reveal(label) {
  const control = label.parentElement?.querySelector("input, select, .editor, button");
  label.scrollIntoView({ block: "center" });
  if (control instanceof HTMLElement) control.focus();
}
