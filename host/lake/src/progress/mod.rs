//! How far a task has read its source. It is stored in the target, in the same commit as the task's rows.

mod cursor;
mod interval;
mod marker;
mod reader;
mod recall;
mod rejects;

pub use cursor::{Cursor, SnapshotRows};
pub use interval::{Interval, PinnedInterval, Rewrites, Start};
pub use marker::{Marker, Position, TaskId};
pub use reader::Reader;
pub use recall::{Progress, Recollection};
pub(crate) use rejects::REJECTS_SUFFIX;
pub use rejects::StagedRejects;
