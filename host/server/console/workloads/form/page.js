/**
 * @import { Workload } from "../../api/types.js"
 * @import { Draft } from "./drafts.js"
 */
import { hasStatus, isUncertain } from "../../api/errors.js";
import { writeJson } from "../../api/json.js";
import { catalogs, workloads } from "../../api/routes.js";
import { Editor } from "../../editor/editor.js";
import { go, links } from "../../shell/links.js";
import { actions, button, whileBusy } from "../../ui/buttons.js";
import { fill, h } from "../../ui/dom.js";
import { callout, failure, loading, toast } from "../../ui/feedback.js";
import { pageHeader } from "../../ui/layout.js";
import { live } from "../../ui/live.js";
import { showDefinition } from "../revisions.js";
import { dropDraft, keepDraft, recallDraft } from "./drafts.js";
import { findings, hasProgress, problem } from "./findings.js";
import { functionsCard } from "./functions.js";
import { generalCards } from "./general.js";
import { jsonView } from "./json-view.js";
import { maintenanceCard, usualMaintenance } from "./maintenance.js";
import { notifyCard } from "./notify.js";
import { newTask, taskCards } from "./tasks.js";

/** @type {(signal: AbortSignal, name?: string) => HTMLElement} Without a name, it creates a workload. */
export function formPage(signal, name) {
  const { element } = live({
    signal,
    load: () => Promise.all([catalogs.list(), name === undefined ? undefined : workloads.get(name)]),
    render: ([catalogNames, saved]) => new WorkloadForm(catalogNames, saved).element,
  });
  return h("div", { class: "page narrow" }, element);
}

class WorkloadForm {
  element = h("form", { class: "stack" });
  #body = h("div", { class: "stack" });
  #outcome = h("section", { class: "stack tight", "aria-label": "Validation", "aria-live": "polite" });
  #viewButton = button("Edit as JSON", { action: () => this.#switchView() });
  #showsJson = false;
  /** The new spec that was last validated in view of the user, who may then create it as it is. */
  #reviewed = "";
  #catalogNames;
  #saved;
  /** @type {Draft} */
  #draft;

