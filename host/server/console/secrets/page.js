/** @import { Secret, Workload } from "../api/types.js" */
import { secrets, workloads } from "../api/routes.js";
import { links } from "../shell/links.js";
import { actions, button } from "../ui/buttons.js";
import { h } from "../ui/dom.js";
import { empty } from "../ui/feedback.js";
import { nothing, relative } from "../ui/format.js";
import { listing, pageHeader } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { askDeleteSecret, askNewSecret, askReplaceSecret } from "./dialogs.js";
import { secretsOf } from "./references.js";

/** @param {AbortSignal} signal */
export function secretsPage(signal) {
  const hint = "Add one here, and then name it in a component's config or as a workload's webhook.";
  const view = live({
    signal,
    load: () => Promise.all([secrets.list(), workloads.list()]),
    render: ([all, users], refresh) =>
      h("div", { class: "card" }, all.length > 0 ? table(all, users, refresh) : empty("lock", "No secrets yet", hint)),
  });
  const create = button("New secret", {
    icon: "plus",
    tone: "primary",
    writes: true,
    action: () => askNewSecret(view.refresh),
  });
  const about = "Values that workloads use and nobody can read back. Logs and errors show *** in their place.";
  return h("div", { class: "page" }, pageHeader({ title: "Secrets", about, buttons: create }), view.element);
}

/** @type {(all: Secret[], workloads: Workload[], refresh: () => Promise<void>) => HTMLElement} */
function table(all, workloads, refresh) {
  /** @param {string} name */
  const usersOf = (name) => workloads.filter(({ spec }) => secretsOf(spec).includes(name));
  /** @param {Secret} secret */
  function usedBy({ name }) {
    const users = usersOf(name).map((user, index) => [
      index > 0 && ", ",
      h("a", { href: links.workload(user.name) }, user.name),
    ]);
    return users.length > 0 ? users : nothing();
  }
  /** @param {Secret} secret */
  const buttons = ({ name }) =>
    actions(
      button("Replace", { small: true, writes: true, action: () => askReplaceSecret(name, refresh) }),
      button(`Delete ${name}`, {
        icon: "trash",
        iconOnly: true,
        small: true,
        tone: "quiet",
        writes: true,
        unavailable: usersOf(name).length > 0 && "A workload uses it",
        action: () => askDeleteSecret(name, refresh),
      }),
    );
  return listing(all, ({ name }) => name, [
    { title: "Name", cell: ({ name }) => h("strong", {}, name) },
    { title: "Set", cell: ({ updated_at }) => relative(updated_at) },
    { title: "Used by", cell: usedBy, wraps: true },
    { title: "Actions", right: true, cell: buttons },
  ]);
}
