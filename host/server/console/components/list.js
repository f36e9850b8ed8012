/** @import { Component, Workload } from "../api/types.js" */
import { components, workloads } from "../api/routes.js";
import { go, links } from "../shell/links.js";
import { button } from "../ui/buttons.js";
import { h } from "../ui/dom.js";
import { empty } from "../ui/feedback.js";
import { plural, relative } from "../ui/format.js";
import { card, listing, pageHeader } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { askUpload } from "./upload.js";
import { SHARED_PREFIX, usesOf, workloadNames } from "./usage.js";

/** @param {AbortSignal} signal */
export function componentsPage(signal) {
  const action = () => askUpload(undefined, (name) => go(links.component(name)));
  const upload = button("Upload component", { icon: "upload", tone: "primary", writes: true, action });
  const about = "Your own row logic and SQL functions as WebAssembly, run in a sandbox.";
  const { element } = live({
    signal,
    load: () => Promise.all([components.list(), components.shared(), workloads.list()]),
    render: ([own, shared, users]) => [
      h("div", { class: "card" }, own.length > 0 ? table(own, users, ownName) : none()),
      shared.length > 0 && card("Shared by the operator", sharedTable(shared, users)),
    ],
  });
  return h("div", { class: "page" }, pageHeader({ title: "Components", about, buttons: upload }), element);
}

function none() {
  /** @param {string} text */
  const code = (text) => h("code", {}, text);
  return empty("component", "No components yet", [
    ["Make one with ", code("serac new"), " and ", code("serac build"), ", and upload its .wasm file. "],
    [code("builtin:upsert"), ", ", code("builtin:cdc"), " and ", code("builtin:scd2"), " need no upload."],
  ]);
}

/** @param {Component} component */
function ownName({ name }) {
  return h("a", { class: "strong", href: links.component(name) }, name);
}

/** @type {(shared: Component[], users: Workload[]) => HTMLElement} */
function sharedTable(shared, users) {
  const asTasksNameThem = shared.map((each) => ({ ...each, name: SHARED_PREFIX + each.name }));
  return table(asTasksNameThem, users, ({ name }) => h("strong", {}, name));
}

/** @type {(all: Component[], users: Workload[], nameCell: (component: Component) => HTMLElement) => HTMLElement} */
function table(all, users, nameCell) {
  return listing(all, ({ name }) => name, [
    { title: "Name", cell: nameCell },
    { title: "Promoted", cell: ({ promoted }) => `Version ${promoted}` },
    { title: "Stored", cell: ({ versions }) => plural(versions.length, "version") },
    { title: "Used by", cell: ({ name }) => plural(workloadNames(usesOf(name, users)).length, "workload") },
    { title: "Last upload", cell: ({ versions: [newest] }) => newest && relative(newest.created_at) },
  ]);
}
