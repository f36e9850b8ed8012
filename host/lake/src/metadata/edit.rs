//! Changes to a table's metadata, checked and turned into steps.

use std::collections::HashMap;

use iceberg::spec::{
    FormatVersion, PartitionField, Schema, SnapshotReference, SnapshotRetention, SortOrder, TableProperties, Transform,
    UnboundPartitionField,
};
use serac_core::{ErrorKind, Result};
use serde_json::{Value, json};
use uuid::Uuid;

use super::read::absent;
use super::update::LAST_ADDED;
use super::{Metadata, Update, schema};
use crate::error::Redacted;

/// Each method sees the table as it was before the edit, so one edit changes each thing at most once.
pub struct MetadataEdit<'a> {
    metadata: &'a Metadata,
    pub(crate) updates: Vec<Update>,
}

impl<'a> MetadataEdit<'a> {
    pub(crate) fn new(metadata: &'a Metadata) -> Self {
        Self { metadata, updates: Vec::new() }
    }

    pub fn set_properties(&mut self, updates: HashMap<String, String>) -> Result<()> {
        if let Some(key) = updates.keys().find(|key| TableProperties::RESERVED_PROPERTIES.contains(&key.as_str())) {
            return Err(ErrorKind::InvalidInput.error(format!("the property `{key}` is reserved")));
        }
        if !updates.is_empty() {
            self.updates.push(Update::SetProperties { updates });
        }
        Ok(())
    }

    pub fn remove_properties(&mut self, keys: &[String]) -> Result<()> {
        let removals: Vec<_> = keys.iter().filter(|key| self.metadata.properties.contains_key(*key)).cloned().collect();
        if !removals.is_empty() {
            self.updates.push(Update::RemoveProperties { removals });
        }
        Ok(())
    }

    pub fn upgrade_format_version(&mut self, format_version: FormatVersion) -> Result<()> {
        let from = self.metadata.format_version as u8;
        let to = format_version as u8;
        if to < from {
            return Err(ErrorKind::InvalidInput.error(format!("cannot downgrade format version {from} to {to}")));
        }
        if to > from {
            if self.metadata.uuid.is_nil() {
                self.updates.push(Update::AssignUuid { uuid: Uuid::new_v4() });
            }
            self.updates.push(Update::UpgradeFormatVersion { format_version });
        }
        Ok(())
    }

    pub(crate) fn set_schema(&mut self, schema: &Schema) -> Result<()> {
        let current_id = self.metadata.current_schema_id();
        let stored = &self.metadata.schemas;
        let current = stored.iter().find(|own| own.id == current_id).ok_or_else(|| absent("schema", current_id))?;
        let is_same = |other: &Schema| {
            let same_identifiers = other.identifier_field_ids().len() == schema.identifier_field_ids().len()
                && other.identifier_field_ids().all(|id| schema.identifier_field_ids().any(|own| own == id));
            other.as_struct() == schema.as_struct() && same_identifiers
        };
        if is_same(self.metadata.current_schema()) {
            return Ok(());
        }
        let known = self.metadata.schemas_iter().find(|other| is_same(other)).map(|other| other.schema_id());
        if known.is_none() {
            let id = stored.iter().map(|own| own.id).max().unwrap_or(0).saturating_add(1);
            self.updates.push(Update::AddSchema { schema: schema::write(schema, id, current)? });
        }
        self.updates.push(Update::SetCurrentSchema { schema_id: known.unwrap_or(LAST_ADDED) });
        Ok(())
    }

