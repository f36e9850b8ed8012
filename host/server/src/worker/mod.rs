//! Workers: a process for each piece of a tenant's work.
//!
//! The server sends one line of JSON, and the worker answers with one. A further line tells it to stop, and if its
//! input closes, because the server has died, it ends at once. So a tenant's query can be ended whatever it is doing,
//! cannot take the server down, and never shares memory with another tenant's secrets.

mod component_files;

mod process;
pub mod protocol;

pub use process::{Ended, Worker};
pub use protocol::{ComponentFile, Job, SqlJob, TaskJob};

/// The hidden command that makes the program a worker.
pub const WORK_COMMAND: &str = "work";
