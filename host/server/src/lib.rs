//! The multi-tenant server.
//!
//! Its own process keeps the books: `api` answers requests, `store` holds what must last, and `scheduler` starts runs.
//! All that a tenant wrote, SQL or component, runs in a `worker`: a process that knows that tenant's catalogs alone,
//! and can be ended.

mod api;
mod connection;
mod error;
mod limits;
mod load;
mod model;
mod scheduler;
mod script;
mod serve;
mod server;
mod settings;
mod store;
#[cfg(test)]
mod tests;
mod tls;
mod webhooks;
mod worker;

pub use api::Operator;
pub use model::{Run, Standings, TaskStanding, TaskValidation, Validation};
pub use script::{Loaded, ResultRows, SCRIPT_MEDIA_TYPE, ScriptEvent, SqlAnswer, StatementOutcome, StatementStatus};
pub use serve::serve;
pub use server::Options;
pub use settings::DEFAULT_COMPUTE;
pub use tls::TlsFiles;
pub use worker::WORK_COMMAND;

/// What a worker is told, what it answers, and the limits that it keeps.
pub mod protocol {
    pub use crate::limits::{
        EARLIER_RESULT_BYTES, EARLIER_RESULT_ROWS, MESSAGE_BYTES, REJECTS_SHOWN, REPORT_BYTES, RESULT_BYTES,
        RESULT_ROWS,
    };
    pub use crate::model::{Column, Position, Snapshot, TableDetail, TableRole, Time, Usage};
    pub use crate::script::KeyedWrite;
    pub use crate::worker::protocol::{
        AnswerForm, ComponentFile, Instruction, Job, Message, Order, Outcome, PushJob, Reply, SqlJob, Supplied,
        TaskJob, Used,
    };
}
