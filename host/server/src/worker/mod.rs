//! Workers: a process for each piece of a tenant's work.
//!
//! The server sends an order and then instructions, and the worker sends messages, each as a line of JSON. If its input
//! closes, because the server has died, the worker ends at once. So a tenant's query can be ended whatever it is doing,
//! cannot take the server down, and never shares memory with another tenant's secrets.

mod component_files;
mod exchange;
mod job;
mod process;
pub mod protocol;
mod query;
mod storage;
mod validation;

pub use exchange::Listener;
pub use job::{Ended, Worker};
pub use process::{Process, WORK_COMMAND};
pub use protocol::{AnswerForm, ComponentFile, Job, PushJob, SqlJob, Supplied, TaskJob};
