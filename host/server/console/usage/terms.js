// What the operator allows the tenant.

/** @import { Me } from "../api/types.js" */
import { h } from "../ui/dom.js";
import { bytes, count, nothing, seconds } from "../ui/format.js";
import { listing, padded } from "../ui/layout.js";

/** @type {Record<string, [label: string, format: (amount: number) => string] | undefined>} */
const QUOTAS = {
  concurrent_runs: ["Runs at once", count],
  queued_runs: ["Runs in the queue", count],
  concurrent_queries: ["Queries at once", count],
  memory_bytes: ["Memory of a run or query", bytes],
  temporary_bytes: ["Temporary files of a run or query", bytes],
  stored_bytes: ["Stored", bytes],
  sandbox_seconds_per_day: ["Sandbox time in a day", seconds],
  component_versions: ["Versions of components", count],
  component_bytes: ["Size of all components", bytes],
  workloads: ["Workloads", count],
  requests_per_second: ["Requests in a second", count],
};

/** @param {Me} me */
export function quotaList({ quotas, limits }) {
  const rows = Object.entries(quotas).map(([key, amount]) => {
    const [label, format] = QUOTAS[key] ?? [key, count];
    return { label, most: format(amount) };
  });
  const ceilings = Object.entries(limits).map(([key, most]) => ({ label: `A component's ${key}`, most }));
  return listing([...rows, ...ceilings], ({ label }) => label, [
    { title: "Quota", cell: ({ label }) => label },
    { title: "At most", right: true, cell: ({ most }) => most },
  ]);
}

/** @param {Me} me */
export function grantList({ grants }) {
  const rows = [
    ...grants.connections.map((name) => ({ kind: "Connection", name, root: "" })),
    ...Object.entries(grants.prefixes).map(([name, root]) => ({ kind: "Prefix", name, root })),
    ...Object.entries(grants.catalogs).map(([name, root]) => ({ kind: "Shared catalog", name, root })),
  ];
  if (rows.length === 0) {
    return padded(
      h(
        "p",
        { class: "muted" },
        "Nothing yet. The operator can grant connections to databases, folders of files and shared catalogs for tasks to read.",
      ),
    );
  }
  return listing(rows, ({ kind, name }) => `${kind}/${name}`, [
    { title: "Kind", cell: ({ kind }) => kind },
    { title: "Name", cell: ({ name }) => name },
    { title: "Root", wraps: true, cell: ({ root }) => (root ? h("code", {}, root) : nothing()) },
  ]);
}
