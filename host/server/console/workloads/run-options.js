// The dialog for a run that is bounded, tried on earlier commits, or a replay.

/**
 * @import { RunRequest, Spec, TaskSpec } from "../api/types.js"
 * @import { Choice } from "../ui/fields.js"
 */
import { openDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { failure } from "../ui/feedback.js";
import { checkbox, choicesOf, field, fieldRow, segmented, select, textInput } from "../ui/fields.js";
import { refreshesView } from "./views.js";
import { reworded } from "./wording.js";

const MEBIBYTE = 1024 * 1024;
const UNBOUNDED = "A materialized view always reads all that is new.";

/** @type {Choice[]} */
const KINDS = [
  ["new", "What is new"],
  ["last", "The last commits"],
  ["replay", "An old interval again"],
];

/** @type {(value: string, change: (value: number | undefined) => void, placeholder?: string) => HTMLInputElement} */
export function countInput(value, change, placeholder) {
  const attributes = {
    inputmode: "numeric",
    pattern: "[1-9]\\d{0,8}",
    placeholder,
    required: placeholder === undefined,
  };
  return textInput(value, (digits) => change(digits ? Number(digits) : undefined), attributes);
}

/** @type {(spec: Spec, start: (request: RunRequest) => Promise<void>) => void} */
export function askRunOptions(spec, start) {
  /** @type {RunRequest} */
  const common = {};
  // A materialized view reads all that is new, and no other interval.
  const others = spec.task.filter((task) => !refreshesView(task));
  const hasViews = others.length < spec.task.length;
  const parts = { new: others.length > 0 ? boundsPart(hasViews) : viewsPart(), last: lastPart(), replay: replayPart() };
  let part = parts.new;
  const details = h("div", { class: "stack" }, part.fields);
  const taskSlot = h("div", { class: "stack" });

  /** @param {string} kind */
  function choose(kind) {
    part = parts[/** @type {keyof typeof parts} */ (kind)];
    fill(details, part.fields);
    offer(kind === "new" ? spec.task : others);
  }

  /** @param {TaskSpec[]} tasks */
  function offer(tasks) {
    const names = tasks.map(({ name }) => name);
    if (!names.includes(common.task ?? "")) common.task = undefined;
    const chooser = select(
      [["", "All tasks"], ...choicesOf(names)],
      common.task ?? "",
      (name) => (common.task = name || undefined),
    );
    fill(taskSlot, field("Task", chooser));
  }

  offer(spec.task);
  const hasComponent = spec.task.some(({ component }) => component !== undefined);
  openDialog({
    title: "Start with options",
    wide: true,
    body: [
      others.length > 0 && segmented("Reads", KINDS, "new", choose),
      details,
      spec.task.length > 1 && taskSlot,
      hasComponent && checkbox("Save the batch on which a component fails", false, (on) => (common.save_batch = on)),
    ],
    confirm: "Start run",
    explain: (error) => failure(reworded(error)),
    submit: () => start({ ...common, ...part.request }),
  });
}

/** @param {RunRequest} request */
const dryBox = (request) => checkbox("Dry run: commit nothing", false, (on) => (request.dry_run = on));

function viewsPart() {
  /** @type {RunRequest} */
  const request = {};
  return { request, fields: [h("p", { class: "hint" }, UNBOUNDED), dryBox(request)] };
}

/** @param {boolean} hasViews */
function boundsPart(hasViews) {
  /** @type {RunRequest} */
  const request = {};
  const deadline = textInput("", (text) => (request.deadline = text.trim() || undefined), {
    placeholder: "Such as 5m",
  });
  const fields = [
    h("p", { class: "hint" }, "What a bound leaves out waits for the next run.", hasViews && ` ${UNBOUNDED}`),
    fieldRow(
      field(
        "Most commits",
        countInput("", (most) => (request.max_snapshots = most), "No limit"),
      ),
      field(
        "Most MiB",
        countInput("", (most) => (request.max_bytes = most && most * MEBIBYTE), "No limit"),
      ),
      field("Deadline", deadline),
    ),
    dryBox(request),
  ];
  return { request, fields };
}

function lastPart() {
  /** @type {RunRequest} */
  const request = { dry_run: true, last: 1 };
  const hint = "A dry run. Each task is tried on them against its target as it was before them.";
  return {
    request,
    fields: [
      field(
        "Commits to try",
        countInput("1", (last) => (request.last = last)),
        hint,
      ),
    ],
  };
}

function replayPart() {
  /** @type {NonNullable<RunRequest["replay"]>} */
  const replay = { from: null, to: "" };
  /** @type {RunRequest} */
  const request = { replay };
  const from = textInput("", (text) => (replay.from = text.trim() || null), { placeholder: "The beginning" });
  const to = textInput("", (text) => (replay.to = text.trim()), { required: true });
  const fields = [
    h("p", { class: "hint" }, "One task applies commits that it has already read. Its progress stays where it is."),
    fieldRow(field("After", from, "A snapshot id or a version."), field("Up to and including", to)),
    dryBox(request),
  ];
  return { request, fields };
}
