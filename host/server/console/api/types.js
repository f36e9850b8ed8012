// The shapes of what the server sends. /openapi.json describes each field.

/**
 * @template T
 * @typedef {{items: T[], next: string | null}} Page
 */

/**
 * @typedef {{kind: string, message: string, retryable: boolean}} Failure
 * @typedef {{name: string, slots: number, threads: number, memory_bytes: number}} Pool
 * @typedef {{tenant: string | null, role: string, version: string, compute: Pool[]}} Me
 * @typedef {{read: number, inserted: number, updated: number, deleted: number, rejected: number}} RowCounts
 * @typedef {{catalog: string, namespace: string, name: string}} TableName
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
 */

/**
 * @typedef {object} Table
 * @property {TableName} name
 * @property {number} format_version
 * @property {string} location
 * @property {{name: string, type: string, required: boolean}[]} columns
 * @property {Record<string, string>} properties
 * @property {string | null} current_snapshot
 * @property {Position[]} positions
 */

/**
 * @typedef {object} Position
 * @property {string} workload
 * @property {string} task
 * @property {"source" | "target"} role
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
 * @property {Record<string, string | undefined>} summary
 */

/**
 * Specs may hold further keys, which the console passes through.
 * @typedef {{name: string, task: TaskSpec[], schedule?: string, timezone?: string, overlap?: string,
 *   compute?: string, maintenance?: Record<string, unknown>, [key: string]: unknown}} Spec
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

/** @typedef {{valid: boolean, tasks: {name: string, error: Failure | null, notices: string[]}[]}} Validation */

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
 * @typedef {object} TaskStanding
 * @property {string} name
 * @property {SourceProgress | null} source
 * @property {TableName | null} source_table
 * @property {TableName | null} target_table
 * @property {Failure | null} error
 */

/** @typedef {{dry_run?: boolean, full_refresh?: boolean, task?: string, components?: string[]}} RunRequest */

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
 * @property {{reference: string, name: string, version: number, digest: string}[]} components
 * @property {{at: string, message: string}[]} log
 * @property {TaskReport[]} tasks
 */

/**
 * @typedef {object} TaskReport
 * @property {string} name
 * @property {string} status
 * @property {string} write_state
 * @property {SourceProgress | null} source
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
 * @property {{action: string, row: Record<string, unknown>}[]} [preview]
 */

/**
 * @typedef {{name: string, used: number, limit: number, unit: string}} LimitUse
 * @typedef {{digest: string, log: string, limits: LimitUse[]}} ComponentReport
 * @typedef {{version: number, digest: string, bytes: number, interface_version: string | null,
 *   created_at: string}} Version
 * @typedef {{name: string, promoted: number, previous: number | null, versions: Version[]}} Component
 */

export {};
