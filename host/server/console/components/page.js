/**
 * @import { Component, Version } from "../api/types.js"
 * @import { Use } from "./usage.js"
 */
import { components, workloads } from "../api/routes.js";
import { links } from "../shell/links.js";
import { badge } from "../ui/badges.js";
import { actions, button } from "../ui/buttons.js";
import { h } from "../ui/dom.js";
import { empty } from "../ui/feedback.js";
import { bytes, relative, shortDigest } from "../ui/format.js";
import { card, listing, pageHeader } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { askDeleteComponent, askDeleteVersion, askDryRun } from "./dialogs.js";
import { askRelease } from "./release.js";
import { askUpload } from "./upload.js";
import { usesOf, workloadNames } from "./usage.js";

/** @typedef {{component: Component, uses: Use[], refresh: () => Promise<void>}} Shown */

/** @type {(signal: AbortSignal, name: string) => HTMLElement} */
export function componentPage(signal, name) {
  const view = live({
    signal,
    load: () => Promise.all([components.get(name), workloads.list()]),
    render([component, all], refresh) {
      const shown = { component, uses: usesOf(name, all), refresh };
      return [header(shown), card("Versions", versions(shown)), card("Used by", users(shown))];
    },
  });
  return h("div", { class: "page" }, view.element);
}

/** @param {Shown} shown */
function header({ component: { name, previous }, uses, refresh }) {
  return pageHeader({
    trail: [["Components", links.components]],
    title: name,
    about: "Workloads that name no version run the promoted one, from their next run.",
    buttons: [
      button("Delete", {
        icon: "trash",
        tone: "quiet",
        writes: true,
        unavailable: uses.length > 0 && "A workload uses it",
        action: () => askDeleteComponent(name),
      }),
      button(previous === null ? "Roll back" : `Roll back to version ${previous}`, {
        icon: "undo",
        writes: true,
        unavailable: previous === null && "No other version was promoted before",
        action: () => previous !== null && askRelease({ name, way: "rollback", version: previous, uses, refresh }),
      }),
      button("Upload version", {
        icon: "upload",
        tone: "primary",
        writes: true,
        action: () => askUpload(name, refresh),
      }),
    ],
  });
}

/** @param {Shown} shown */
function versions(shown) {
  const { promoted, versions: all } = shown.component;
  return listing(all, ({ version }) => String(version), [
    {
      title: "Version",
      cell: ({ version }) =>
        h(
          "span",
          { class: "beside strong" },
          `Version ${version}`,
          version === promoted && badge("good", "Promoted", "check"),
        ),
    },
    { title: "Digest", cell: ({ digest }) => shortDigest(digest) },
    { title: "Size", cell: (version) => bytes(version.bytes) },
    { title: "Interface", cell: ({ interface_version }) => interface_version },
    { title: "Uploaded", cell: ({ created_at }) => relative(created_at) },
    { title: "Actions", right: true, cell: (version) => versionButtons(shown, version) },
  ]);
}

/** @type {(shown: Shown, version: Version) => HTMLElement} */
function versionButtons({ component: { name, promoted }, uses, refresh }, { version }) {
  const isPromoted = version === promoted && "It is promoted";
  const common = { small: true, writes: true };
  return actions(
    button("Dry run", {
      ...common,
      unavailable: uses.length === 0 && "No workload uses this component",
      action: () => askDryRun(`${name}@${version}`, workloadNames(uses)),
    }),
    button("Promote", {
      ...common,
      unavailable: isPromoted,
      action: () => askRelease({ name, way: "promote", version, uses, refresh }),
    }),
    button(`Delete version ${version}`, {
      ...common,
      icon: "trash",
      iconOnly: true,
      tone: "quiet",
      unavailable: isPromoted || (uses.some(({ pinned }) => pinned === version) && "A workload pins it"),
      action: () => askDeleteVersion(name, version, refresh),
    }),
  );
}

/** @param {Shown} shown */
function users({ component, uses }) {
  const hint = ["Name ", h("code", {}, component.name), " as the component of a task or a function to run it."];
  if (uses.length === 0) return empty("workload", "No workload uses it", hint);
  return listing(uses, ({ workload, user }) => `${workload}/${user}`, [
    { title: "Workload", cell: ({ workload }) => h("a", { href: links.workload(workload) }, workload) },
    { title: "In", cell: ({ user }) => user },
    { title: "Runs", cell: ({ pinned }) => (pinned === null ? "The promoted version" : `Version ${pinned}, pinned`) },
  ]);
}
