// What the server says of a spec, with the way to the field that it means.

/**
 * @import { SourceProgress, Validation } from "../../api/types.js"
 * @import { Child } from "../../ui/dom.js"
 */
import { button } from "../../ui/buttons.js";
import { h } from "../../ui/dom.js";
import { callout, failure, message } from "../../ui/feedback.js";
import { positionText, unreadText, wordsFor } from "../source-kinds.js";
import { inFormWords, reworded } from "../wording.js";

/** @param {Validation} validation */
export const hasProgress = ({ tasks }) => tasks.some(({ progress }) => progress !== null);

/** @type {(form: HTMLElement, validation: Validation, isNew: boolean) => Child} */
export function findings(form, { valid, tasks }, isNew) {
  return [
    valid && callout("good", h("strong", {}, "The workload is valid"), "Each task was planned against its tables."),
    tasks.map(({ name, error, notices, progress }) => [
      error && problem(form, error, `Task ${name}`, name),
      isNew && progress && earlierProgress(name, progress),
      notices.map((notice) => callout("warning", h("strong", {}, `Task ${name}`), message(inFormWords(notice)))),
    ]),
  ];
}

/** @type {(form: HTMLElement, error: unknown, title: string, task?: string) => HTMLElement} */
export function problem(form, error, title, task) {
  const worded = reworded(error);
  const owner = task ?? /\btask `([^`]+)`/.exec(worded.message)?.[1];
  const card = [...form.querySelectorAll("[data-task]")].find((each) => each.getAttribute("data-task") === owner);
  const named = [...worded.message.matchAll(/“([^”:]+)/g)].map(([, label]) => label);
  const isInSql = /^ +\d+ \| /m.test(worded.message);
  const labels = [...(card ?? form).querySelectorAll("label, legend")];
  const wanted = isInSql ? ["Statement"] : named;
  const label = wanted.flatMap((text) => labels.find(({ textContent }) => textContent === text) ?? [])[0];
  return failure(
    worded,
    title,
    label && button(`Go to ${label.textContent}`, { small: true, action: () => reveal(label) }),
  );
}

/** @param {Element} label */
function reveal(label) {
  const control =
    label instanceof HTMLLabelElement ? label.control : label.parentElement?.querySelector("input, button");
  label.scrollIntoView({ block: "center" });
  if (control instanceof HTMLElement) control.focus();
}

/** @type {(task: string, progress: SourceProgress) => HTMLElement} */
function earlierProgress(task, progress) {
  const position =
    progress.from_snapshot && ` after ${wordsFor(progress).mark} ${positionText(progress, progress.from_snapshot)}`;
  return callout(
    "warning",
    h("strong", {}, `Task ${task} already has progress`),
    `Its target remembers an earlier workload of this name. The task will go on${position ?? ""}, with ${unreadText(progress)} unread, ` +
      "whatever “First run reads” says. To read all of the source, create the workload and press “Full refresh”.",
  );
}
