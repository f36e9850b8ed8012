//! A table's metadata file.
//!
//! The `iceberg` crate refuses a whole table for one part that it dislikes, and drops what it does not know. Here each
//! part keeps its JSON beside its meaning, so what Serac does not understand fails only where it is used, and is
//! written back as it was.

mod edit;
pub(crate) mod folders;
mod logs;
mod read;
mod schema;
mod snapshot;
mod update;
mod write;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use iceberg::spec::{
    FormatVersion, MAIN_BRANCH, PartitionSpecRef, SchemaRef, SnapshotRef, SnapshotReference, SortOrderRef,
};
use serde_json::Value;
use serde_json::value::RawValue;
use uuid::Uuid;

pub use self::edit::MetadataEdit;
use self::logs::MetadataLog;
pub(crate) use self::logs::SnapshotLog;
use self::schema::StoredSchema;
pub(crate) use self::schema::read_schema;
use self::snapshot::StoredSnapshot;
pub use self::update::Update;

#[derive(Clone, Debug)]
pub struct Metadata {
    format_version: FormatVersion,
    /// Nil for a table of version 1 that has none.
    uuid: Uuid,
    location: String,
    last_sequence_number: i64,
    last_updated_ms: i64,
    last_column_id: i32,
    last_partition_id: i32,
    next_row_id: u64,
    schemas: Vec<Arc<StoredSchema>>,
    current_schema: SchemaRef,
    specs: Vec<Part<PartitionSpecRef>>,
    default_spec: PartitionSpecRef,
    sort_orders: Vec<Part<SortOrderRef>>,
    default_sort_order: SortOrderRef,
    properties: HashMap<String, String>,
    /// In the order in which they were added.
    snapshots: Vec<Arc<StoredSnapshot>>,
    snapshots_by_id: HashMap<i64, Arc<StoredSnapshot>>,
    references: BTreeMap<String, SnapshotReference>,
    /// The references as they were read, for the keys that we do not know.
    stored_references: BTreeMap<String, Value>,
    snapshot_log: Vec<SnapshotLog>,
    metadata_log: Vec<MetadataLog>,
    statistics: Vec<Value>,
    partition_statistics: Vec<Value>,
    unknown_keys: BTreeMap<String, Box<RawValue>>,
    /// Of the JSON that it was read from.
    pub bytes: usize,
}

/// Something that never changes once it is in the file.
#[derive(Clone, Debug)]
struct Part<T> {
    json: Arc<RawValue>,
    meaning: T,
}

impl Metadata {
    pub fn format_version(&self) -> FormatVersion {
        self.format_version
    }

    pub fn uuid(&self) -> Uuid {
        self.uuid
    }

    pub fn location(&self) -> &str {
        &self.location
    }

    pub fn properties(&self) -> &HashMap<String, String> {
        &self.properties
    }

    pub fn last_sequence_number(&self) -> i64 {
        self.last_sequence_number
    }

    pub fn next_sequence_number(&self) -> i64 {
        if self.format_version == FormatVersion::V1 { 0 } else { self.last_sequence_number.saturating_add(1) }
    }

    pub(crate) fn next_row_id(&self) -> u64 {
        self.next_row_id
    }

    pub fn last_column_id(&self) -> i32 {
        self.last_column_id
    }

    pub(crate) fn last_partition_id(&self) -> i32 {
        self.last_partition_id
    }

    pub(crate) fn last_updated_ms(&self) -> i64 {
        self.last_updated_ms
    }

    /// The time for the next commit. Java's library cannot open a table whose logs go back in time.
    pub(crate) fn next_time_ms(&self) -> i64 {
        let last_logged = self.snapshot_log.last().map_or(0, |entry| entry.timestamp_ms);
        chrono::Utc::now().timestamp_millis().max(self.last_updated_ms).max(last_logged)
    }

    pub(crate) fn current_schema(&self) -> &SchemaRef {
        &self.current_schema
    }

    pub fn current_schema_id(&self) -> i32 {
        self.current_schema.schema_id()
    }

    pub(crate) fn schemas_iter(&self) -> impl Iterator<Item = &SchemaRef> {
        self.schemas.iter().filter_map(|stored| stored.meaning.as_ref().ok())
    }

