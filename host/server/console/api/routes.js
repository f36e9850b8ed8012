/**
 * @import { Component, DailyUsage, Me, Page, Pushed, QueryResult, Release, Revision, Rows, Run, RunRequest, Script,
 *   Secret, Snapshot, Spec, Storage, Table, TableName, TaskStanding, Token, Validation, Workload } from "./types.js"
 * @import { Query } from "./client.js"
 * @import { Watcher } from "./files.js"
 */
import { everyItem, request, requestOnce } from "./client.js";
import { download, upload } from "./files.js";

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

/** @type {(script: Script, maxRows: number, signal: AbortSignal) => Promise<QueryResult>} */
export const runSql = (script, maxRows, signal) =>
  requestOnce("POST", ["sql"], { body: { ...script, max_rows: maxRows }, signal });

/** @type {(script: Script, mediaType: string, forSpreadsheet: boolean, watcher: Watcher) => Promise<Blob>} */
export function exportRows(script, mediaType, forSpreadsheet, watcher) {
  const body = { ...script, for_spreadsheet: forSpreadsheet || undefined };
  return download("POST", ["sql"], { body, headers: { Accept: mediaType } }, watcher);
}

/** @type {(table: string, file: File, options: Query, watcher: Watcher) => Promise<Pushed>} The table is named as in SQL. */
export function importRows(table, file, options, watcher) {
  return upload(["tables", table, "rows"], { ...options, name: file.name }, file, watcher);
}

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
  put: (spec, revision) =>
    requestOnce("PUT", ["workloads", spec.name], { body: spec, query: { if_revision: revision } }),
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
  start: (name, body) => requestOnce("POST", ["workloads", name, "runs"], { body }),
  /** @type {(name: string) => Promise<Revision[]>} */
  revisions: (name) => everyItem(["workloads", name, "revisions"]),
  /** @type {(name: string, revision: number, current: number) => Promise<Workload>} */
  rollBack: (name, revision, current) =>
    request("POST", ["workloads", name, "rollback"], { body: { revision, if_revision: current } }),
};

export const runs = {
  /** @type {(query: Query) => Promise<Page<Run>>} */
  page: (query) => request("GET", ["runs"], { query }),
  /** @type {(id: string) => Promise<Run>} */
  get: (id) => request("GET", ["runs", id]),
  /** @type {(id: string) => Promise<Run>} */
  cancel: (id) => request("POST", ["runs", id, "cancel"]),
  /** @type {(id: string, task: string) => Promise<Rows>} */
  rejects: (id, task) => request("GET", ["runs", id, "rejects"], { query: { task } }),
  /** @type {(id: string) => Promise<Spec>} */
  spec: (id) => request("GET", ["runs", id, "spec"]),
  /** @type {(id: string, task: string) => Promise<Blob>} */
  batch: (id, task) => download("GET", ["runs", id, "batch"], { query: { task } }),
};

export const components = {
  /** @type {() => Promise<Component[]>} */
  list: () => everyItem(["components"]),
  /** @type {() => Promise<Component[]>} */
  shared: () => everyItem(["components"], { shared: "true" }),
  /** @type {(name: string) => Promise<Component>} */
  get: (name) => request("GET", ["components", name]),
  /** @type {(name: string, file: Blob) => Promise<{name: string, version: number, promoted: boolean}>} */
  upload: (name, file) =>
    request("PUT", ["components", name], { body: file, headers: { "Content-Type": "application/wasm" } }),
  /** @type {(name: string, way: "promote" | "rollback", version: number, force: boolean) => Promise<Release>} */
  release: (name, way, version, force) => request("POST", ["components", name, way], { body: { version, force } }),
  /** @type {(name: string) => Promise<null>} */
  delete: (name) => request("DELETE", ["components", name]),
  /** @type {(name: string, version: number) => Promise<null>} */
  deleteVersion: (name, version) => request("DELETE", ["components", name, "versions", String(version)]),
};

export const tokens = {
  /** @type {() => Promise<Token[]>} */
  list: () => everyItem(["tokens"]),
  /** @type {(body: {role: string, label: string, expires_in?: string}) => Promise<Token & {token: string}>} */
  add: (body) => request("POST", ["tokens"], { body }),
  /** @type {(id: string) => Promise<null>} */
  revoke: (id) => request("DELETE", ["tokens", id]),
};

export const secrets = {
  /** @type {() => Promise<Secret[]>} */
  list: () => everyItem(["secrets"]),
  /** @type {(name: string, value: string) => Promise<Secret>} */
  put: (name, value) => request("PUT", ["secrets", name], { body: new Blob([value], { type: "text/plain" }) }),
  /** @type {(name: string) => Promise<null>} */
  delete: (name) => request("DELETE", ["secrets", name]),
};

export const usage = {
  /** @type {(from: string) => Promise<DailyUsage[]>} */
  since: (from) => everyItem(["usage"], { from }),
  /** @type {() => Promise<Storage>} */
  storage: () => request("GET", ["storage"]),
};
