/** @import { Child } from "./dom.js" */
import { actions, button, whileBusy } from "./buttons.js";
import { fill, h, uniqueId } from "./dom.js";
import { failure, loading } from "./feedback.js";

/**
 * A modal form. It closes once `submit` has succeeded, and otherwise shows why not.
 * @param {object} dialog
 * @param {string} dialog.title
 * @param {Child} dialog.body
 * @param {string} dialog.confirm The label of the button that submits.
 * @param {boolean} [dialog.danger]
 * @param {string} [dialog.waiting] What to say while a slow `submit` is under way.
 * @param {() => Promise<unknown>} dialog.submit
 */
export function openDialog({ title, body, confirm, danger, waiting, submit }) {
  const titleId = uniqueId();
  const outcome = h("div");
  const confirmButton = button(confirm, { tone: danger ? "danger" : "primary" });

  async function attempt() {
    fill(outcome, waiting && loading(waiting));
    try {
      await submit();
      dialog.close();
    } catch (error) {
      // Once the dialog has been dismissed, a toast reports it.
      if (!dialog.open) throw error;
      fill(outcome, failure(error));
    }
  }

  const form = h(
    "form",
    { class: "stack" },
    h("h2", { id: titleId }, title),
    body,
    outcome,
    actions(button("Cancel", { action: () => dialog.close() }), confirmButton),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    void whileBusy(confirmButton, attempt);
  };
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "aria-labelledby": titleId }, form);
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
}
