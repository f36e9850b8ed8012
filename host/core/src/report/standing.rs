use super::{SourceProgress, ViewSource};
use crate::{SnapshotId, TableName};

/// A tracking task's tables, and its place in each.
#[derive(Clone, Debug, Default)]
pub struct Standing {
    /// If the source is a table of a catalog.
    pub source: Option<TableName>,
    /// If the target is a materialized view, these stand in place of the one source.
    pub view_sources: Option<Vec<ViewSource>>,
    pub progress: SourceProgress,
    /// `None` while it is yet to be made.
    pub target: Option<TableName>,
    /// The target's snapshot that holds the progress.
    pub published: Option<SnapshotId>,
}
