/** @import { Spec, Validation, Workload } from "../../api/types.js" */
import { catalogs, workloads } from "../../api/routes.js";
import { go, links } from "../../shell/links.js";
import { actions, button, whileBusy } from "../../ui/buttons.js";
import { fill, h } from "../../ui/dom.js";
import { callout, failure, loading, message, toast } from "../../ui/feedback.js";
import { pageHeader } from "../../ui/layout.js";
import { live } from "../../ui/live.js";
import { generalCards } from "./general.js";
import { jsonView } from "./json-view.js";
import { maintenanceCard, usualMaintenance } from "./maintenance.js";
import { newTask, taskCards } from "./tasks.js";

/** @type {Map<string, Spec>} Unsaved work survives a visit to another page, unless someone else saves meanwhile. */
const drafts = new Map();

/** @type {(signal: AbortSignal, name?: string) => HTMLElement} Without a name, it creates a workload. */
export function formPage(signal, name) {
  const { element } = live({
    signal,
    load: () => Promise.all([catalogs.list(), name === undefined ? undefined : workloads.get(name)]),
    render: ([catalogNames, saved]) => workloadForm(catalogNames, saved),
  });
  return h("div", { class: "page narrow" }, element);
}

/** @type {(catalogNames: string[], saved: Workload | undefined) => HTMLElement} */
function workloadForm(catalogNames, saved) {
  const draftKey = saved ? `${saved.name}/${saved.updated_at}/${saved.revision}` : "";
  const savedNames = saved?.spec.task.map((task) => task.name) ?? [];
  /** @type {Spec} */
  let spec = drafts.get(draftKey) ?? saved?.spec ?? { name: "", maintenance: usualMaintenance(), task: [newTask()] };
  let showsJson = false;
  const body = h("div", { class: "stack" });
  const outcome = h("section", { class: "stack tight", "aria-label": "Validation", "aria-live": "polite" });
  const viewButton = button("Edit as JSON", { action: switchView });
  const submit = button(saved ? "Save" : "Create", { tone: "primary", writes: true });

  function show() {
    // An emptied name field removes its key, which the JSON view should still offer.
    spec.name ??= "";
    if (showsJson)
      fill(
        body,
        jsonView(spec, saved?.name, (edited) => (spec = edited)),
      );
    else fill(body, generalCards(spec, !saved), maintenanceCard(spec), taskCards(spec, catalogNames, savedNames));
    viewButton.textContent = showsJson ? "Edit in the form" : "Edit as JSON";
  }

  function switchView() {
    // Fields may be left empty, but text that is not valid JSON would be lost.
    const unreadable = [...body.querySelectorAll("textarea")].find((input) => input.validity.customError);
    if (unreadable) return void unreadable.reportValidity();
    showsJson = !showsJson;
    show();
  }

  /** @type {(title: string, step: () => Promise<void>) => Promise<void>} */
  async function attempt(title, step) {
    if (!form.reportValidity()) return;
    fill(outcome, loading("Checking it against the tables…"));
    await step().catch((error) => fill(outcome, failure(error, title)));
  }

  const validate = () =>
    attempt("It is not valid", async () => fill(outcome, findings(await workloads.validate(spec))));

  const save = () =>
    attempt("It was not saved", async () => {
      const { name } = await workloads.put(spec, saved?.revision ?? 0);
      toast(saved ? `Saved ${name}.` : `Created ${name}.`);
      leave(links.workload(name));
    });

  /** @param {string} link */
  function leave(link) {
    drafts.delete(draftKey);
    go(link);
  }

  const back = saved ? links.workload(saved.name) : links.workloads;
  const form = h(
    "form",
    { class: "stack" },
    pageHeader({
      trail: saved
        ? [
            ["Workloads", links.workloads],
            [saved.name, back],
          ]
        : [["Workloads", back]],
      title: saved ? "Edit workload" : "New workload",
      about: drafts.has(draftKey) && "Your unsaved changes are restored. Cancel discards them.",
      buttons: viewButton,
    }),
    body,
    h(
      "footer",
      { class: "form-footer" },
      outcome,
      actions(
        button("Cancel", { tone: "quiet", action: () => leave(back) }),
        button("Validate", { icon: "check", writes: true, action: validate }),
        submit,
      ),
    ),
  );
  form.oninput = () => {
    drafts.set(draftKey, spec);
    // An error stays in view while it is being mended. A pass no longer holds.
    if (outcome.querySelector(".callout.good")) fill(outcome);
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    void whileBusy(submit, save);
  };
  show();
  return form;
}

/** @param {Validation} validation */
function findings({ valid, tasks }) {
  return [
    valid && callout("good", h("strong", {}, "The workload is valid"), "Each task was planned against its tables."),
    tasks.map(({ name, error, notices }) => [
      error && failure(error, `Task ${name}`),
      notices.map((notice) => callout("warning", h("strong", {}, `Task ${name}`), message(notice))),
    ]),
  ];
}
