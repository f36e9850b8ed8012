/** @import { Spec, Workload } from "../api/types.js" */
import { workloads } from "../api/routes.js";
import { go, links } from "../shell/links.js";
import { button } from "../ui/buttons.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { toast } from "../ui/feedback.js";
import { field, select } from "../ui/fields.js";
import { dropDraft } from "./form/drafts.js";
import { askRunOptions } from "./run-options.js";
import { refreshesView } from "./views.js";

/** @type {(name: string, options: Parameters<typeof workloads.start>[1]) => Promise<void>} */
export async function startAndShow(name, options) {
  go(links.run((await workloads.start(name, options)).id));
}

/** @type {(name: string, label: string) => HTMLElement} */
export function startButton(name, label) {
  return button(label, { icon: "play", tone: "primary", writes: true, action: () => startAndShow(name, {}) });
}

/** @type {(workload: Workload, refresh: () => Promise<void>) => HTMLElement[]} */
export function workloadButtons({ name, paused, spec }, refresh) {
  async function switchPause() {
    await workloads.setPaused(name, !paused);
    toast(paused ? "Scheduling is resumed." : "Scheduling is paused. You can still start runs by hand.");
    await refresh();
  }
  return [
    button("Delete", { icon: "trash", tone: "quiet", writes: true, action: () => confirmDelete(name) }),
    button("Edit", { icon: "edit", writes: true, action: () => go(links.editWorkload(name)) }),
    button(paused ? "Resume" : "Pause", { icon: paused ? "clock" : "pause", writes: true, action: switchPause }),
    button("Full refresh", { icon: "refresh", writes: true, action: () => confirmFullRefresh(name, spec) }),
    button("Dry run", { icon: "flask", writes: true, action: () => startAndShow(name, { dry_run: true }) }),
    button("Start with options", {
      icon: "options",
      iconOnly: true,
      writes: true,
      action: () => askRunOptions(spec, (request) => startAndShow(name, request)),
    }),
    startButton(name, "Start"),
  ];
}

/** @type {(name: string, spec: Spec, chosen?: string) => void} */
export function confirmFullRefresh(name, spec, chosen = "") {
  const canLoseRows = !spec.task.every(refreshesView);
  /** @type {[string, string][]} */
  const tasks = spec.task.map((task) => [task.name, `${task.name}, and the tasks that follow from it`]);
  const chooser = select([["", "All tasks"], ...tasks], chosen, (task) => (chosen = task));
  openDialog({
    title: "Rebuild the targets?",
    body: [
      spec.task.some(refreshesView) && h("p", {}, "Each materialized view computes all its rows again from its query."),
      canLoseRows &&
        h(
          "p",
          {},
          "Each task that tracks a source reads all of it again, and replaces its target's rows. ",
          h("strong", {}, "Rows and history that the source no longer has are lost."),
        ),
      tasks.length > 1 && field("Tasks to refresh", chooser),
    ],
    confirm: "Start full refresh",
    danger: canLoseRows,
    submit: () => startAndShow(name, { full_refresh: true, task: chosen || undefined }),
  });
}

/** @param {string} name */
function confirmDelete(name) {
  openDialog({
    title: "Delete this workload?",
    body: h("p", {}, h("strong", {}, name), " and its run history will be removed. Its tables stay as they are."),
    confirm: "Delete workload",
    danger: true,
    async submit() {
      await workloads.delete(name);
      dropDraft(name);
      toast(`Deleted ${name}.`);
      go(links.workloads);
    },
  });
}