  /**
   * @param {string[]} catalogNames
   * @param {Workload | undefined} saved
   */
  constructor(catalogNames, saved) {
    this.#catalogNames = catalogNames;
    this.#saved = saved;
    const restored = recallDraft(saved?.name);
    const spec = saved ? editableSpec(saved) : { name: "", maintenance: usualMaintenance(), task: [newTask()] };
    this.#draft = restored ?? { spec, base: saved?.revision ?? 0 };

    const back = saved ? links.workload(saved.name) : links.workloads;
    /** @type {[string, string][]} */
    const trail = [["Workloads", links.workloads]];
    if (saved) trail.push([saved.name, back]);
    const header = pageHeader({
      trail,
      title: saved ? "Edit workload" : "New workload",
      about: restored && "Your unsaved changes are restored. Cancel discards them.",
      buttons: this.#viewButton,
    });
    const submit = button(saved ? "Save" : "Create", { tone: "primary", writes: true });
    const buttons = actions(
      button("Cancel", { tone: "quiet", action: () => this.#leave(back) }),
      button("Validate", { icon: "check", writes: true, action: () => this.#validate() }),
      submit,
    );
    fill(this.element, header, this.#body, h("footer", { class: "form-footer" }, this.#outcome, buttons));
    // Text fields edit the spec on `input`, and choices on `change`.
    this.element.oninput = () => this.#edited();
    this.element.onchange = () => this.#keep();
    this.element.onsubmit = (event) => {
      event.preventDefault();
      void whileBusy(submit, () => this.#save());
    };
    this.#show();
    if (saved && saved.revision !== this.#draft.base) this.#showRival(saved);
  }

  #keep() {
    keepDraft(this.#saved?.name, this.#draft);
  }

  #edited() {
    this.#keep();
    // An error stays in view while it is being mended. A pass no longer holds.
    if (this.#outcome.querySelector(".callout.good")) fill(this.#outcome);
  }

  #show() {
    const { spec } = this.#draft;
    const saved = this.#saved;
    // An emptied name field removes its key, which the JSON view should still offer.
    spec.name ??= "";
    if (this.#showsJson) {
      fill(
        this.#body,
        jsonView(spec, saved?.name, (edited) => (this.#draft.spec = edited)),
      );
    } else {
      const tasks = taskCards(spec, this.#catalogNames, saved?.spec.task.map((task) => task.name) ?? []);
      const [general, execution] = generalCards(spec, !saved);
      fill(this.#body, general, tasks, functionsCard(spec), execution, maintenanceCard(spec), notifyCard(spec));
    }
    this.#viewButton.textContent = this.#showsJson ? "Edit in the form" : "Edit as JSON";
  }

  #switchView() {
    // Fields may be left empty, but text that is not valid JSON would be lost.
    const editors = [...this.#body.querySelectorAll(".editor")].filter((each) => each instanceof Editor);
    const unreadable = editors.find((editor) => editor.isUnreadable);
    if (unreadable) return void unreadable.reportValidity();
    this.#showsJson = !this.#showsJson;
    this.#show();
  }

  /** Returns the validation, unless the spec was refused before it. */
  async #validate() {
    if (!this.element.reportValidity()) return null;
    fill(this.#outcome, loading("Checking it against the tables…"));
    const written = writeJson(this.#draft.spec);
    try {
      const validation = await workloads.validate(this.#draft.spec);
      fill(this.#outcome, findings(this.element, validation));
      if (validation.valid) this.#reviewed = written;
      return validation;
    } catch (error) {
      fill(this.#outcome, problem(this.element, error, "It is not valid"));
      return null;
    }
  }

  /** A new workload that would go on from an earlier one's progress is created only once that has been said. */
  async #mayCreate() {
    if (this.#reviewed === writeJson(this.#draft.spec)) return true;
    const validation = await this.#validate();
    if (!validation?.valid) return false;
    if (!hasProgress(validation)) return true;
    this.#outcome.append(callout("info", "It is not created yet. Press Create again to go ahead."));
    return false;
  }

  async #save() {
    const saved = this.#saved;
    if (!this.element.reportValidity()) return;
    if (!saved && !(await this.#mayCreate())) return;
    fill(this.#outcome, loading("Saving…"));
    try {
      const { name } = await workloads.put(this.#draft.spec, this.#draft.base);
      toast(saved ? `Saved ${name}.` : `Created ${name}.`);
      this.#leave(links.workload(name));
    } catch (error) {
      await this.#showRefusal(error);
    }
  }

  /** @param {unknown} error */
  async #showRefusal(error) {
    if (isUncertain(error)) {
      return fill(this.#outcome, failure(error, "It may not be saved", "Try again to be sure: it is saved only once."));
    }
    fill(this.#outcome, problem(this.element, error, "It was not saved"));
    if (!this.#saved || !hasStatus(error, 409)) return;
    const newest = await workloads.get(this.#saved.name);
    if (newest.revision !== this.#draft.base) this.#showRival(newest);
  }

  /** @param {Workload} rival What someone else has saved since the draft began. */
  #showRival(rival) {
    const replace = () => {
      this.#draft.base = rival.revision;
      this.#keep();
      return this.#save();
    };
    const buttons = actions(
      button(`Show revision ${rival.revision}`, { small: true, action: () => showDefinition(rival) }),
      button(`Save over revision ${rival.revision}`, { small: true, writes: true, action: replace }),
    );
    const text = `Revision ${rival.revision} was saved while you edited revision ${this.#draft.base}. Your changes are kept here.`;
    fill(this.#outcome, failure(text, "It was not saved", buttons));
  }

  /** @param {string} link */
  #leave(link) {
    dropDraft(this.#saved?.name);
    go(link);
  }
}

/**
 * A copy for the form to edit, so that the saved tasks keep their names.
 * @param {Workload} workload
 */
function editableSpec({ spec }) {
  return { ...spec, task: spec.task.map((task) => ({ ...task })) };
}
