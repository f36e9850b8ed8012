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
 * @param {boolean} [dialog.wide]
 * @param {(error: unknown) => Child} [dialog.explain] Shows why `submit` failed.
 * @param {(closed: AbortSignal) => Promise<unknown>} dialog.submit
 */
export function openDialog({ title, body, confirm, danger, waiting, wide, explain = failure, submit }) {
  const closed = new AbortController();
  const titleId = uniqueId();
  const outcome = h("div");
  const confirmButton = button(confirm, { tone: danger ? "danger" : "primary" });

  async function attempt() {
    fill(outcome, waiting && loading(waiting));
    try {
      await submit(closed.signal);
      dialog.close();
    } catch (error) {
      // Once the dialog has been dismissed, a toast reports it.
      if (!dialog.open) throw error;
      fill(outcome, explain(error));
      outcome.scrollIntoView({ block: "nearest" });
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
  const dialog = show(form, titleId, wide);
  dialog.addEventListener("close", () => closed.abort());
}

/**
 * A modal that only shows something.
 * @type {(title: string, body: Child, wide?: boolean) => void}
 */
export function openNote(title, body, wide) {
  const titleId = uniqueId();
  const close = button("Close", { action: () => dialog.close() });
  const dialog = show(
    h("div", { class: "stack" }, h("h2", { id: titleId }, title), body, actions(close)),
    titleId,
    wide,
  );
}

/** @type {(content: HTMLElement, titleId: string, wide?: boolean) => HTMLDialogElement} */
function show(content, titleId, wide) {
  const dialog = h("dialog", { class: wide && "wide", "aria-labelledby": titleId }, content);
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
