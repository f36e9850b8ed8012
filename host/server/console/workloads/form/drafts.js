// Unsaved work, which outlasts a reload and a visit to another page.

/** @import { Spec } from "../../api/types.js" */
import { parseJson, writeJson } from "../../api/json.js";
import { session } from "../../api/session.js";

/** @typedef {{spec: Spec, base: number}} Draft `base` is the revision that was edited, or 0 for a new workload. */

/** @param {string | undefined} workload */
const slotOf = (workload) => `draft.${workload ?? ""}`;

/** @type {(workload: string | undefined) => Draft | null} */
export const recallDraft = (workload) =>
  /** @type {Draft | null} */ (parseJson(session.recall(slotOf(workload)) ?? "null"));

/** @type {(workload: string | undefined, draft: Draft) => void} */
export const keepDraft = (workload, draft) => session.remember(slotOf(workload), writeJson(draft));

/** @param {string | undefined} workload */
export const dropDraft = (workload) => session.forget(slotOf(workload));
