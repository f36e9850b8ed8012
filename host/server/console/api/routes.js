/**
 * @import { Component, Me, Page, QueryResult, Run, RunRequest, Snapshot, Spec, Table, TableName, TaskStanding,
 *   Validation, Workload } from "./types.js"
 * @import { Query } from "./client.js"
 */
import { everyItem, request } from "./client.js";

/** @type {(path: string[], query?: Query) => Promise<string[]>} */
async function names(path, query) {
  /** @type {{name: string}[]} */
  const items = await everyItem(path, query);
  return items.map((item) => item.name);
}

/** @param {TableName} table */
const tablePath = ({ catalog, namespace, name }) => ["catalogs", catalog, "namespaces", namespace, "tables", name];

/** @type {(token: string) => Promise<Me>} */
export const whoAmI = (token) => request("GET", ["me"], { token });

/** @type {(body: {sql: string, catalog?: string, max_rows: number}, signal: AbortSignal) => Promise<QueryResult>} */
export const runSql = (body, signal) => request("POST", ["sql"], { body, signal });

export const catalogs = {
  list: () => names(["catalogs"]),
  /** @type {(catalog: string, parent?: string) => Promise<string[]>} */
  namespaces: (catalog, parent) => names(["catalogs", catalog, "namespaces"], { parent }),
  /** @type {(catalog: string, namespace: string) => Promise<string[]>} */
  tables: (catalog, namespace) => names(["catalogs", catalog, "namespaces", namespace, "tables"]),
  /** @type {(table: TableName) => Promise<Table>} */
  table: (table) => request("GET", tablePath(table)),
  /** @type {(table: TableName, query: Query) => Promise<Page<Snapshot>>} */
  snapshots: (table, query) => request("GET", [...tablePath(table), "snapshots"], { query }),
};

export const workloads = {
  /** @type {() => Promise<Workload[]>} */
  list: () => everyItem(["workloads"]),
  /** @type {(name: string) => Promise<Workload>} */
  get: (name) => request("GET", ["workloads", name]),
  /** @type {(spec: Spec, revision: number) => Promise<Workload>} Revision 0 creates it. */
  put: (spec, revision) => request("PUT", ["workloads", spec.name], { body: spec, query: { if_revision: revision } }),
  /** @type {(spec: Spec) => Promise<Validation>} */
  validate: (spec) => request("POST", ["workloads", spec.name, "validate"], { body: spec }),
  /** @type {(name: string) => Promise<null>} */
  delete: (name) => request("DELETE", ["workloads", name]),
  /** @type {(name: string, paused: boolean) => Promise<Workload>} */
  setPaused: (name, paused) => request("POST", ["workloads", name, paused ? "pause" : "resume"]),
  /** @type {(name: string) => Promise<{tasks: TaskStanding[]}>} */
  status: (name) => request("GET", ["workloads", name, "status"]),
  /** @type {(name: string, task: string, to: string) => Promise<unknown>} */
  reset: (name, task, to) => request("POST", ["workloads", name, "reset"], { body: { task, to, confirm: true } }),
  /** @type {(name: string, body: RunRequest) => Promise<Run>} */
  start: (name, body) => request("POST", ["workloads", name, "runs"], { body }),
};

export const runs = {
  /** @type {(query: Query) => Promise<Page<Run>>} */
  page: (query) => request("GET", ["runs"], { query }),
  /** @type {(id: string) => Promise<Run>} */
  get: (id) => request("GET", ["runs", id]),
  /** @type {(id: string) => Promise<Run>} */
  cancel: (id) => request("POST", ["runs", id, "cancel"]),
  /** @type {(id: string, task: string) => Promise<QueryResult>} */
  rejects: (id, task) => request("GET", ["runs", id, "rejects"], { query: { task } }),
};

export const components = {
  /** @type {() => Promise<Component[]>} */
  list: () => everyItem(["components"]),
  /** @type {(name: string) => Promise<Component>} */
  get: (name) => request("GET", ["components", name]),
  /** @type {(name: string, file: Blob) => Promise<{name: string, version: number, promoted: boolean}>} */
  upload: (name, file) => request("PUT", ["components", name], { body: file }),
  /** @type {(name: string, version: number) => Promise<Component>} */
  promote: (name, version) => request("POST", ["components", name, "promote"], { body: { version } }),
  /** @type {(name: string) => Promise<Component>} */
  rollBack: (name) => request("POST", ["components", name, "rollback"]),
  /** @type {(name: string) => Promise<null>} */
  delete: (name) => request("DELETE", ["components", name]),
  /** @type {(name: string, version: number) => Promise<null>} */
  deleteVersion: (name, version) => request("DELETE", ["components", name, "versions", String(version)]),
};
