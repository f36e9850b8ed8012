import { components } from "../api/routes.js";
import { go, links } from "../shell/links.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { toast } from "../ui/feedback.js";
import { choicesOf, field, select } from "../ui/fields.js";
import { startAndShow } from "../workloads/actions.js";
import { countInput } from "../workloads/run-options.js";

/** @type {(reference: string, workloads: string[]) => void} */
export function askDryRun(reference, workloads) {
  let workload = workloads[0] ?? "";
  /** @type {number | undefined} */
  let last;
  const commits = countInput("", (count) => (last = count), "Those that it has not read yet");
  openDialog({
    title: `Dry-run ${reference}`,
    body: [
      h(
        "p",
        {},
        "The workload is tried with this version and with its own, to show the rows in which they differ. Nothing is committed.",
      ),
      field(
        "Workload",
        select(choicesOf(workloads), workload, (chosen) => (workload = chosen)),
      ),
      field(
        "Last commits to try",
        commits,
        "With a number, it is tried on so many of its source's last commits, read or not.",
      ),
    ],
    confirm: "Start dry run",
    submit: () => startAndShow(workload, { dry_run: true, components: [reference], last }),
  });
}

/** @type {(name: string, version: number, done: () => Promise<void>) => void} */
export function askDeleteVersion(name, version, done) {
  openDialog({
    title: `Delete version ${version}?`,
    body: h("p", {}, "Its file is removed, and its number is not used again."),
    confirm: "Delete version",
    danger: true,
    submit: () => components.deleteVersion(name, version).then(done),
  });
}

/** @param {string} name */
export function askDeleteComponent(name) {
  openDialog({
    title: "Delete this component?",
    body: h("p", {}, "Every version of ", h("strong", {}, name), " will be removed."),
    confirm: "Delete component",
    danger: true,
    async submit() {
      await components.delete(name);
      toast(`Deleted ${name}.`);
      go(links.components);
    },
  });
}
