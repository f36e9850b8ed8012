//! A [`Task`] applies what is new in its source to its target, exactly once. A [`Workload`] is a file of tasks.

mod bounds;
mod creation;
mod open;
mod outcome;
mod passes;
mod plan;
mod portion;
mod progress;
mod receipt;
mod refresh;
mod rejects;
mod reset;
mod round;
mod run;
mod target;
mod task;
mod trial;
mod upkeep;
mod validate;
mod work;
mod workload;

pub use bounds::Deadline;
pub use task::{Logic, Replay, RunOptions, Task};
pub use workload::{Location, Observer, Supplies, Workload, WorkloadTask, WrittenWorkload, component, limit_use};