    /// A field with no id gets the one that it had in an earlier spec, or else a new one.
    pub fn set_partition_spec(&mut self, schema: &Schema, wanted: Vec<UnboundPartitionField>) -> Result<()> {
        let earlier: Vec<_> = self.metadata.partition_specs_iter().flat_map(|spec| spec.fields()).collect();
        let mut last_id = self.metadata.last_partition_id;
        let mut fields: Vec<PartitionField> = Vec::new();
        for UnboundPartitionField { source_id, field_id, name, transform } in wanted {
            if field_id.is_none() || transform == Transform::Unknown {
                check_new_field(schema, &fields, (source_id, &name, transform))?;
            }
            let same = earlier.iter().find(|field| field.source_id == source_id && field.transform == transform);
            let field_id = field_id.or(same.map(|field| field.field_id)).unwrap_or_else(|| {
                last_id = last_id.saturating_add(1);
                last_id
            });
            fields.push(PartitionField { source_id, field_id, name, transform });
        }
        if self.metadata.default_spec.fields() == fields {
            return Ok(());
        }
        let known = self.metadata.partition_specs_iter().find(|spec| spec.fields() == fields).map(|s| s.spec_id());
        if known.is_none() {
            let id = self.metadata.partition_specs_iter().map(|spec| spec.spec_id()).max().unwrap_or(0);
            self.updates.push(Update::AddSpec { spec: json!({"spec-id": id.saturating_add(1), "fields": fields}) });
        }
        self.updates.push(Update::SetDefaultSpec { spec_id: known.unwrap_or(LAST_ADDED) });
        Ok(())
    }

    pub fn set_sort_order(&mut self, order: SortOrder) -> Result<()> {
        if self.metadata.default_sort_order.fields == order.fields {
            return Ok(());
        }
        let stored = || self.metadata.sort_orders.iter().map(|order| &order.meaning);
        let known = stored().find(|known| known.fields == order.fields).map(|known| known.order_id);
        if known.is_none() {
            let next_id = stored().map(|known| known.order_id).max().unwrap_or(0).saturating_add(1);
            let order_id = if order.is_unsorted() { SortOrder::unsorted_order().order_id } else { next_id };
            self.updates.push(Update::AddSortOrder { sort_order: json!(SortOrder { order_id, ..order }) });
        }
        self.updates.push(Update::SetDefaultSortOrder { sort_order_id: known.unwrap_or(LAST_ADDED.into()) });
        Ok(())
    }

    pub fn set_reference(&mut self, name: &str, reference: SnapshotReference) -> Result<()> {
        if self.metadata.references.get(name) != Some(&reference) {
            self.updates.push(Update::SetSnapshotRef { ref_name: name.into(), reference });
        }
        Ok(())
    }

    /// The branch keeps its retention.
    pub fn move_branch(&mut self, name: &str, snapshot_id: i64) -> Result<()> {
        let retention = self.metadata.references.get(name).map(|branch| branch.retention.clone());
        let retention = retention.unwrap_or(SnapshotRetention::branch(None, None, None));
        self.set_reference(name, SnapshotReference::new(snapshot_id, retention))
    }

    pub fn remove_reference(&mut self, name: &str) -> Result<()> {
        self.updates.push(Update::RemoveSnapshotRef { ref_name: name.into() });
        Ok(())
    }

    pub(crate) fn add_snapshot(&mut self, snapshot: Value) {
        self.updates.push(Update::AddSnapshot { snapshot });
    }

    /// Their statistics go with them.
    pub fn remove_snapshots(&mut self, ids: &[i64]) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let described = |files: &[Value]| -> Vec<i64> {
            files.iter().filter_map(|file| file["snapshot-id"].as_i64()).filter(|id| ids.contains(id)).collect()
        };
        for snapshot_id in described(&self.metadata.statistics) {
            self.updates.push(Update::RemoveStatistics { snapshot_id });
        }
        for snapshot_id in described(&self.metadata.partition_statistics) {
            self.updates.push(Update::RemovePartitionStatistics { snapshot_id });
        }
        self.updates.push(Update::RemoveSnapshots { snapshot_ids: ids.into() });
        Ok(())
    }
}

/// Refuses what Java's library would.
fn check_new_field(schema: &Schema, others: &[PartitionField], field: (i32, &str, Transform)) -> Result<()> {
    let (source_id, name, transform) = field;
    let is_other_column = |id| id != source_id || !matches!(transform, Transform::Identity | Transform::Void);
    let problem = if transform == Transform::Unknown {
        "has a transform that Serac does not know"
    } else if others.iter().any(|other| other.name == name) {
        "has the name of another"
    } else if others.iter().any(|other| other.source_id == source_id && other.transform == transform) {
        "repeats another"
    } else if schema.field_id_by_name(name).is_some_and(is_other_column) {
        "has the name of a column, and is not that column"
    } else {
        return Ok(());
    };
    Err(ErrorKind::InvalidInput.error(format!("the partition field `{name}` {problem}")))
}
