//! The steps from one state of a table to the next, in the form of Iceberg's REST protocol.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use iceberg::spec::{FormatVersion, MAIN_BRANCH, SnapshotReference};
use serac_core::Result;
use serde::Serialize;
use serde_json::{Map, Value, json};
use uuid::Uuid;

use super::Metadata;
use super::logs::{MetadataLog, SnapshotLog};
use super::read::{self, absent};
use super::schema::StoredSchema;
use super::snapshot::StoredSnapshot;
use crate::error::corrupt;

/// Stands for the id of what an earlier step added. Java's library refuses it after a step that added nothing new.
pub(super) const LAST_ADDED: i32 = -1;
const LOGGED_FILES_PROPERTY: &str = "write.metadata.previous-versions-max";
const DEFAULT_LOGGED_FILES: usize = 100;
/// A reader that has just been given the name of one must still find it.
const FEW_LOGGED_FILES: usize = 5;

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "action", rename_all = "kebab-case", rename_all_fields = "kebab-case")]
pub enum Update {
    AssignUuid {
        uuid: Uuid,
    },
    UpgradeFormatVersion {
        format_version: FormatVersion,
    },
    AddSchema {
        schema: Value,
    },
    SetCurrentSchema {
        schema_id: i32,
    },
    AddSpec {
        spec: Value,
    },
    SetDefaultSpec {
        spec_id: i32,
    },
    AddSortOrder {
        sort_order: Value,
    },
    SetDefaultSortOrder {
        sort_order_id: i64,
    },
    AddSnapshot {
        snapshot: Value,
    },
    SetSnapshotRef {
        ref_name: String,
        #[serde(flatten)]
        reference: SnapshotReference,
    },
    RemoveSnapshotRef {
        ref_name: String,
    },
    RemoveSnapshots {
        snapshot_ids: Vec<i64>,
    },
    RemoveStatistics {
        snapshot_id: i64,
    },
    RemovePartitionStatistics {
        snapshot_id: i64,
    },
    SetLocation {
        location: String,
    },
    SetProperties {
        updates: HashMap<String, String>,
    },
    RemoveProperties {
        removals: Vec<String>,
    },
}

impl Update {
    /// The id of the snapshot that this step adds.
    pub fn added_snapshot(&self) -> Option<i64> {
        if let Self::AddSnapshot { snapshot } = self { snapshot["snapshot-id"].as_i64() } else { None }
    }
}

impl Metadata {
    /// The steps from nothing to this table, but for its snapshots.
    pub(crate) fn creation(&self) -> Vec<Update> {
        vec![
            Update::AssignUuid { uuid: self.uuid },
            Update::UpgradeFormatVersion { format_version: self.format_version },
            Update::AddSchema { schema: json!(self.schema_json(self.current_schema_id())) },
            Update::SetCurrentSchema { schema_id: LAST_ADDED },
            Update::AddSpec { spec: self.spec_json(self.default_partition_spec_id()) },
            Update::SetDefaultSpec { spec_id: LAST_ADDED },
            Update::AddSortOrder { sort_order: json!(self.default_sort_order) },
            Update::SetDefaultSortOrder { sort_order_id: LAST_ADDED.into() },
            Update::SetLocation { location: self.location.clone() },
            Update::SetProperties { updates: self.properties.clone() },
        ]
    }

    /// This table in another folder, before it is created.
    #[must_use]
    pub fn at(self, location: &str) -> Self {
        Self { location: location.trim_end_matches('/').into(), ..self }
    }

    /// The next state. `stored_in` is the file that holds the state which it replaces.
    pub fn updated(&self, stored_in: Option<&str>, updates: &[Update]) -> Result<Self> {
        let mut next = self.clone();
        next.last_updated_ms = self.next_time_ms();
        for update in updates {
            next.apply(update)?;
        }
        let is_logged = |file: &&str| self.metadata_log.last().is_some_and(|last| last.metadata_file == *file);
        if let Some(file) = stored_in.filter(|file| !is_logged(file)) {
            let timestamp_ms = self.last_updated_ms;
            next.metadata_log.push(MetadataLog { metadata_file: file.into(), timestamp_ms, unknown_keys: Map::new() });
        }
        let logged = next.properties.get(LOGGED_FILES_PROPERTY).and_then(|count| count.parse().ok());
        let excess = next.metadata_log.len().saturating_sub(logged.unwrap_or(DEFAULT_LOGGED_FILES).max(1));
        next.metadata_log.drain(..excess);
        Ok(next)
    }

    pub(crate) fn with_short_log(&self) -> Self {
        let mut next = self.clone();
        if !self.properties.contains_key(LOGGED_FILES_PROPERTY) {
            next.metadata_log.drain(..self.metadata_log.len().saturating_sub(FEW_LOGGED_FILES));
        }
        next
    }

