//! What all of Serac shares: errors, names, ids, units, a workload's spec and its report.

mod build_inputs;
mod cancellation;
pub mod cluster;
pub mod compiled;
mod error;
mod ids;
pub mod names;
pub mod report;
mod resources;
pub mod results;
pub mod runner;
pub mod secrets;
pub mod spec;
mod sync;
pub mod types;
pub mod units;
mod write_key;

pub use build_inputs::inputs_digest;
pub use cancellation::Cancellation;
pub use error::{Audience, Details, Error, ErrorKind, Hint, Result, Subject, panic_message};
pub use ids::{SnapshotId, TaskId, digest, digest_of_reader, lsn_text, new_run_id};
pub use names::TableName;
pub use resources::Resources;
pub use sync::lock;
pub use write_key::WriteKey;
