//! What a commit asks of a catalog, and how it can end.

use std::collections::BTreeSet;
use std::sync::Arc;

use iceberg::spec::{MAIN_BRANCH, TableMetadata};
use iceberg::{TableRequirement, TableUpdate};

use crate::table::references;
use crate::{Error, Result, TableName};

/// A state of a table, and the metadata file that holds it.
#[derive(Clone, Debug)]
pub struct Stored {
    pub location: String,
    pub metadata: Arc<TableMetadata>,
}

/// A move from one state of a table to the next, both as its result and as its steps.
#[derive(Clone, Debug)]
pub struct TableChange {
    pub name: TableName,
    /// `None` creates the table.
    pub base: Option<Stored>,
    pub next: Arc<TableMetadata>,
    pub updates: Arc<[TableUpdate]>,
}

/// How a commit ended. An `Err` in its place means that the commit has not landed, and never will.
#[derive(Debug)]
#[must_use]
pub enum CommitOutcome {
    Committed,
    /// Another commit came first. This one can never land.
    Conflict,
    /// No answer came. The commit may have landed, or may land later.
    Unknown(Error),
}

impl TableChange {
    /// What must still hold, for a catalog that applies the steps to its latest state. Properties cannot be guarded,
    /// so the head of `main`, on which stored progress depends, always is.
    pub fn requirements(&self) -> Result<Vec<TableRequirement>> {
        let Some(Stored { metadata: base, .. }) = &self.base else { return Ok(vec![TableRequirement::NotExist]) };
        let mut requirements = vec![
            TableRequirement::UuidMatch { uuid: base.uuid() },
            TableRequirement::CurrentSchemaIdMatch { current_schema_id: base.current_schema_id() },
            TableRequirement::DefaultSpecIdMatch { default_spec_id: base.default_partition_spec_id() },
            TableRequirement::DefaultSortOrderIdMatch { default_sort_order_id: base.default_sort_order_id() },
        ];
        let mut guarded = BTreeSet::from([MAIN_BRANCH.to_string()]);
        for update in self.updates.iter() {
            match update {
                TableUpdate::SetSnapshotRef { ref_name, .. } | TableUpdate::RemoveSnapshotRef { ref_name } => {
                    _ = guarded.insert(ref_name.clone())
                }
                TableUpdate::RemoveSnapshots { .. } => guarded.extend(references(base)?.into_keys()),
                TableUpdate::AddSchema { .. } => requirements
                    .push(TableRequirement::LastAssignedFieldIdMatch { last_assigned_field_id: base.last_column_id() }),
                TableUpdate::AddSpec { .. } => requirements.push(TableRequirement::LastAssignedPartitionIdMatch {
                    last_assigned_partition_id: base.last_partition_id(),
                }),
                _ => {}
            }
        }
        requirements.extend(guarded.into_iter().map(|name| TableRequirement::RefSnapshotIdMatch {
            snapshot_id: base.snapshot_for_ref(&name).map(|head| head.snapshot_id()),
            r#ref: name,
        }));
        Ok(requirements)
    }
}
