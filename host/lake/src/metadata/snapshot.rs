//! A snapshot in a metadata file. A table may have thousands, so a summary is parsed only when it is asked for.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use iceberg::spec::{Operation, Snapshot, SnapshotRef, Summary};
use serac_core::Result;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::read::{NO_SNAPSHOT, texts};
use crate::error::corrupt;

#[derive(Debug)]
pub(super) struct StoredSnapshot {
    pub json: Box<RawValue>,
    pub fields: Fields,
    meaning: OnceLock<SnapshotRef>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Fields {
    pub snapshot_id: i64,
    parent_snapshot_id: Option<i64>,
    sequence_number: Option<i64>,
    pub timestamp_ms: i64,
    manifest_list: Option<String>,
    /// Only checked to be an object.
    #[serde(rename = "summary")]
    _summary: Option<AnyObject>,
    schema_id: Option<i32>,
    key_id: Option<String>,
}

#[derive(Debug, Deserialize)]
struct AnyObject {}

#[derive(Default, Deserialize)]
struct WithSummary {
    summary: Option<HashMap<String, Value>>,
}

impl StoredSnapshot {
    pub fn read(json: &RawValue) -> Result<Arc<Self>> {
        let fields = serde_json::from_str(json.get());
        let fields = fields.map_err(|error| corrupt(format!("a snapshot is not valid: {error}")))?;
        Ok(Arc::new(Self { json: json.to_owned(), fields, meaning: OnceLock::new() }))
    }

    pub fn sequence_number(&self) -> i64 {
        self.fields.sequence_number.unwrap_or(0)
    }

    pub fn meaning(&self) -> &SnapshotRef {
        self.meaning.get_or_init(|| self.parsed().into())
    }

    fn parsed(&self) -> Snapshot {
        let stored: WithSummary = serde_json::from_str(self.json.get()).unwrap_or_default();
        let mut summary = texts(stored.summary.unwrap_or_default());
        // An overwrite promises the least.
        let operation = summary.remove("operation").and_then(|name| Operation::deserialize(Value::from(name)).ok());
        let fields = &self.fields;
        Snapshot::builder()
            .with_snapshot_id(fields.snapshot_id)
            .with_parent_snapshot_id(fields.parent_snapshot_id.filter(|id| *id != NO_SNAPSHOT))
            .with_sequence_number(self.sequence_number())
            .with_timestamp_ms(fields.timestamp_ms)
            .with_manifest_list(fields.manifest_list.clone().unwrap_or_default())
            .with_summary(Summary {
                operation: operation.unwrap_or(Operation::Overwrite),
                additional_properties: summary,
            })
            .schema_id_opt(fields.schema_id)
            .with_encryption_key_id(fields.key_id.clone())
            .build()
    }
}
