/** @import { TaskSpec } from "../../api/types.js" */
import { isObject, writeJson } from "../../api/json.js";
import { secrets } from "../../api/routes.js";
import { editorField } from "../../editor/editor.js";
import { button } from "../../ui/buttons.js";
import { openDialog } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { choicesOf, field, select, textInput } from "../../ui/fields.js";
import * as bind from "./bind.js";

/**
 * A component's config, any value of which may stand for a secret.
 * @param {TaskSpec} task
 */
export function configField(task) {
  const editor = bind.jsonObject(task, "config", "Config", '{"version_column": "version"}');

  async function addSecret() {
    if (editor.isUnreadable) return void editor.reportValidity();
    const names = (await secrets.list()).map(({ name }) => name);
    if (names.length === 0)
      throw new Error("There are no secrets yet. Add one under Secrets; this form keeps your changes.");
    askSecret(names, (key, secret) => {
      const config = isObject(task.config) ? task.config : {};
      editor.value = writeJson({ ...config, [key]: { secret } }, "  ");
    });
  }

  const element = editorField(editor);
  const hint = h("p", { class: "hint" }, "The component gets the secret's value. The workload holds only its name.");
  element.append(
    h("div", { class: "beside" }, button("Use a secret", { icon: "lock", small: true, action: addSecret }), hint),
  );
  return element;
}

/** @type {(names: string[], add: (key: string, secret: string) => void) => void} */
function askSecret(names, add) {
  let key = "";
  let secret = names[0] ?? "";
  openDialog({
    title: "Use a secret in the config",
    body: [
      field(
        "Config key",
        textInput(key, (text) => (key = text.trim()), { required: true, placeholder: "api_key" }),
      ),
      field(
        "Secret",
        select(choicesOf(names), secret, (chosen) => (secret = chosen)),
      ),
    ],
    confirm: "Add to config",
    submit: async () => add(key, secret),
  });
}
