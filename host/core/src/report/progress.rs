//! Where a task stands in its source and its target.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{SnapshotId, TableName};

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum WriteState {
    Published,
    Unchanged,
    #[default]
    NotPublished,
    Unknown,
}

/// The interval `(from_snapshot, to_snapshot]`, and what is unread.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, ToSchema)]
pub struct SourceProgress {
    pub from_snapshot: Option<SnapshotId>,
    pub to_snapshot: Option<SnapshotId>,
    pub pending_snapshots: usize,
    /// The age of the oldest unread commit.
    pub lag_seconds: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partial: Option<Partial>,
}

/// A snapshot that is partly applied. It counts as pending.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, ToSchema)]
pub struct Partial {
    pub snapshot: SnapshotId,
    pub rows: u64,
    pub of_rows: u64,
}

/// A tracking task's two tables, and its place in each.
#[derive(Clone, Debug)]
pub struct Standing {
    /// If the source is a table of a catalog.
    pub source: Option<TableName>,
    pub progress: SourceProgress,
    pub target: TableName,
    /// The target's snapshot that holds the progress.
    pub published: Option<SnapshotId>,
}
