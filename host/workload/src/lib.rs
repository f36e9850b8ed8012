//! Workloads: a file of tasks, a run of them, and the run's report.

mod limits;
mod report;
mod run;
mod spec;
mod start;
pub mod units;

pub use limits::{LimitUse, limit_use};
pub use report::{Failure, Report, Status, TaskReport};
pub use run::Observer;
pub use spec::{Workload, WorkloadTask, component};
pub use start::parse_start;
