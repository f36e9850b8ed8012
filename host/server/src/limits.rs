//! What no request may exceed, whatever its tenant's quotas.

use std::time::Duration;

pub const DOCUMENT_BYTES: usize = 1 << 20;
pub const COMPONENT_BYTES: usize = 64 << 20;
pub const SQL_BYTES: usize = 256 << 10;
pub const RESULT_ROWS: usize = 10_000;
pub const RESULT_BYTES: usize = 8 << 20;
pub const REJECTS_SHOWN: usize = 1000;
pub const TASKS: usize = 100;
pub const TASK_NAME_BYTES: usize = 200;
pub const SPEC_DEPTH: usize = 32;
pub const SPEC_VALUES: usize = 10_000;
/// The server reads all of a tenant's specs at once. In this sum, each value counts for what it takes in memory.
pub const SPEC_BYTES_OF_A_TENANT: usize = 8 << 20;
/// For the logs and previews of all tasks of a run.
pub const REPORT_BYTES: usize = 1 << 20;
pub const MESSAGE_BYTES: usize = 8 << 10;
pub const PAGE_ITEMS: usize = 1000;
pub const TOKENS_OF_A_TENANT: i64 = 1000;
pub const SECRETS_OF_A_TENANT: usize = 200;
pub const SECRET_BYTES: usize = 64 << 10;
pub const REVISIONS_OF_A_WORKLOAD: u64 = 20;
pub const BATCHES_OF_A_TENANT: i64 = 10;
pub const BATCH_BYTES: u64 = 64 << 20;
pub const ALERTS_OF_A_TENANT: i64 = 100;
/// Of each query in a script but the last, and of them all together.
pub const EARLIER_RESULT_ROWS: usize = 100;
pub const EARLIER_RESULT_BYTES: usize = 1 << 20;
/// A body is sent in pieces of this size, and only a few of them wait for a client.
pub const CHUNK_BYTES: usize = 64 << 10;
/// Each holds a connection, and the server has only so many.
pub const OPEN_REQUESTS_OF_A_TENANT: u64 = 200;

pub const HEADER_TIME: Duration = Duration::from_secs(30);
pub const BODY_TIME: Duration = Duration::from_secs(120);
/// An idempotency key is remembered at least this long.
pub const IDEMPOTENCY_TIME: Duration = Duration::from_secs(24 * 60 * 60);
