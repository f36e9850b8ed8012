/**
 * @import { Token } from "../api/types.js"
 * @import { Choice } from "../ui/fields.js"
 */
import { tokens } from "../api/routes.js";
import { button } from "../ui/buttons.js";
import { openDialog, openNote } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { toast } from "../ui/feedback.js";
import { field, select, textInput } from "../ui/fields.js";

/** @type {Choice[]} */
const ROLES = [
  ["read", "Read: query tables, and look at workloads"],
  ["write", "Write: change tables, workloads and secrets"],
  ["admin", "Admin: write, and manage tokens"],
  ["push", "Push: only append rows to tables"],
  ["upload", "Upload: only add versions of components"],
];

/** @type {Choice[]} */
const LIFETIMES = [
  ["1h", "In an hour"],
  ["1d", "In a day"],
  ["7d", "In 7 days"],
  ["30d", "In 30 days"],
  ["90d", "In 90 days"],
  ["365d", "In a year"],
  ["", "Never"],
];

/** @param {() => Promise<void>} done */
export function askNewToken(done) {
  let label = "";
  let role = "read";
  let lifetime = "30d";
  openDialog({
    title: "New token",
    body: [
      field(
        "Label",
        textInput(label, (text) => (label = text.trim()), { maxlength: 200 }),
        "Who or what will use it.",
      ),
      field(
        "Role",
        select(ROLES, role, (chosen) => (role = chosen)),
      ),
      field(
        "Expires",
        select(LIFETIMES, lifetime, (chosen) => (lifetime = chosen)),
        "Never later than your own token.",
      ),
    ],
    confirm: "Make token",
    async submit() {
      const { token } = await tokens.add({ role, label, expires_in: lifetime || undefined });
      await done();
      showToken(token);
    },
  });
}

/** @param {string} token */
function showToken(token) {
  const input = h("input", { type: "text", class: "mono", readonly: true, value: token });
  input.onfocus = () => input.select();
  async function copy() {
    await navigator.clipboard.writeText(token);
    copyButton.lastChild?.replaceWith("Copied");
  }
  const copyButton = button("Copy", { icon: "copy", action: copy });
  // Without TLS a page has no clipboard.
  const shown = h("div", { class: "beside" }, input, isSecureContext && copyButton);
  openNote("The token is made", field("Token", input, "Copy it now. The server cannot show it again.", shown), true);
}

/** @type {(token: Token, done: () => Promise<void>) => void} */
export function askRevoke({ id, label }, done) {
  openDialog({
    title: "Revoke this token?",
    body: h(
      "p",
      {},
      "Whatever uses ",
      h("strong", {}, label || id),
      " loses its access at once. If you signed in with it, so do you.",
    ),
    confirm: "Revoke token",
    danger: true,
    async submit() {
      await tokens.revoke(id);
      toast("The token is revoked.");
      await done();
    },
  });
}
