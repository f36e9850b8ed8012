//! How far a task has come in a source that is no Iceberg table.

use serac_core::{SnapshotId, TableName};
use serde::{Deserialize, Serialize};

use crate::Table;

/// A table that belongs to a target. It is in the target's catalog, whatever a machine calls that.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct SideTable {
    pub namespace: String,
    pub name: String,
}

impl SideTable {
    /// The target's id is in the name, so a later table of the target's name gets another.
    pub fn of(target: &Table, purpose: &str) -> Self {
        let TableName { namespace, name, .. } = target.name();
        Self { namespace: namespace.clone(), name: format!("{name}__{purpose}{}", Self::ending_for(target)) }
    }

    /// Where a database's rows are kept, unless a task names another namespace.
    pub fn kept_namespace(target: &Table) -> String {
        format!("{}__kept", target.name().namespace.replace('.', "_"))
    }

    pub fn ending_for(target: &Table) -> String {
        format!("_{:08x}", target.metadata().uuid().as_u128() as u32)
    }

    pub fn beside(&self, target: &Table) -> TableName {
        TableName { catalog: target.name().catalog.clone(), namespace: self.namespace.clone(), name: self.name.clone() }
    }
}

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct FilesCheckpoint {
    pub journal: SideTable,
    /// Where the pattern begins.
    pub folder: String,
    /// The journal's last batch that is applied. Its ancestors are too.
    pub batch: Option<SnapshotId>,
    /// How many entries those batches have.
    pub files: i64,
}

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct DeltaCheckpoint {
    pub table_id: String,
    /// The last version that was applied. With none, all of the table is still to be read.
    pub version: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cursor: Option<DeltaCursor>,
}

/// Of the files of the next version, or of the first load, so many are applied, in the order of their paths.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct DeltaCursor {
    pub version: u64,
    pub files: usize,
}

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct PostgresCheckpoint {
    /// The server's system identifier.
    pub system: String,
    pub slot: String,
    /// With its schema.
    pub table: String,
    /// With none, the first copy is still to be made.
    pub position: Option<LogPosition>,
    /// The user has agreed to a new copy in place of changes that are lost.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_copy: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replica: Option<Replica>,
}

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct LogPosition {
    /// Every transaction whose commit ends here or before is applied.
    pub lsn: i64,
    /// When that was so, in seconds since 1970.
    pub time: i64,
    pub layout: TableLayout,
    /// Until the log is past it, some later transactions are applied too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy: Option<CopySnapshot>,
}

/// The transactions that a copy saw.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct CopySnapshot {
    /// None that commits after this position is among them.
    pub until: i64,
    /// Nor is any with this id or a later one,
    pub next_id: u32,
    /// nor these.
    pub running: Vec<u32>,
}

/// Enough of a PostgreSQL table's definition to tell whether its rows may have changed outside the log.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct TableLayout {
    pub oid: u32,
    /// The highest number that a column has had.
    pub last_column: i16,
    /// A digest of the columns, the key, the partitions and the table's place in the publication.
    pub shape: String,
    /// A digest of the transactions that last altered each column.
    pub alterations: String,
    /// A digest of the files that hold the rows.
    pub storage: String,
}

/// The snapshot of a side table that holds what a checkpoint has no room for.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Replica {
    pub table: SideTable,
    pub snapshot: SnapshotId,
}
