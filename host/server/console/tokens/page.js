/** @import { Token } from "../api/types.js" */
import { tokens } from "../api/routes.js";
import { session } from "../api/session.js";
import { badge } from "../ui/badges.js";
import { button } from "../ui/buttons.js";
import { h } from "../ui/dom.js";
import { empty } from "../ui/feedback.js";
import { capitalized, relative } from "../ui/format.js";
import { listing, pageHeader, withDetail } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { askNewToken, askRevoke } from "./dialogs.js";

/** @param {AbortSignal} signal */
export function tokensPage(signal) {
  const header = {
    title: "Tokens",
    about: "Each person and each program should have its own, with the least role that it needs.",
  };
  if (!session.isAdmin()) {
    const refusal = empty("key", "Only an admin manages tokens", "Sign in with a token that has the role admin.");
    return h("div", { class: "page" }, pageHeader(header), h("div", { class: "card" }, refusal));
  }
  const view = live({
    signal,
    load: tokens.list,
    render: (all, refresh) => h("div", { class: "card" }, table(all, refresh)),
  });
  const create = button("New token", { icon: "plus", tone: "primary", action: () => askNewToken(view.refresh) });
  return h("div", { class: "page" }, pageHeader({ ...header, buttons: create }), view.element);
}

/** @type {(all: Token[], refresh: () => Promise<void>) => HTMLElement} */
function table(all, refresh) {
  return listing(all, ({ id }) => id, [
    {
      title: "Label",
      wraps: true,
      cell: ({ label, id }) => withDetail(h("strong", {}, label || "No label"), h("code", {}, id)),
    },
    { title: "Role", cell: ({ role }) => capitalized(role) },
    { title: "Made", cell: ({ created_at }) => relative(created_at) },
    { title: "Last used", cell: ({ last_used_at }) => (last_used_at ? relative(last_used_at) : "Never") },
    { title: "Expires", cell: expiry },
    {
      title: "Actions",
      right: true,
      cell: (token) => button("Revoke", { small: true, action: () => askRevoke(token, refresh) }),
    },
  ]);
}

/** @param {Token} token */
function expiry({ expires_at }) {
  if (expires_at === null) return "Never";
  return Date.parse(expires_at) <= Date.now() ? badge("warning", "Expired") : relative(expires_at);
}
