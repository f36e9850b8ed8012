import { secrets } from "../api/routes.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { toast } from "../ui/feedback.js";
import { field } from "../ui/fields.js";

const VALUE_HINT = "From 4 bytes to 64 KiB, stored exactly as it is here.";

/** A password field would drop the line breaks of a key, and have the browser offer to keep the value. */
const valueInput = () =>
  h("textarea", {
    class: "concealed",
    rows: 3,
    required: true,
    autocomplete: "off",
    spellcheck: "false",
    autocapitalize: "off",
  });

/** @param {() => Promise<void>} done */
export function askNewSecret(done) {
  const name = h("input", { type: "text", required: true, autocomplete: "off", pattern: "[a-z0-9][a-z0-9_\\-]{0,62}" });
  const value = valueInput();
  openDialog({
    title: "New secret",
    body: [field("Name", name, "Lower-case letters, digits, - and _."), field("Value", value, VALUE_HINT)],
    confirm: "Save secret",
    async submit() {
      const isTaken = (await secrets.list()).some((secret) => secret.name === name.value);
      if (isTaken) throw new Error("A secret has this name already. To change its value, press Replace in its row.");
      await save(name.value, value.value, done);
    },
  });
}

/** @type {(name: string, done: () => Promise<void>) => void} */
export function askReplaceSecret(name, done) {
  const value = valueInput();
  openDialog({
    title: `Replace ${name}`,
    body: [
      h("p", {}, "Runs use the new value from their next start. The old one is lost."),
      field("Value", value, VALUE_HINT),
    ],
    confirm: "Save secret",
    submit: () => save(name, value.value, done),
  });
}

/** @type {(name: string, value: string, done: () => Promise<void>) => Promise<void>} */
async function save(name, value, done) {
  await secrets.put(name, value);
  toast(`Saved ${name}.`);
  await done();
}

/** @type {(name: string, done: () => Promise<void>) => void} */
export function askDeleteSecret(name, done) {
  openDialog({
    title: "Delete this secret?",
    body: h("p", {}, "The value of ", h("strong", {}, name), " cannot be brought back."),
    confirm: "Delete secret",
    danger: true,
    submit: () => secrets.delete(name).then(done),
  });
}
