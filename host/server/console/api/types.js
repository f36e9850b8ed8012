// The shapes of what the server sends. /openapi.json describes each field.

/** @import { ExactNumber, Members } from "./json.js" */

/**
 * @template T
 * @typedef {{items: T[], next: string | null}} Page
 */

/**
 * @typedef {{kind: string, message: string, retryable: boolean}} Failure
 * @typedef {{name: string, slots: number, threads: number, memory_bytes: number}} Pool
 * @typedef {{read: number, inserted: number, updated: number, deleted: number, rejected: number}} RowCounts
 * @typedef {{catalog: string, namespace: string}} Place
 * @typedef {{catalog: string, namespace: string, name: string}} TableName
 * @typedef {{rows: number, repeated: boolean, notices: string[]}} Pushed
 */

/**
 * @typedef {object} Me
 * @property {string | null} tenant
 * @property {string} role
 * @property {string} version
 * @property {Pool[]} compute
 * @property {Record<string, number>} quotas
 * @property {{connections: string[], prefixes: Record<string, string>, catalogs: Record<string, string>}} grants
 * @property {Record<string, string>} limits The ceilings of components' limits.
 * @property {boolean} has_webhooks
 */

/**
 * @typedef {{id: string, role: string, label: string, created_at: string, expires_at: string | null,
 *   last_used_at: string | null}} Token
 * @typedef {{name: string, updated_at: string}} Secret
 * @typedef {{bytes: number, quota: number, measured_at: string | null}} Storage
 * @typedef {"runs_succeeded" | "runs_failed" | "runs_cancelled" | "queries" | "rows_read" | "rows_written"
 *   | "bytes_read" | "bytes_written" | "sandbox_ms" | "compute_ms" | "stored_bytes"} Measure
 * @typedef {{day: string} & Record<Measure, number>} DailyUsage
 */

/**
 * @typedef {{columns: string[], types: string[], rows: unknown[][], truncated: boolean}} Rows
 * @typedef {Place & {sql: string}} Script
 */

/**
 * @typedef {object} Statement
 * @property {number} number
 * @property {number} line
 * @property {"done" | "committed" | "failed" | "unknown"} status `done` is for one that only reads.
 * @property {RowCounts | null} changed
 * @property {boolean} repeated
 * @property {string[]} notices
 * @property {string} catalog
 * @property {string} namespace
 * @property {Rows | null} result
 */

/**
 * @typedef {object} QueryResult
 * @property {string[]} columns
 * @property {string[]} types
 * @property {unknown[][]} rows
 * @property {boolean} truncated
 * @property {RowCounts | null} changed
 * @property {string[]} notices
 * @property {number} milliseconds
 * @property {string} catalog
 * @property {string} namespace
 * @property {Statement[]} statements
 */

/**
 * @typedef {object} Table
 * @property {TableName} name
 * @property {number} format_version
 * @property {string} location
 * @property {{name: string, type: string, required: boolean, comment: string | null}[]} columns
 * @property {string[]} partitioning
 * @property {string | null} comment
 * @property {Record<string, string>} properties
 * @property {string | null} current_snapshot
 * @property {Position[]} positions
 * @property {ViewSource[]} [view_sources] If it is a materialized view.
 * @property {Failure | null} [view_error]
 */

/**
 * @typedef {object} Position
 * @property {string} workload
 * @property {string} task
 * @property {"source" | "target" | "reader"} role
 * @property {SourceKind | null} kind
 * @property {boolean} tracks
 * @property {Failure | null} error
 * @property {string | null} snapshot
 * @property {number} pending_snapshots
 * @property {number} lag_seconds
 */

/**
 * @typedef {object} Snapshot
 * @property {string} id
 * @property {number} version
 * @property {string} committed_at
 * @property {string} operation
 * @property {string[]} branches
 * @property {string[]} tags
 * @property {Record<string, string | undefined>} summary
 */

/**
 * Specs may hold further keys, which the console passes through.
 * @typedef {{name: string, task: TaskSpec[], schedule?: string, timezone?: string, overlap?: string,
 *   compute?: string, maintenance?: Record<string, unknown>, notify?: Record<string, unknown>,
 *   functions?: Record<string, string | FunctionKeys>, [key: string]: unknown}} Spec
 * @typedef {{component?: string, function?: string, [key: string]: unknown}} FunctionKeys
 * @typedef {{name: string, id?: string, after?: string | string[], catalog?: string, namespace?: string,
 *   sql?: string, component?: string, rejects?: string, track?: TrackSpec, latest?: Record<string, unknown>,
 *   [key: string]: unknown}} TaskSpec
 * @typedef {{table?: string, files?: string, delta?: string, postgres?: string,
 *   start?: string | Record<string, unknown>, [key: string]: unknown}} TrackSpec
 * @typedef {"iceberg" | "files" | "delta" | "postgres"} SourceKind
 */

