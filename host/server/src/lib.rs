//! The multi-tenant server.
//!
//! Its own process keeps the books: `api` answers requests, `store` holds what must last, and `scheduler` starts runs.
//! All that a tenant wrote, SQL or component, runs in a `worker`: a process that knows that tenant's catalogs alone,
//! and can be ended.

mod api;
mod error;
mod limits;
mod load;
mod model;
mod scheduler;
mod serve;
mod server;
mod settings;
mod store;
#[cfg(test)]
mod tests;
mod worker;

pub use api::Operator;
pub use model::{Run, SqlAnswer, Standings, TaskStanding, TaskValidation, Validation};
pub use serve::serve;
pub use server::Options;
pub use settings::DEFAULT_COMPUTE;
pub use worker::WORK_COMMAND;

/// What a worker is told, what it answers, and the limits that it keeps.
pub mod protocol {
    pub use crate::limits::{MESSAGE_BYTES, REJECTS_SHOWN, REPORT_BYTES, RESULT_BYTES, RESULT_ROWS};
    pub use crate::model::{Column, Position, Snapshot, TableDetail, TableRole, Time, Usage};
    pub use crate::worker::protocol::{ComponentFile, Job, Order, Outcome, Reply, SqlJob, TaskJob};
}
