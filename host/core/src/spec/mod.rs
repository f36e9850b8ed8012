//! A workload as it is written, and the order and the times at which its tasks start.

mod limits;
mod outline;
mod schedule;
mod start;
mod task;
mod workload;

pub use self::limits::{Limits, parse_limits};
pub use self::outline::{Outline, RetryPolicy, TaskOutline};
pub use self::schedule::Schedule;
pub use self::start::{Resume, Start, parse_resume};
pub use self::task::{NewColumns, OnError, Reads, TaskSpec, TrackSpec, list};
pub use self::workload::{Overlap, Spec, toml_to_json};
