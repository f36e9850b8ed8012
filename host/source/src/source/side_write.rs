//! What a source keeps in a table beside the target. It is stored before the checkpoint that names it, so an attempt
//! that fails leaves only rows that nothing names.

use std::sync::Arc;

use arrow::array::RecordBatch;
use serac_core::{SnapshotId, TableName};
use serac_lake::spec::NestedFieldRef;

use super::Interval;

pub enum SideWrite {
    Journal(JournalWrite),
    Replica(ReplicaWrite),
}

/// Rows to append to a journal of files, which is made if need be.
pub struct JournalWrite {
    pub table: TableName,
    pub rows: RecordBatch,
}

/// Changes to apply to the kept rows of a database's table.
pub struct ReplicaWrite {
    pub table: TableName,
    /// The snapshot that they follow, unless they replace all rows.
    pub base: Option<SnapshotId>,
    pub columns: Vec<NestedFieldRef>,
    pub key: Vec<String>,
    pub changes: Arc<dyn Interval>,
}
