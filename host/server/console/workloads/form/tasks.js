/** @import { Spec, TaskSpec } from "../../api/types.js" */
import { catalogs } from "../../api/routes.js";
import { DEFAULT_CATALOG, DEFAULT_NAMESPACE, isShared } from "../../catalog/names.js";
import { button } from "../../ui/buttons.js";
import { fill, h } from "../../ui/dom.js";
import { checkbox, choicesOf, field, fieldRow, suggestingField, textInput } from "../../ui/fields.js";
import { card, padded } from "../../ui/layout.js";
import { currentPlace } from "../../workbench/place.js";
import { listOf } from "../describe.js";
import { refreshesView } from "../views.js";
import * as bind from "./bind.js";
import { logicFields } from "./logic.js";
import { badRowFields, targetFields } from "./target.js";
import { trackFields } from "./track.js";

const ABOUT_VIEWS =
  "This task refreshes a materialized view. The view follows every table that its query reads, and keeps its own progress.";

/**
 * A task that uses the Workbench's catalog and namespace.
 * @returns {TaskSpec}
 */
export function newTask() {
  const { catalog, namespace } = currentPlace();
  const task = { name: "" };
  if (isShared(catalog)) return task;
  bind.put(task, "catalog", catalog !== DEFAULT_CATALOG && catalog);
  bind.put(task, "namespace", namespace !== DEFAULT_NAMESPACE && namespace);
  return task;
}

/**
 * @param {Spec} spec
 * @param {string[]} catalogNames
 * @param {string[]} savedNames The tasks that the server already has, and that may have progress.
 */
export function taskCards(spec, catalogNames, savedNames) {
  const element = h("div", { class: "stack" });
  /** @type {Map<TaskSpec, TaskSpec[]>} Dependencies are held by identity while names are being typed. */
  const waits = new Map(
    spec.task.map((task) => [task, spec.task.filter(({ name }) => listOf(task.after).includes(name))]),
  );
  /** @type {Map<TaskSpec, HTMLElement>} */
  const afterSlots = new Map();

  /** @type {(task: TaskSpec, earlier: TaskSpec[]) => void} */
  function setAfter(task, earlier) {
    waits.set(task, earlier);
    bind.put(
      task,
      "after",
      earlier.map(({ name }) => name),
    );
  }

  /** @param {TaskSpec} changed It was renamed or removed. */
  function updateDependents(changed) {
    for (const [task, earlier] of waits) {
      if (earlier.includes(changed))
        setAfter(
          task,
          earlier.filter((other) => spec.task.includes(other)),
        );
    }
  }

  function showDependencies() {
    for (const [task, slot] of afterSlots) {
      const boxes = spec.task.map((other, index) => {
        /** @param {boolean} checked */
        const change = (checked) =>
          setAfter(
            task,
            spec.task.filter((each) => (each === other ? checked : waits.get(task)?.includes(each))),
          );
        return (
          other !== task &&
          checkbox(other.name || `Task ${index + 1}`, waits.get(task)?.includes(other) ?? false, change)
        );
      });
      const group = h(
        "fieldset",
        { class: "field" },
        h("legend", {}, "Runs after"),
        h("div", { class: "actions" }, boxes),
      );
      fill(slot, spec.task.length > 1 && group);
    }
  }

  /** @type {(task: TaskSpec, formerName: HTMLInputElement) => HTMLInputElement} */
  function nameInput(task, formerName) {
    const savedAs = task.id === undefined && savedNames.includes(task.name) ? task.name : null;
    /** @param {string} name */
    function rename(name) {
      task.name = name.trim();
      // Progress belongs to the id, which is the name unless it is set.
      if (savedAs !== null) bind.put(task, "id", task.name !== savedAs && savedAs);
      formerName.value = task.id ?? "";
      formerName.closest("[data-task]")?.setAttribute("data-task", task.name);
      updateDependents(task);
      showDependencies();
    }
    return textInput(task.name, rename, { required: true });
  }

  /** @type {(task: TaskSpec, index: number) => HTMLElement} */
  function taskCard(task, index) {
    const slot = h("div");
    afterSlots.set(task, slot);
    const namespace = bind.text(task, "namespace", { placeholder: DEFAULT_NAMESPACE });
    const formerName = bind.text(task, "id", { placeholder: "None" });
    const naming = fieldRow(
      field("Task name", nameInput(task, formerName)),
      field("Catalog", bind.choice(task, "catalog", choicesOf(catalogNames), DEFAULT_CATALOG)),
      suggestingField("Namespace", namespace, () => catalogs.namespaces(task.catalog ?? DEFAULT_CATALOG)),
      field("Former name", formerName, "Its progress is kept under it."),
    );
    const caseSensitive = bind.flag(task, "case_sensitive", "Case-sensitive names");
    const content = [padded(naming, caseSensitive, slot), workFields(task, catalogNames)];
    const removal = button("Remove task", { icon: "trash", small: true, tone: "quiet", action: () => remove(task) });
    const section = card(`Task ${index + 1}`, content, spec.task.length > 1 && removal);
    section.dataset.task = task.name;
    return section;
  }

  /** @param {TaskSpec} task */
  function remove(task) {
    spec.task = spec.task.filter((other) => other !== task);
    updateDependents(task);
    showEdited();
    addButton.focus();
  }

  function add() {
    spec.task.push(newTask());
    showEdited();
    element.querySelector("section:last-of-type")?.querySelector("input")?.focus();
  }

  function show() {
    afterSlots.clear();
    fill(element, spec.task.map(taskCard), h("div", {}, addButton));
    showDependencies();
  }

  function showEdited() {
    show();
    element.dispatchEvent(new Event("input", { bubbles: true }));
  }

  const addButton = button("Add task", { icon: "plus", action: add });
  show();
  return element;
}

/**
 * A materialized view has no use for most fields. Those that hold something stay, so that they can be emptied.
 * @type {(task: TaskSpec, catalogNames: string[]) => HTMLElement[]}
 */
function workFields(task, catalogNames) {
  const about = padded(h("p", { class: "hint" }, ABOUT_VIEWS));
  const track = padded(trackFields(task, catalogNames));
  const logic = padded(logicFields(task));
  const target = padded(targetFields(task));
  const badRows = padded(badRowFields(task));

  function showWhatApplies() {
    const isView = refreshesView(task);
    /** @param {string[]} keys */
    const isIdle = (...keys) => isView && keys.every((key) => task[key] === undefined);
    about.hidden = !isView;
    track.hidden = isIdle("track");
    target.hidden = isIdle("create", "new_columns", "keep_events");
    badRows.hidden = isIdle("expect", "on_error", "rejects", "max_rejects");
  }

  logic.addEventListener("input", showWhatApplies);
  logic.addEventListener("change", showWhatApplies);
  showWhatApplies();
  return [about, track, logic, target, badRows];
}
