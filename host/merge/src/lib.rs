//! The one way in which rows change.
//!
//! A [`Job`] is a write that is planned against one state of its target. Running it collects the source rows, locates
//! their matches, decides about them and writes files. A [`Committer`] then publishes those files.

mod actions;
mod blame;
mod commit;
mod context;
mod decide;
mod dependence;
mod failures;
mod formula;
mod function_use;
mod index;
mod job;
mod join;
mod locate;
pub mod maintenance;
mod memory;
mod merged_rows;
mod meter;
mod pairs;
mod parallel;
mod run;
mod source_rows;
mod target;
#[cfg(test)]
mod tests;
mod width;
mod write;

pub use actions::{RejectStage, Side};
pub use commit::{Attempt, Commit, Committer, Untracked};
pub use context::Context;
pub use decide::{BatchFile, Clause, Clauses, ComponentDecider, Guest, Setter, guest_batches};
pub use failures::{Failures, Tolerance, too_late};
pub use formula::{Formula, Input, Sides};
pub use function_use::FunctionUse;
pub use job::{Append, Edit, Job, JobProgress, Loader, Merge, Remote, Step};
pub use join::Join;
pub use memory::Memory;
pub use meter::Meter;
pub use run::Written;
pub use target::{Target, TargetFiles};
pub use write::{Mode, Rejects, Replaces, WriteResult};

/// The stages of a job, for a cluster that runs each in parts.
pub mod stages {
    pub use crate::parallel::in_parallel;
    pub use crate::run::{MergeDriver, write_with};
    pub use crate::source_rows::{BUCKETS, Size, Spill, Staged, budget, by_key, bytes_of, decoded, parts, reservation};
    pub use crate::target::{FileId, RowsByFile};
    pub use crate::write::{Output, PREVIEWED_ROWS, Removal, Sink};
    pub use serac_spark::spill::hashed;
}
