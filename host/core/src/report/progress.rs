//! Where a task stands in its source and its target.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::SnapshotId;

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum WriteState {
    Published,
    Unchanged,
    #[default]
    NotPublished,
    Unknown,
}

/// A source's kind says what its snapshots are: an Iceberg table's, a Delta table's versions, counts of files, or
/// positions in PostgreSQL's log.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum SourceKind {
    #[default]
    Iceberg,
    Files,
    Delta,
    Postgres,
}

impl SourceKind {
    fn is_iceberg(&self) -> bool {
        *self == Self::Iceberg
    }
}

/// The interval `(from_snapshot, to_snapshot]`, and what is unread.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, ToSchema)]
pub struct SourceProgress {
    #[serde(default, skip_serializing_if = "SourceKind::is_iceberg")]
    pub kind: SourceKind,
    pub from_snapshot: Option<SnapshotId>,
    pub to_snapshot: Option<SnapshotId>,
    pub pending_snapshots: usize,
    /// The age of the oldest unread commit.
    pub lag_seconds: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partial: Option<Partial>,
    /// The log that PostgreSQL keeps for the workload's slot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retained_wal_bytes: Option<u64>,
}

/// A snapshot that is partly applied. It counts as pending.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, ToSchema)]
pub struct Partial {
    pub snapshot: SnapshotId,
    pub rows: u64,
    pub of_rows: u64,
}
