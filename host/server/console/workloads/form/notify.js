/** @import { Spec } from "../../api/types.js" */
import { secrets } from "../../api/routes.js";
import { session } from "../../api/session.js";
import { secretIn } from "../../secrets/references.js";
import { fill, h } from "../../ui/dom.js";
import { checkbox, field, fieldRow, select, suggestingField, textInput } from "../../ui/fields.js";
import { card, padded } from "../../ui/layout.js";
import * as bind from "./bind.js";

/** @param {Spec} spec */
export function notifyCard(spec) {
  if (!session.me().has_webhooks && !spec.notify) {
    return card("Alerts", padded(h("p", { class: "hint" }, "The operator has not allowed any address for webhooks.")));
  }
  // These keep their values while the webhook is off.
  const notify = spec.notify ?? { url: "" };
  const fields = notifyFields(notify);
  const details = h("div", {}, spec.notify && fields);
  const toggle = checkbox("Call a webhook when a run fails", Boolean(spec.notify), (on) => {
    bind.put(spec, "notify", on && notify);
    fill(details, on && fields);
  });
  return card("Alerts", padded(toggle, details));
}

/** @param {bind.Keys} notify */
function notifyFields(notify) {
  const secret = secretIn(notify.url);
  const address = textInput(secret === null ? String(notify.url ?? "") : "", () => use("plain"), {
    required: true,
    placeholder: "https://",
  });
  const secretName = textInput(secret ?? "", () => use("secret"), { required: true });
  const secretNames = async () => (await secrets.list()).map(({ name }) => name);
  const ways = {
    plain: field("Webhook address", address, "One that the operator allows."),
    secret: suggestingField("Secret with the address", secretName, secretNames),
  };
  const slot = h("div", {}, secret === null ? ways.plain : ways.secret);

  /** @param {string} way */
  function use(way) {
    notify.url = way === "secret" ? { secret: secretName.value.trim() } : address.value.trim();
  }

  const chooser = select(
    [
      ["plain", "Here"],
      ["secret", "In a secret"],
    ],
    secret === null ? "plain" : "secret",
    (way) => {
      use(way);
      fill(slot, way === "secret" ? ways.secret : ways.plain);
    },
  );
  const lag = bind.text(notify, "lag", { placeholder: "Never" });
  return fieldRow(field("The address is", chooser), slot, field("Also at a lag of", lag, "A duration, such as 10m."));
}
