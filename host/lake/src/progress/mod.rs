//! How far a task has read its source. It is stored in the target, in the same commit as the task's rows.

mod checkpoint;
mod cursor;
mod events;
mod first_load;
mod foreign;
mod gap;
mod interval;
mod lineage;
mod marker;
mod reader;
mod recall;
mod rejects;
mod start;
mod view;

pub use checkpoint::{Checkpoint, IcebergCheckpoint, Position};
pub use cursor::{Cursor, SnapshotRows};
pub use events::{EventsCheckpoint, EventsForm};
pub use first_load::OrderedFiles;
pub use foreign::{
    CopySnapshot, DeltaCheckpoint, DeltaCursor, FilesCheckpoint, LogPosition, PostgresCheckpoint, Replica, SideTable,
    TableLayout,
};
pub use interval::{Appended, PinnedSnapshots, Rewrites, SnapshotInterval};
pub use marker::Marker;
pub use reader::Reader;
pub use recall::{Progress, RecalledProgress};
pub use rejects::{OutdatedRejects, StagedRejects};
pub use view::{Base, ViewCheckpoint};
