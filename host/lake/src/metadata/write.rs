//! Metadata as JSON, with each part as it was read.

use std::collections::BTreeMap;

use iceberg::spec::FormatVersion;
use serde::ser::{Error, Serialize, SerializeMap, Serializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Metadata, Part};

const REFERENCE_KEYS: [&str; 5] =
    ["snapshot-id", "type", "min-snapshots-to-keep", "max-snapshot-age-ms", "max-ref-age-ms"];

impl Serialize for Metadata {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let snapshots = self.snapshots.iter().map(|snapshot| snapshot.json()).collect::<Result<Vec<_>, _>>();
        let mut map = serializer.serialize_map(None)?;
        self.write_all_but_snapshots(&mut map)?;
        map.serialize_entry("snapshots", &snapshots.map_err(S::Error::custom)?)?;
        map.end()
    }
}

impl Metadata {
    /// The same as its serialization, without a pass over each snapshot's text.
    pub(crate) fn to_json(&self) -> serde_json::Result<Vec<u8>> {
        let mut json = Vec::with_capacity(self.bytes + self.bytes / 8);
        let mut serializer = serde_json::Serializer::new(&mut json);
        self.write_all_but_snapshots(&mut serializer.serialize_map(None)?)?;
        json.extend(br#","snapshots":["#);
        for (index, snapshot) in self.snapshots.iter().enumerate() {
            json.extend(if index == 0 { &b"{"[..] } else { b",{" });
            json.extend_from_slice(&snapshot.members);
            json.push(b'}');
        }
        json.extend(b"]}");
        Ok(json)
    }

    fn write_all_but_snapshots<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        map.serialize_entry("format-version", &self.format_version)?;
        if !self.uuid.is_nil() {
            map.serialize_entry("table-uuid", &self.uuid)?;
        }
        map.serialize_entry("location", &self.location)?;
        map.serialize_entry("last-updated-ms", &self.last_updated_ms)?;
        map.serialize_entry("last-column-id", &self.last_column_id)?;
        if self.format_version == FormatVersion::V1 {
            map.serialize_entry("schema", &self.schema_json(self.current_schema_id()))?;
            map.serialize_entry("partition-spec", &self.spec_json(self.default_partition_spec_id())["fields"])?;
        } else {
            map.serialize_entry("last-sequence-number", &self.last_sequence_number)?;
        }
        if self.format_version >= FormatVersion::V3 {
            map.serialize_entry("next-row-id", &self.next_row_id)?;
        }
        map.serialize_entry("current-schema-id", &self.current_schema_id())?;
        map.serialize_entry("schemas", &self.schemas.iter().map(|schema| &schema.json).collect::<Vec<_>>())?;
        map.serialize_entry("default-spec-id", &self.default_partition_spec_id())?;
        map.serialize_entry("partition-specs", &as_stored(&self.specs))?;
        map.serialize_entry("last-partition-id", &self.last_partition_id)?;
        map.serialize_entry("default-sort-order-id", &self.default_sort_order_id())?;
        map.serialize_entry("sort-orders", &as_stored(&self.sort_orders))?;
        map.serialize_entry("properties", &self.properties.iter().collect::<BTreeMap<_, _>>())?;
        if let Some(id) = self.current_snapshot_id() {
            map.serialize_entry("current-snapshot-id", &id)?;
        }
        map.serialize_entry("refs", &self.references_json())?;
        map.serialize_entry("snapshot-log", &self.snapshot_log)?;
        map.serialize_entry("metadata-log", &self.metadata_log)?;
        map.serialize_entry("statistics", &self.statistics)?;
        map.serialize_entry("partition-statistics", &self.partition_statistics)?;
        for (key, json) in &self.unknown_keys {
            map.serialize_entry(key, json)?;
        }
        Ok(())
    }

    fn references_json(&self) -> BTreeMap<&str, Value> {
        let mut all = BTreeMap::new();
        for (name, reference) in &self.references {
            let mut json = json!(reference);
            let stored = self.stored_references.get(name).and_then(Value::as_object).into_iter().flatten();
            for (key, value) in stored.filter(|(key, _)| !REFERENCE_KEYS.contains(&key.as_str())) {
                json[key] = value.clone();
            }
            all.insert(name.as_str(), json);
        }
        all
    }

    /// Null if there is no such spec.
    pub(crate) fn spec_json(&self, id: i32) -> Value {
        let spec = self.specs.iter().find(|spec| spec.meaning.spec_id() == id);
        spec.and_then(|spec| serde_json::from_str(spec.json.get()).ok()).unwrap_or_default()
    }
}

fn as_stored<T>(parts: &[Part<T>]) -> Vec<&RawValue> {
    parts.iter().map(|part| &*part.json).collect()
}
