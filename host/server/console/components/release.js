// Promotion and rollback, which decide the version that workloads run.

/**
 * @import { Release } from "../api/types.js"
 * @import { Child } from "../ui/dom.js"
 * @import { Use } from "./usage.js"
 */
import { hasStatus } from "../api/errors.js";
import { components } from "../api/routes.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { failure, toast } from "../ui/feedback.js";
import { checkbox } from "../ui/fields.js";
import { plural } from "../ui/format.js";
import { facts } from "../ui/layout.js";
import { reworded } from "../workloads/wording.js";
import { workloadNames } from "./usage.js";

/**
 * @param {object} release
 * @param {string} release.name
 * @param {"promote" | "rollback"} release.way
 * @param {number} release.version The one that the pressed button named. The server promotes that one, or none.
 * @param {Use[]} release.uses
 * @param {() => Promise<void>} release.refresh
 */
export function askRelease({ name, way, version, uses, refresh }) {
  let force = false;
  /** Whether the page was out of date, which no force mends. */
  let isStale = false;
  const forcing = h(
    "div",
    { hidden: true },
    checkbox("Go ahead all the same", force, (checked) => (force = checked)),
  );
  const title = way === "promote" ? `Promote version ${version}` : `Roll back to version ${version}`;

  async function submit() {
    try {
      toast(outcome(await components.release(name, way, version, force)));
    } catch (error) {
      isStale = way === "rollback" && hasStatus(error, 409) && (await components.get(name)).previous !== version;
      if (isStale) forcing.hidden = true;
      else if (hasStatus(error, 409, 422)) forcing.hidden = false;
      throw error;
    } finally {
      await refresh();
    }
  }

  openDialog({
    title: `${title}?`,
    body: [effects(uses), forcing],
    confirm: way === "promote" ? "Promote" : "Roll back",
    waiting: "Validating the workloads that follow it…",
    explain: (error) =>
      failure(
        reworded(error),
        isStale ? "The component has changed since this page was loaded" : "Nothing was changed",
      ),
    submit,
  });
}

/** @type {(uses: Use[]) => Child} */
function effects(uses) {
  if (uses.length === 0) return h("p", {}, "No workload uses this component yet.");
  const following = workloadNames(uses.filter(({ pinned }) => pinned === null));
  const pins = new Set(
    uses.flatMap(({ workload, pinned }) => (pinned === null ? [] : `${workload}, at version ${pinned}`)),
  );
  /** @param {string[]} lines */
  const list = (lines) => (lines.length > 0 ? lines.map((line) => h("div", {}, line)) : "None");
  return [
    h("p", {}, "Each workload that follows the component is validated first, and runs this version from its next run."),
    facts(
      [
        ["Following", list(following)],
        ["Pinned, and so unchanged", list([...pins])],
      ],
      "down",
    ),
  ];
}

/** @param {Release} release */
function outcome({ promoted, following, pinned }) {
  const kept = pinned.map(({ workload, version }) => ` ${workload} stays pinned to version ${version}.`);
  return `Version ${promoted} is promoted, for ${plural(following.length, "workload")}.${kept.join("")}`;
}