    pub fn schema_by_id(&self, id: i32) -> Option<&SchemaRef> {
        self.schemas_iter().find(|schema| schema.schema_id() == id)
    }

    pub(crate) fn schema_json(&self, id: i32) -> Option<&Value> {
        self.schemas.iter().find(|stored| stored.id == id).map(|stored| &stored.json)
    }

    /// The type of a field that the schemas show as a variant, because Serac cannot read its values.
    pub fn opaque_type(&self, field_id: i32) -> Option<String> {
        let stored = self.schemas.iter().rev().find_map(|stored| stored.opaque.get(&field_id))?;
        Some(stored.as_str().map_or_else(|| stored.to_string(), String::from))
    }

    pub fn partition_specs_iter(&self) -> impl Iterator<Item = &PartitionSpecRef> {
        self.specs.iter().map(|spec| &spec.meaning)
    }

    pub(crate) fn partition_spec_by_id(&self, id: i32) -> Option<&PartitionSpecRef> {
        self.partition_specs_iter().find(|spec| spec.spec_id() == id)
    }

    pub fn default_partition_spec(&self) -> &PartitionSpecRef {
        &self.default_spec
    }

    pub fn default_partition_spec_id(&self) -> i32 {
        self.default_spec.spec_id()
    }

    pub fn default_sort_order(&self) -> &SortOrderRef {
        &self.default_sort_order
    }

    pub fn default_sort_order_id(&self) -> i64 {
        self.default_sort_order.order_id
    }

    /// The names of the transforms that the specs and sort orders show as unknown.
    pub(crate) fn unknown_transforms(&self) -> Vec<String> {
        let parts = self.specs.iter().map(|spec| &spec.json).chain(self.sort_orders.iter().map(|order| &order.json));
        parts.flat_map(|json| read::unknown_transforms(json)).collect()
    }

    pub fn snapshots(&self) -> impl ExactSizeIterator<Item = &SnapshotRef> {
        self.snapshots.iter().map(|snapshot| snapshot.meaning())
    }

    pub fn snapshot_times_ms(&self) -> impl Iterator<Item = i64> {
        self.snapshots.iter().map(|snapshot| snapshot.timestamp_ms)
    }

    pub(crate) fn sequence_numbers(&self) -> impl Iterator<Item = i64> {
        self.snapshots.iter().map(|snapshot| snapshot.sequence_number)
    }

    pub(crate) fn sequence_number_of(&self, id: i64) -> Option<i64> {
        self.snapshots_by_id.get(&id).map(|snapshot| snapshot.sequence_number)
    }

    pub fn snapshot_by_id(&self, id: i64) -> Option<&SnapshotRef> {
        self.snapshots_by_id.get(&id).map(|snapshot| snapshot.meaning())
    }

    /// The branches and tags.
    pub fn references(&self) -> &BTreeMap<String, SnapshotReference> {
        &self.references
    }

    pub fn snapshot_for_ref(&self, name: &str) -> Option<&SnapshotRef> {
        self.snapshot_by_id(self.references.get(name)?.snapshot_id)
    }

    pub fn current_snapshot(&self) -> Option<&SnapshotRef> {
        self.snapshot_for_ref(MAIN_BRANCH)
    }

    pub fn current_snapshot_id(&self) -> Option<i64> {
        self.references.get(MAIN_BRANCH).map(|main| main.snapshot_id)
    }

    /// Each move of `main`, oldest first.
    pub fn history(&self) -> &[SnapshotLog] {
        &self.snapshot_log
    }

    /// The table's earlier metadata files, oldest first.
    pub(crate) fn metadata_log(&self) -> &[MetadataLog] {
        &self.metadata_log
    }

    /// Each file of statistics, with the id of the snapshot that it describes.
    pub(crate) fn statistics_files(&self) -> impl Iterator<Item = (i64, &str)> {
        let files = self.statistics.iter().chain(&self.partition_statistics);
        files.filter_map(|file| Some((file["snapshot-id"].as_i64()?, file["statistics-path"].as_str()?)))
    }
}
