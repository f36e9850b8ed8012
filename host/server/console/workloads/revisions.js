/** @import { Revision, Workload } from "../api/types.js" */
import { writeJson } from "../api/json.js";
import { workloads } from "../api/routes.js";
import { codeBlock } from "../editor/colours.js";
import { badge } from "../ui/badges.js";
import { actions, button } from "../ui/buttons.js";
import { openDialog, openNote } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { failure, toast } from "../ui/feedback.js";
import { nothing, relative } from "../ui/format.js";
import { listing } from "../ui/layout.js";
import { reworded } from "./wording.js";

/** @type {(workload: Workload, newestFirst: Revision[], refresh: () => Promise<void>) => HTMLElement} */
export function revisionList(workload, newestFirst, refresh) {
  /** @param {Revision} revision */
  const isCurrent = ({ revision }) => revision === workload.revision;
  /** @param {Revision} revision */
  const buttons = (revision) =>
    actions(
      button("Definition", { small: true, action: () => showDefinition(revision) }),
      button("Restore", {
        small: true,
        writes: true,
        unavailable: isCurrent(revision) && "It is the current revision",
        action: () => askRestore(workload, revision, refresh),
      }),
    );
  return listing(newestFirst, ({ revision }) => String(revision), [
    {
      title: "Revision",
      cell: (each) =>
        h("span", { class: "beside strong" }, `Revision ${each.revision}`, isCurrent(each) && badge("good", "Current")),
    },
    { title: "Saved", cell: ({ created_at }) => relative(created_at) },
    { title: "Restored from", cell: ({ restored_from }) => (restored_from ? `Revision ${restored_from}` : nothing()) },
    { title: "Actions", right: true, cell: buttons },
  ]);
}

/** @param {Pick<Revision, "revision" | "spec">} revision */
export function showDefinition({ revision, spec }) {
  openNote(`Revision ${revision}`, codeBlock(writeJson(spec, "  "), "json"), true);
}

/** @type {(workload: Workload, revision: Revision, refresh: () => Promise<void>) => void} */
function askRestore(workload, { revision, spec }, refresh) {
  openDialog({
    title: `Restore revision ${revision}?`,
    wide: true,
    body: [
      h("p", {}, "This definition is validated and saved as a new revision. Rows and progress stay as they are."),
      codeBlock(writeJson(spec, "  "), "json"),
    ],
    confirm: "Restore revision",
    explain: (error) => failure(reworded(error), "Nothing was changed"),
    async submit() {
      const saved = await workloads.rollBack(workload.name, revision, workload.revision).finally(refresh);
      toast(`Revision ${revision} is restored, as revision ${saved.revision}.`);
    },
  });
}
