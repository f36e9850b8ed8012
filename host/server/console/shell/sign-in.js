import { button, whileBusy } from "../ui/buttons.js";
import { fill, h } from "../ui/dom.js";
import { failure } from "../ui/feedback.js";
import { field } from "../ui/fields.js";
import { brand } from "./brand.js";

/** @type {(signIn: (token: string) => Promise<void>, problem?: string) => void} */
export function showSignIn(signIn, problem) {
  // Anything but visible ASCII cannot be sent in a header.
  const token = h("input", { type: "password", autocomplete: "off", required: true, pattern: "\\s*[!-~]+\\s*" });
  const outcome = h("div", {}, problem && failure(problem));
  const submit = button("Sign in", { tone: "primary" });
  const form = h(
    "form",
    { class: "stack" },
    h("h1", {}, "Sign in"),
    field("Access token", token, "It is kept in this tab only, until you close it or sign out."),
    outcome,
    submit,
    h("p", { class: "hint" }, "No token yet? On the server, ", h("code", {}, "serac tenant add NAME"), " prints one."),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    void whileBusy(submit, () => signIn(token.value.trim()).catch((error) => fill(outcome, failure(error))));
  };
  const picture = h(
    "div",
    { class: "glacier" },
    brand(),
    h("p", {}, "Incremental, exactly-once MERGE for Apache Iceberg."),
  );
  document.title = "Sign in · Serac";
  fill(document.body, h("main", { class: "sign-in" }, picture, form));
  token.focus();
}
