/** @import { Run, TaskReport } from "../api/types.js" */
import { hasStatus } from "../api/errors.js";
import { runs } from "../api/routes.js";
import { saveFile } from "../transfer/save.js";
import { button } from "../ui/buttons.js";
import { shortRunId } from "../ui/format.js";
import { isOpen } from "./state.js";

const NOT_SAVED =
  "No batch is kept for this task. To save one, go to the workload, press “Start with options”, " +
  "and tick “Save the batch on which a component fails”.";

/**
 * Downloads the rows on which a component failed, to make a test case of.
 * @type {(run: Run, task: TaskReport) => HTMLElement | null}
 */
export function batchButton(run, task) {
  const isComponentsFault = Boolean(task.component) && ["component", "limit"].includes(task.error?.kind ?? "");
  if (isOpen(run) || !isComponentsFault) return null;
  async function action() {
    try {
      saveFile(await runs.batch(run.id, task.name), `${task.name}-${shortRunId(run.id)}.batch`);
    } catch (error) {
      throw hasStatus(error, 404) ? new Error(NOT_SAVED) : error;
    }
  }
  return button("Download the failing batch", { icon: "download", small: true, writes: true, action });
}
