/**
 * @import { Child } from "./dom.js"
 * @import { IconName } from "./icons.js"
 */
import { session } from "../api/session.js";
import { h } from "./dom.js";
import { toastFailure } from "./feedback.js";
import { icon } from "./icons.js";

/**
 * @typedef {object} ButtonOptions
 * @property {() => unknown} [action] Without one, the button submits its form.
 * @property {IconName} [icon]
 * @property {"primary" | "danger" | "quiet"} [tone]
 * @property {boolean} [small]
 * @property {boolean} [iconOnly] The label is then only read out, and shown on hover.
 * @property {boolean} [writes] A read-only token cannot press it.
 * @property {string | false} [unavailable] Why it cannot be pressed now.
 */

/** @type {(label: string, options: ButtonOptions) => HTMLButtonElement} */
export function button(label, options) {
  const { action, iconOnly } = options;
  const reason = options.writes && !session.canWrite() ? "Your token can only read" : options.unavailable;

  /** @param {MouseEvent} event */
  function press(event) {
    // The first click's action may be over before the second comes, and another button may have taken its place.
    const isSecondClick =
      event.detail > 1 && (options.writes || options.tone === "primary" || options.tone === "danger");
    if (isSecondClick) event.preventDefault();
    else if (action) void whileBusy(/** @type {Element} */ (event.currentTarget), action);
  }

  return h(
    "button",
    {
      type: action ? "button" : "submit",
      class: ["button", options.tone, options.small && "small", iconOnly && "icon-only"].filter(Boolean).join(" "),
      disabled: Boolean(reason),
      title: reason || (iconOnly && label),
      "aria-label": iconOnly && label,
      onclick: press,
    },
    options.icon && icon(options.icon),
    !iconOnly && label,
  );
}

/**
 * Runs an action unless the control's last one is still under way, and reports its failure.
 * @type {(control: Element, action: () => unknown) => Promise<void>}
 */
export async function whileBusy(control, action) {
  if (control.hasAttribute("aria-busy")) return;
  control.setAttribute("aria-busy", "true");
  try {
    await action();
  } catch (error) {
    toastFailure(error);
  } finally {
    control.removeAttribute("aria-busy");
  }
}

/** @type {(...children: Child[]) => HTMLElement} */
export function actions(...children) {
  return h("div", { class: "actions" }, children);
}
