/** @import { TableName } from "../api/types.js" */

/** @param {string[]} segments */
const address = (...segments) => `#/${segments.map(encodeURIComponent).join("/")}`;

export const links = {
  workbench: address("workbench"),
  workloads: address("workloads"),
  // Not under workloads/, where any word may be a workload's name.
  newWorkload: address("new-workload"),
  components: address("components"),
  tables: address("tables"),
  secrets: address("secrets"),
  tokens: address("tokens"),
  usage: address("usage"),
  /** @param {string} name */
  workload: (name) => address("workloads", name),
  /** @param {string} name */
  editWorkload: (name) => address("workloads", name, "edit"),
  /** @param {string} id */
  run: (id) => address("runs", id),
  /** @param {string} name */
  component: (name) => address("components", name),
  /** @param {TableName} table */
  table: ({ catalog, namespace, name }) => address("tables", catalog, namespace, name),
};

/** @param {string} link */
export function go(link) {
  location.hash = link;
}
