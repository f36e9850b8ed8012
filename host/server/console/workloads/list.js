/** @import { Workload } from "../api/types.js" */
import { workloads } from "../api/routes.js";
import { go, links } from "../shell/links.js";
import { statusBadge } from "../ui/badges.js";
import { button } from "../ui/buttons.js";
import { h } from "../ui/dom.js";
import { empty } from "../ui/feedback.js";
import { plural, relative } from "../ui/format.js";
import { listing, pageHeader, withDetail } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { lagText, scheduleOf, stateBadge } from "./describe.js";

const POLL_MS = 3000;

/** @param {AbortSignal} signal */
export function workloadsPage(signal) {
  const create = button("New workload", {
    icon: "plus",
    tone: "primary",
    writes: true,
    action: () => go(links.newWorkload),
  });
  const about = "Each run applies what is new in a source table to its target, exactly once.";
  const { element } = live({ signal, load: workloads.list, render, every: () => POLL_MS });
  return h("div", { class: "page" }, pageHeader({ title: "Workloads", about, buttons: create }), element);
}

/** @param {Workload[]} all */
function render(all) {
  const hint = "Create your tables in the Workbench. Then add a workload to keep one up to date with another.";
  return h("div", { class: "card" }, all.length > 0 ? table(all) : empty("workload", "No workloads yet", hint));
}

/** @param {Workload[]} all */
function table(all) {
  return listing(all, ({ name }) => name, [
    {
      title: "Name",
      cell: ({ name, spec }) =>
        withDetail(h("a", { class: "strong", href: links.workload(name) }, name), plural(spec.task.length, "task")),
    },
    { title: "State", cell: stateBadge },
    {
      title: "Schedule",
      cell: ({ spec, next_run_at }) => withDetail(scheduleOf(spec), next_run_at && ["Next ", relative(next_run_at)]),
    },
    { title: "Lag", cell: ({ lag_seconds }) => lagText(lag_seconds) },
    {
      title: "Last run",
      cell: ({ last_run: run }) =>
        run
          ? h("a", { class: "beside", href: links.run(run.id) }, statusBadge(run.status), relative(run.created_at))
          : h("span", { class: "faint" }, "Never run"),
    },
  ]);
}