/**
 * @typedef {object} Workload
 * @property {string} name
 * @property {number} revision
 * @property {boolean} paused
 * @property {Spec} spec
 * @property {string} updated_at
 * @property {string | null} next_run_at
 * @property {number | null} lag_seconds
 * @property {{id: string, status: string, created_at: string, finished_at: string | null} | null} last_run
 */

/**
 * @typedef {{revision: number, created_at: string, restored_from: number | null, spec: Spec}} Revision
 * @typedef {{name: string, error: Failure | null, notices: string[], progress: SourceProgress | null}} TaskValidation
 * @typedef {{valid: boolean, tasks: TaskValidation[]}} Validation
 */

/**
 * @typedef {object} SourceProgress
 * @property {SourceKind} [kind] It is left out for an Iceberg table.
 * @property {number} [retained_wal_bytes]
 * @property {string | null} from_snapshot
 * @property {string | null} to_snapshot
 * @property {number} pending_snapshots
 * @property {number} lag_seconds
 */

/**
 * @typedef {{name: string, table: TableName | null, progress: SourceProgress}} ViewSource
 * @typedef {{strategy: "incremental" | "full" | "none", reason: string, sources: ViewSource[]}} Refresh
 */

/**
 * @typedef {object} TaskStanding
 * @property {string} name
 * @property {SourceProgress | null} source
 * @property {TableName | null} source_table
 * @property {ViewSource[]} [view_sources] If the task refreshes a materialized view.
 * @property {TableName | null} target_table
 * @property {{source: TableName | null, target: TableName | null, read: TableName[]}} named These may not exist yet.
 * @property {Failure | null} error
 */

/**
 * @typedef {{dry_run?: boolean, full_refresh?: boolean, task?: string, components?: string[], last?: number,
 *   replay?: {from: string | null, to: string}, max_snapshots?: number, max_bytes?: number, deadline?: string,
 *   save_batch?: boolean}} RunRequest
 */

/**
 * @typedef {object} Run
 * @property {string} id
 * @property {string} workload
 * @property {string} status
 * @property {string} trigger
 * @property {boolean} dry_run
 * @property {boolean} full_refresh
 * @property {string} compute
 * @property {number | null} revision
 * @property {string} created_at
 * @property {string | null} started_at
 * @property {string | null} finished_at
 * @property {boolean} cancel_requested
 * @property {Failure | null} error
 * @property {{reference: string, name: string, shared: boolean, version: number, digest: string}[]} components
 * @property {{at: string, message: string}[]} log
 * @property {TaskReport[]} tasks
 */

/**
 * @typedef {object} TaskReport
 * @property {string} name
 * @property {string} status
 * @property {string} write_state
 * @property {SourceProgress | null} source
 * @property {Refresh | null} [refresh]
 * @property {RowCounts} rows
 * @property {Record<string, number>} [expectations] How many rows failed each.
 * @property {Failure | null} error
 * @property {string | null} snapshot
 * @property {string[]} notices
 * @property {Record<string, number | undefined>} milliseconds
 * @property {{files: number, files_skipped: number, bytes: number}} scanned
 * @property {number} attempts
 * @property {number | null} lag_at_start_seconds
 * @property {ComponentReport | null} [component]
 * @property {ComponentReport[]} [functions]
 * @property {ShownRow[]} [preview]
 * @property {{before: number, after: number, rows: ShownRow[]} | null} [difference]
 */

/**
 * @typedef {{action: string, row: Members}} ShownRow
 * @typedef {{name: string, used: number, limit: number, unit: string}} LimitUse
 * @typedef {{digest: string, log: string, limits: LimitUse[], cpu_ms?: number,
 *   counters?: Record<string, number | ExactNumber>, names?: string[]}} ComponentReport
 * @typedef {{version: number, digest: string, bytes: number, interface_version: string | null,
 *   created_at: string}} Version
 * @typedef {{name: string, promoted: number, previous: number | null, versions: Version[]}} Component
 * @typedef {Component & {following: string[], pinned: {workload: string, version: number}[]}} Release
 */

export {};
