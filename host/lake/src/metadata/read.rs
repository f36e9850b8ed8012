//! Reading metadata as any engine writes it. Only what no other key implies must be there.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use bytes::Bytes;
use iceberg::spec::{
    FormatVersion, MAIN_BRANCH, PartitionSpecRef, SnapshotReference, SnapshotRetention, SortOrder, SortOrderRef,
    Transform,
};
use serac_core::{Error, ErrorKind, Result};
use serde::Deserialize;
use serde::de::{DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::schema::StoredSchema;
use super::snapshot::{Members, StoredSnapshot};
use super::{Metadata, Part};
use crate::error::{Redacted, corrupt};

const FIRST_PARTITION_ID: i32 = 1000;
pub(super) const NO_SNAPSHOT: i64 = -1;

/// The keys of the file that have not been read yet.
struct Keys<'a>(BTreeMap<String, &'a RawValue>);

/// Cuts the file into its keys and its snapshots, in one pass.
struct Outline;

impl<'a> Visitor<'a> for Outline {
    type Value = (Keys<'a>, Vec<Members<'a>>);

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let mut keys = BTreeMap::new();
        let mut snapshots: Option<_> = None;
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "snapshots" => snapshots = map.next_value()?,
                _ => _ = keys.insert(key, map.next_value()?),
            }
        }
        Ok((Keys(keys), snapshots.unwrap_or_default()))
    }
}

impl<'a> Keys<'a> {
    fn optional<T: Deserialize<'a>>(&mut self, key: &str) -> Result<Option<T>> {
        let Some(json) = self.0.remove(key) else { return Ok(None) };
        serde_json::from_str(json.get()).map_err(|error| corrupt(format!("`{key}` is not valid: {error}")))
    }

    fn required<T: Deserialize<'a>>(&mut self, key: &str) -> Result<T> {
        self.optional(key)?.ok_or_else(|| corrupt(format!("it has no `{key}`")))
    }

    fn or_default<T: Default + Deserialize<'a>>(&mut self, key: &str) -> Result<T> {
        Ok(self.optional(key)?.unwrap_or_default())
    }
}

impl Metadata {
    pub fn parse(json: &Bytes) -> Result<Self> {
        let mut file = serde_json::Deserializer::from_str(str::from_utf8(json).map_err(corrupt)?);
        let (mut keys, snapshots) = file.deserialize_map(Outline).map_err(corrupt)?;
        file.end().map_err(corrupt)?;
        let format_version = match keys.required("format-version")? {
            1 => FormatVersion::V1,
            2 => FormatVersion::V2,
            3 => FormatVersion::V3,
            other => return Err(ErrorKind::Unsupported.error(format!("format version {other} is not supported"))),
        };
        let (schemas, current_schema_id) = schemas(&mut keys)?;
        let current_schema = schemas.iter().find(|schema| schema.id == current_schema_id);
        let current_schema = current_schema.ok_or_else(|| absent("schema", current_schema_id))?.meaning.clone()?;

        let specs = specs(&mut keys)?;
        let default_spec_id: i32 = keys.or_default("default-spec-id")?;
        let default_spec = specs.iter().find(|spec| spec.meaning.spec_id() == default_spec_id);
        let default_spec = default_spec.ok_or_else(|| absent("partition spec", default_spec_id))?.meaning.clone();
        let partition_ids = specs.iter().filter_map(|spec| spec.meaning.highest_field_id());

        let sort_orders = sort_orders(&mut keys)?;
        let default_order_id: i64 = keys.or_default("default-sort-order-id")?;
        let default_order = sort_orders.iter().find(|order| order.meaning.order_id == default_order_id);
        let default_order = default_order.ok_or_else(|| absent("sort order", default_order_id))?.meaning.clone();

        let snapshots =
            snapshots.iter().map(|members| StoredSnapshot::read(members, json)).collect::<Result<Vec<_>>>()?;
        let snapshots_by_id = snapshots.iter().map(|snapshot| (snapshot.id, snapshot.clone())).collect();
        let sequence_numbers = snapshots.iter().map(|snapshot| snapshot.sequence_number);

        let stored_references: BTreeMap<String, Value> = keys.or_default("refs")?;

        Ok(Self {
            format_version,
            uuid: keys.or_default("table-uuid")?,
            location: keys.required::<String>("location")?.trim_end_matches('/').into(),
            last_sequence_number: sequence_numbers.fold(keys.or_default("last-sequence-number")?, i64::max),
            last_updated_ms: keys.or_default("last-updated-ms")?,
            last_column_id: current_schema.highest_field_id().max(keys.required("last-column-id")?),
            last_partition_id: partition_ids
                .chain(keys.optional("last-partition-id")?)
                .fold(FIRST_PARTITION_ID - 1, i32::max),
            next_row_id: keys.or_default("next-row-id")?,
            schemas,
            current_schema,
            specs,
            default_spec,
            sort_orders,
            default_sort_order: default_order,
            properties: texts(keys.or_default("properties")?),
            references: references(&mut keys, &stored_references, &snapshots_by_id)?,
            stored_references,
            snapshots,
            snapshots_by_id,
            snapshot_log: keys.or_default("snapshot-log")?,
            metadata_log: keys.or_default("metadata-log")?,
            statistics: keys.or_default("statistics")?,
            partition_statistics: keys.or_default("partition-statistics")?,
            unknown_keys: keys.0.into_iter().map(|(key, json)| (key, json.to_owned())).collect(),
            bytes: json.len(),
        })
    }
}

