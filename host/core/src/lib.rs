//! What all of Serac shares: errors, names, ids, units, a workload's spec and its report.

mod cancellation;
pub mod cluster;
pub mod compiled;
mod error;
mod ids;
pub mod names;
pub mod report;
mod resources;
pub mod runner;
pub mod spec;
mod sync;
pub mod types;
pub mod units;

pub use cancellation::Cancellation;
pub use error::{Audience, Details, Error, ErrorKind, Hint, Result, Subject, panic_message};
pub use ids::{SnapshotId, TaskId, digest, lsn_text, new_run_id};
pub use names::TableName;
pub use resources::Resources;
pub use sync::lock;
