//! A snapshot in a metadata file. A table may have thousands, so each is passed over once and not copied, and a summary
//! is parsed only when it is asked for.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use iceberg::spec::{Operation, Snapshot, SnapshotRef, Summary};
use serac_core::Result;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::read::{NO_SNAPSHOT, texts};
use crate::error::corrupt;

#[derive(Debug)]
pub(super) struct StoredSnapshot {
    /// The JSON between its braces.
    pub members: Bytes,
    pub id: i64,
    pub sequence_number: i64,
    pub timestamp_ms: i64,
    parent_id: Option<i64>,
    manifest_list: Option<String>,
    summary: Bytes,
    schema_id: Option<i32>,
    key_id: Option<String>,
    meaning: OnceLock<SnapshotRef>,
}

/// An object's keys and values, as they stand in the text.
pub(super) struct Members<'a>(Vec<(&'a RawValue, &'a RawValue)>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::with_capacity(8)))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a snapshot")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

impl<'a> Members<'a> {
    fn optional<T: Deserialize<'a>>(&self, key: &str) -> Result<Option<T>> {
        let value = self.0.iter().find(|(own, _)| is_named(own.get(), key)).map_or("null", |(_, value)| value.get());
        serde_json::from_str(value).map_err(|error| corrupt(format!("a snapshot's `{key}` is not valid: {error}")))
    }

    fn required<T: Deserialize<'a>>(&self, key: &str) -> Result<T> {
        self.optional(key)?.ok_or_else(|| corrupt(format!("a snapshot has no `{key}`")))
    }

    fn summary(&self) -> Result<&'a str> {
        match self.0.iter().find(|(own, _)| is_named(own.get(), "summary")).map(|(_, value)| value.get()) {
            None | Some("null") => Ok(""),
            Some(object) if object.starts_with('{') => Ok(object),
            Some(_) => Err(corrupt("a snapshot's `summary` is not an object")),
        }
    }

    fn within(&self, file: &Bytes) -> Bytes {
        let offset = |part: &RawValue| part.get().as_ptr().addr() - file.as_ptr().addr();
        let ends = self.0.first().zip(self.0.last());
        ends.map_or_else(Bytes::new, |((key, _), (_, value))| {
            file.slice(offset(key)..offset(value) + value.get().len())
        })
    }
}

fn is_named(quoted: &str, key: &str) -> bool {
    let has_escapes = quoted.len() > key.len() + 2 && quoted.contains('\\');
    quoted.trim_matches('"') == key || has_escapes && serde_json::from_str(quoted).is_ok_and(|own: String| own == key)
}

impl StoredSnapshot {
    /// `members` are a part of `file`.
    pub fn read(members: &Members, file: &Bytes) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            members: members.within(file),
            id: members.required("snapshot-id")?,
            sequence_number: members.optional("sequence-number")?.unwrap_or(0),
            timestamp_ms: members.required("timestamp-ms")?,
            parent_id: members.optional("parent-snapshot-id")?.filter(|id| *id != NO_SNAPSHOT),
            manifest_list: members.optional("manifest-list")?,
            summary: file.slice_ref(members.summary()?.as_bytes()),
            schema_id: members.optional("schema-id")?,
            key_id: members.optional("key-id")?,
            meaning: OnceLock::new(),
        }))
    }

    pub fn of(json: &Value) -> Result<Arc<Self>> {
        let text = Bytes::from(json.to_string());
        Self::read(&serde_json::from_slice(&text).map_err(corrupt)?, &text)
    }

    pub fn json(&self) -> serde_json::Result<Box<RawValue>> {
        RawValue::from_string(format!("{{{}}}", String::from_utf8_lossy(&self.members)))
    }

    pub fn meaning(&self) -> &SnapshotRef {
        self.meaning.get_or_init(|| self.parsed().into())
    }

    fn parsed(&self) -> Snapshot {
        // One value that is beyond the parser must not hide the others.
        let entries: HashMap<String, &RawValue> = serde_json::from_slice(&self.summary).unwrap_or_default();
        let value = |json: &RawValue| serde_json::from_str(json.get()).unwrap_or_else(|_| Value::from(json.get()));
        let mut summary = texts(entries.into_iter().map(|(key, json)| (key, value(json))).collect());
        // An overwrite promises the least.
        let operation = summary.remove("operation").and_then(|name| Operation::deserialize(Value::from(name)).ok());
        let operation = operation.unwrap_or(Operation::Overwrite);
        Snapshot::builder()
            .with_snapshot_id(self.id)
            .with_parent_snapshot_id(self.parent_id)
            .with_sequence_number(self.sequence_number)
            .with_timestamp_ms(self.timestamp_ms)
            .with_manifest_list(self.manifest_list.clone().unwrap_or_default())
            .with_summary(Summary { operation, additional_properties: summary })
            .schema_id_opt(self.schema_id)
            .with_encryption_key_id(self.key_id.clone())
            .build()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snapshot_is_read_however_it_is_spelled_and_is_written_back_whole() {
        let inside = r#""snapshot\u002did" : 7, "mine": [{"}": 1e999}], "timestamp-ms":2,
            "summary": {"operation": "append", "huge": 1e999, "count": 3}"#;
        let file = Bytes::from(format!("[ {{\n {inside} }} ]"));
        let all: Vec<Members> = serde_json::from_slice(&file).unwrap();
        let snapshot = StoredSnapshot::read(&all[0], &file).unwrap();
        assert_eq!(snapshot.json().unwrap().get(), format!("{{{inside}}}"));
        let summary = snapshot.meaning().summary();
        assert_eq!((snapshot.id, &summary.operation), (7, &Operation::Append));
        assert_eq!(summary.additional_properties["count"], "3");
    }
}