    fn apply(&mut self, update: &Update) -> Result<()> {
        match update {
            Update::AssignUuid { uuid } => self.uuid = *uuid,
            Update::UpgradeFormatVersion { format_version } => self.format_version = *format_version,
            Update::AddSchema { schema } => {
                let schema = StoredSchema::read(schema.clone())?;
                self.last_column_id = self.last_column_id.max(schema.meaning.clone()?.highest_field_id());
                self.schemas.push(Arc::new(schema));
            }
            Update::SetCurrentSchema { schema_id } => {
                let schema = self.schemas.iter().rfind(|schema| [LAST_ADDED, schema.id].contains(schema_id));
                self.current_schema = schema.ok_or_else(|| absent("schema", schema_id))?.meaning.clone()?;
            }
            Update::AddSpec { spec } => {
                let spec = read::spec(spec.clone())?;
                self.last_partition_id = self.last_partition_id.max(spec.meaning.highest_field_id().unwrap_or(0));
                self.specs.push(spec);
            }
            Update::SetDefaultSpec { spec_id } => {
                let spec = self.specs.iter().rfind(|spec| [LAST_ADDED, spec.meaning.spec_id()].contains(spec_id));
                self.default_spec = spec.ok_or_else(|| absent("partition spec", spec_id))?.meaning.clone();
            }
            Update::AddSortOrder { sort_order } => self.sort_orders.push(read::sort_order(sort_order.clone())?),
            Update::SetDefaultSortOrder { sort_order_id: id } => {
                let mut orders = self.sort_orders.iter().map(|order| &order.meaning);
                let order = orders.rfind(|order| [LAST_ADDED.into(), order.order_id].contains(id));
                self.default_sort_order = order.ok_or_else(|| absent("sort order", id))?.clone();
            }
            Update::AddSnapshot { snapshot } => self.add_snapshot(snapshot)?,
            Update::SetSnapshotRef { ref_name, reference } => self.set_reference(ref_name, reference)?,
            Update::RemoveSnapshotRef { ref_name } => _ = self.references.remove(ref_name),
            Update::RemoveSnapshots { snapshot_ids } => self.remove_snapshots(&snapshot_ids.iter().copied().collect()),
            Update::RemoveStatistics { snapshot_id } => {
                self.statistics.retain(|file| file["snapshot-id"] != *snapshot_id);
            }
            Update::RemovePartitionStatistics { snapshot_id } => {
                self.partition_statistics.retain(|file| file["snapshot-id"] != *snapshot_id);
            }
            Update::SetLocation { location } => self.location.clone_from(location),
            Update::SetProperties { updates } => self.properties.extend(updates.clone()),
            Update::RemoveProperties { removals } => self.properties.retain(|key, _| !removals.contains(key)),
        }
        Ok(())
    }

    fn add_snapshot(&mut self, json: &Value) -> Result<()> {
        let snapshot = StoredSnapshot::of(json)?;
        let id = snapshot.id;
        let number = snapshot.sequence_number;
        if number <= self.last_sequence_number {
            return Err(corrupt(format!("the sequence number {number} is taken")));
        }
        self.last_sequence_number = number;
        self.last_updated_ms = snapshot.timestamp_ms;
        self.next_row_id = self.next_row_id.saturating_add(json["added-rows"].as_u64().unwrap_or(0));
        self.snapshots_by_id.insert(id, snapshot.clone());
        self.snapshots.push(snapshot);
        Ok(())
    }

    fn set_reference(&mut self, name: &str, reference: &SnapshotReference) -> Result<()> {
        let snapshot_id = reference.snapshot_id;
        self.snapshot_by_id(snapshot_id).ok_or_else(|| absent("snapshot", snapshot_id))?;
        if name == MAIN_BRANCH && self.current_snapshot_id() != Some(snapshot_id) {
            let timestamp_ms = self.last_updated_ms;
            self.snapshot_log.push(SnapshotLog { snapshot_id, timestamp_ms, unknown_keys: Map::new() });
        }
        self.references.insert(name.into(), reference.clone());
        Ok(())
    }

    fn remove_snapshots(&mut self, ids: &HashSet<i64>) {
        self.snapshots.retain(|snapshot| !ids.contains(&snapshot.id));
        self.snapshots_by_id.retain(|id, _| !ids.contains(id));
        self.references.retain(|_, reference| !ids.contains(&reference.snapshot_id));
        // A log with a gap would say that the snapshot before the gap was current throughout it.
        if let Some(gap) = self.snapshot_log.iter().rposition(|entry| ids.contains(&entry.snapshot_id)) {
            self.snapshot_log.drain(..=gap);
        }
    }
}
