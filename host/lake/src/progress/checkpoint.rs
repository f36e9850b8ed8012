//! Which source a task reads, and how far it has come there.

use iceberg::spec::Snapshot;
use serac_core::{SnapshotId, lsn_text};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    Cursor, DeltaCheckpoint, EventsCheckpoint, FilesCheckpoint, PostgresCheckpoint, Replica, SideTable, ViewCheckpoint,
};
use crate::{SnapshotIds, Table};

/// A snapshot, named so that its index in the history is known even after it has expired.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Position {
    pub snapshot_id: SnapshotId,
    pub sequence_number: i64,
}

impl Position {
    pub fn of(snapshot: &Snapshot) -> Self {
        Self { snapshot_id: snapshot.id(), sequence_number: snapshot.sequence_number() }
    }
}

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Checkpoint {
    Iceberg(IcebergCheckpoint),
    Files(FilesCheckpoint),
    Delta(DeltaCheckpoint),
    Postgres(Box<PostgresCheckpoint>),
    Events(Box<EventsCheckpoint>),
    View(ViewCheckpoint),
}

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct IcebergCheckpoint {
    pub uuid: Uuid,
    pub branch: String,
    /// The last snapshot that was applied. With none, all of the source is still to be read.
    pub position: Option<Position>,
    /// With no `position`: the source was empty, so each of its commits is to be read, and there is no first load.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub from_empty: bool,
    /// How much is applied of what follows `position`: the next snapshot, or with no `position` the first load.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cursor: Option<Cursor>,
    /// A snapshot with no known parent, which the user has confirmed to follow `position`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confirmed_next: Option<SnapshotId>,
}

impl IcebergCheckpoint {
    pub fn new(source: &Table, branch: &str, position: Option<Position>) -> Self {
        let metadata = source.metadata();
        // A branch that once had a head is being replaced, and its next commit may seem to delete rows.
        let has_never_had_rows = metadata.snapshot_for_ref(branch).is_none() && metadata.history().is_empty();
        Self {
            uuid: metadata.uuid(),
            branch: branch.into(),
            position,
            from_empty: position.is_none() && has_never_had_rows,
            cursor: None,
            confirmed_next: None,
        }
    }
}

impl Checkpoint {
    /// The checkpoint, if it is in the Iceberg table with this id.
    pub fn in_table(&self, uuid: Uuid) -> Option<&IcebergCheckpoint> {
        match self {
            Self::Iceberg(checkpoint) if checkpoint.uuid == uuid => Some(checkpoint),
            _ => None,
        }
    }

    /// The table that holds what the checkpoint has no room for.
    pub fn side_table(&self) -> Option<&SideTable> {
        match self {
            Self::Files(checkpoint) => Some(&checkpoint.journal),
            Self::Postgres(checkpoint) => checkpoint.replica.as_ref().map(|replica| &replica.table),
            Self::Events(checkpoint) => Some(&checkpoint.log.table),
            Self::Iceberg(_) | Self::Delta(_) | Self::View(_) => None,
        }
    }

    /// That table, if only one snapshot of it counts.
    pub fn replica_mut(&mut self) -> Option<&mut Replica> {
        match self {
            Self::Postgres(checkpoint) => checkpoint.replica.as_mut(),
            Self::Events(checkpoint) => Some(&mut checkpoint.log),
            Self::Iceberg(_) | Self::Files(_) | Self::Delta(_) | Self::View(_) => None,
        }
    }

    /// What has been read, in words that follow "has read".
    pub(super) fn describe(&self) -> String {
        let reached = match self {
            Self::Iceberg(checkpoint) => checkpoint.position.map(|last| format!("snapshot {}", last.snapshot_id)),
            Self::Files(checkpoint) => checkpoint.batch.map(|_| format!("file {}", checkpoint.files)),
            Self::Delta(checkpoint) => checkpoint.version.map(|version| format!("version {version}")),
            Self::Postgres(checkpoint) => checkpoint.position.as_ref().map(|last| lsn_text(last.lsn)),
            Self::Events(checkpoint) => checkpoint.highest.as_ref().map(|last| format!("sequence {last}")),
            Self::View(_) => return "all that its query names".into(),
        };
        reached.map_or("none of its source".into(), |reached| format!("its source up to {reached}"))
    }
}
