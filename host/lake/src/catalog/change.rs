//! What a commit asks of a catalog, and how it can end.

use std::collections::BTreeSet;
use std::sync::Arc;

use iceberg::TableRequirement;
use iceberg::spec::MAIN_BRANCH;
use serac_core::{Error, TableName};

use crate::{Metadata, Update};

/// A state of a table, and the metadata file that holds it.
#[derive(Clone, Debug)]
pub struct Stored {
    pub location: String,
    pub metadata: Arc<Metadata>,
}

/// A move from one state of a table to the next, both as its result and as its steps.
#[derive(Clone, Debug)]
pub struct TableChange {
    pub name: TableName,
    /// `None` creates the table.
    pub base: Option<Stored>,
    pub next: Arc<Metadata>,
    pub updates: Arc<[Update]>,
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
    pub fn requirements(&self) -> Vec<TableRequirement> {
        let Some(Stored { metadata: base, .. }) = &self.base else { return vec![TableRequirement::NotExist] };
        let mut requirements = vec![
            TableRequirement::UuidMatch { uuid: base.uuid() },
            TableRequirement::CurrentSchemaIdMatch { current_schema_id: base.current_schema_id() },
            TableRequirement::DefaultSpecIdMatch { default_spec_id: base.default_partition_spec_id() },
            TableRequirement::DefaultSortOrderIdMatch { default_sort_order_id: base.default_sort_order_id() },
        ];
        let mut guarded = BTreeSet::from([MAIN_BRANCH.to_string()]);
        for update in self.updates.iter() {
            match update {
                Update::SetSnapshotRef { ref_name, .. } | Update::RemoveSnapshotRef { ref_name } => {
                    _ = guarded.insert(ref_name.clone())
                }
                Update::RemoveSnapshots { .. } => guarded.extend(base.references().keys().cloned()),
                Update::AddSchema { .. } => requirements
                    .push(TableRequirement::LastAssignedFieldIdMatch { last_assigned_field_id: base.last_column_id() }),
                Update::AddSpec { .. } => requirements.push(TableRequirement::LastAssignedPartitionIdMatch {
                    last_assigned_partition_id: base.last_partition_id(),
                }),
                _ => {}
            }
        }
        requirements.extend(guarded.into_iter().map(|name| TableRequirement::RefSnapshotIdMatch {
            snapshot_id: base.snapshot_for_ref(&name).map(|head| head.snapshot_id()),
            r#ref: name,
        }));
        requirements
    }
}