impl<'de> Deserialize<'de> for Metadata {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&Value::deserialize(deserializer)?.to_string().into()).map_err(serde::de::Error::custom)
    }
}

pub(super) fn absent(what: &str, id: impl std::fmt::Display) -> Error {
    corrupt(format!("it refers to {what} {id}, and does not have it"))
}

/// Some writers leave numbers and flags unquoted.
pub(super) fn texts(values: HashMap<String, Value>) -> HashMap<String, String> {
    let text = |(key, value)| match value {
        Value::Null => None,
        Value::String(text) => Some((key, text)),
        other => Some((key, other.to_string())),
    };
    values.into_iter().filter_map(text).collect()
}

/// With the id of the current one. Version 1 may have only `schema`.
fn schemas(keys: &mut Keys) -> Result<(Vec<Arc<StoredSchema>>, i32)> {
    let only: Option<Value> = keys.optional("schema")?;
    let current_id = keys.optional("current-schema-id")?;
    let all = keys.optional("schemas")?.unwrap_or(Vec::from_iter(only));
    let all = all.into_iter().map(|json| StoredSchema::read(json).map(Arc::new)).collect::<Result<Vec<_>>>()?;
    let current_id = current_id.or(all.last().map(|last| last.id)).ok_or_else(|| corrupt("it has no schema"))?;
    Ok((all, current_id))
}

/// Version 1 may have only `partition-spec`.
fn specs(keys: &mut Keys) -> Result<Vec<Part<PartitionSpecRef>>> {
    let only: Vec<Value> = keys.or_default("partition-spec")?;
    let mut all: Vec<Value> = keys.or_default("partition-specs")?;
    if all.is_empty() {
        all.push(json!({"spec-id": 0, "fields": only}));
    }
    all.into_iter().map(spec).collect()
}

pub(super) fn spec(mut json: Value) -> Result<Part<PartitionSpecRef>> {
    // Version 1 may leave the ids to be counted.
    for (field, id) in fields_of(&mut json).zip(FIRST_PARTITION_ID..) {
        field.entry("field-id").or_insert(id.into());
    }
    with_transforms(json, "a partition spec")
}

fn sort_orders(keys: &mut Keys) -> Result<Vec<Part<SortOrderRef>>> {
    let mut all: Vec<Value> = keys.or_default("sort-orders")?;
    if all.is_empty() {
        all.push(json!(SortOrder::unsorted_order()));
    }
    all.into_iter().map(sort_order).collect()
}

pub(super) fn sort_order(json: Value) -> Result<Part<SortOrderRef>> {
    with_transforms(json, "a sort order")
}

fn fields_of(json: &mut Value) -> impl Iterator<Item = &mut serde_json::Map<String, Value>> {
    json.get_mut("fields").and_then(Value::as_array_mut).into_iter().flatten().filter_map(Value::as_object_mut)
}

fn has_known_transform(field: &serde_json::Map<String, Value>) -> bool {
    let has_several_sources = field.get("source-ids").and_then(Value::as_array).is_some_and(|ids| ids.len() > 1);
    let transform = field.get("transform").and_then(|name| name.as_str()?.parse::<Transform>().ok());
    transform.is_some() && !has_several_sources
}

fn with_transforms<T: DeserializeOwned>(mut json: Value, what: &str) -> Result<Part<Arc<T>>> {
    let stored = to_raw_value(&json).map_err(corrupt)?;
    for field in fields_of(&mut json) {
        if !has_known_transform(field) {
            field.insert("transform".into(), json!(Transform::Unknown));
        }
        let first_source = field.get("source-ids").map(|ids| ids[0].clone());
        field.entry("source-id").or_insert(first_source.unwrap_or_default());
    }
    let meaning = T::deserialize(json).map_err(|error| corrupt(format!("{what} is not valid: {error}")))?;
    Ok(Part { json: stored.into(), meaning: Arc::new(meaning) })
}

pub(super) fn unknown_transforms(json: &RawValue) -> Vec<String> {
    let mut json = serde_json::from_str(json.get()).unwrap_or_default();
    let unknown = fields_of(&mut json).filter(|field| !has_known_transform(field));
    unknown.filter_map(|field| Some(field.get("transform")?.as_str()?.into())).collect()
}

fn references(
    keys: &mut Keys,
    stored: &BTreeMap<String, Value>,
    snapshots: &HashMap<i64, Arc<StoredSnapshot>>,
) -> Result<BTreeMap<String, SnapshotReference>> {
    let mut references = BTreeMap::new();
    for (name, json) in stored {
        let invalid = |error| corrupt(format!("the reference `{name}` is not valid: {error}"));
        references.insert(name.clone(), SnapshotReference::deserialize(json).map_err(invalid)?);
    }
    if let Some(id) = keys.optional("current-snapshot-id")?.filter(|id| *id != NO_SNAPSHOT) {
        let implied = SnapshotReference::new(id, SnapshotRetention::branch(None, None, None));
        if references.entry(MAIN_BRANCH.into()).or_insert(implied).snapshot_id != id {
            return Err(corrupt("its `current-snapshot-id` is not the head of `main`"));
        }
    }
    match references.values().find(|reference| !snapshots.contains_key(&reference.snapshot_id)) {
        Some(reference) => Err(absent("snapshot", reference.snapshot_id)),
        None => Ok(references),
    }
}
