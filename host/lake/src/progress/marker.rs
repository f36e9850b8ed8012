//! The stored form of progress.

use serac_core::{Error, ErrorKind, Hint, Result, SnapshotId, TaskId};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use uuid::Uuid;

use super::{Checkpoint, IcebergCheckpoint, Position, StagedRejects};
use crate::Table;
use crate::commit::Publication;
use crate::error::Redacted;
use crate::versioned::Versioned;

pub(super) const KEY_PREFIX: &str = "serac.progress.";
const FORMAT_VERSION: u32 = 2;

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Marker {
    pub sources: Vec<Checkpoint>,
    /// The target snapshot that holds this marker.
    pub published: Position,
    /// Rows that the same run rejected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rejects: Option<StagedRejects>,
}

/// A marker as the table property holds it, with what the history was last seen to prove.
#[derive(Debug, Deserialize, Serialize)]
pub(super) struct Property {
    #[serde(flatten)]
    pub marker: Marker,
    /// A head of the target whose newest marker was this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub anchor: Option<SnapshotId>,
    /// The anchor's history had no marker at all.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undone: bool,
}

impl Marker {
    /// A marker for the target's next snapshot, which will have the id `published`.
    pub fn new(sources: Vec<Checkpoint>, target: &Table, published: SnapshotId) -> Self {
        let published = Position { snapshot_id: published, sequence_number: target.metadata().next_sequence_number() };
        Self { sources, published, rejects: None }
    }

    /// How far the task has read the Iceberg table with this id, if it reads that table.
    pub(crate) fn checkpoint_in(&self, table: Uuid) -> Option<&IcebergCheckpoint> {
        self.sources.iter().find_map(|checkpoint| checkpoint.in_table(table))
    }

    /// The summary follows a rollback, and the property outlives expiry, so the marker goes in both.
    pub fn add_to(&self, publication: &mut Publication, task: &TaskId) -> Result<()> {
        let json = Property { marker: self.clone(), anchor: None, undone: false }.to_json()?;
        publication.summary.insert(marker_key(task), json.clone());
        publication.properties.insert(marker_key(task), json);
        Ok(())
    }
}

impl Property {
    pub(crate) fn to_json(&self) -> Result<String> {
        serde_json::to_string(&Versioned { version: FORMAT_VERSION, content: self }).map_err(Error::internal)
    }

    pub fn parse(json: &str, key: &str, table: &Table) -> Result<Self> {
        let subject = format!("the progress marker `{key}` of table `{}`", table.name());
        let damaged = |cause| {
            let error = ErrorKind::Progress.error(format!("{subject} is damaged ({cause})"));
            error.with_table(table.name()).with_hint(Hint::Reset)
        };
        let Versioned { version, content } = serde_json::from_str(json).map_err(damaged)?;
        let content = match version {
            1 => upgraded(content),
            FORMAT_VERSION => content,
            _ => {
                let message = format!("{subject} has format version {version}; upgrade Serac");
                return Err(ErrorKind::Unsupported.error(message).with_table(table.name()));
            }
        };
        serde_json::from_value(Value::Object(content)).map_err(damaged)
    }
}

/// Version 1 has the fields of one Iceberg checkpoint among its own.
fn upgraded(mut marker: Map<String, Value>) -> Map<String, Value> {
    const MOVED: [(&str, &str); 6] = [
        ("source_uuid", "uuid"),
        ("source_branch", "branch"),
        ("source", "position"),
        ("from_empty", "from_empty"),
        ("cursor", "cursor"),
        ("confirmed_next", "confirmed_next"),
    ];
    let mut checkpoint = Map::from_iter([("kind".into(), "iceberg".into())]);
    for (old, new) in MOVED {
        if let Some(value) = marker.remove(old) {
            checkpoint.insert(new.into(), value);
        }
    }
    marker.insert("sources".into(), vec![checkpoint].into());
    marker
}

/// The name of a task's marker, in snapshot summaries and among the table's properties.
pub(crate) fn marker_key(task: &TaskId) -> String {
    format!("{KEY_PREFIX}{task}")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn version_1_is_read_as_one_iceberg_source() {
        let uuid = "5b6f1c1e-55a4-4a51-9b57-1c3f0f3c7a10";
        let position = json!({"snapshot_id": "7", "sequence_number": 3});
        let cursor = json!({"snapshot": {"snapshot_id": "8", "sequence_number": 4}, "rows": 5, "of_rows": 9});
        let published = json!({"snapshot_id": "21", "sequence_number": 2});
        let old = json!({
            "source_uuid": uuid, "source_branch": "audit", "source": position, "from_empty": true, "cursor": cursor,
            "confirmed_next": "8", "published": published, "anchor": "22", "undone": true,
        });
        let read: Property = serde_json::from_value(upgraded(serde_json::from_value(old).unwrap()).into()).unwrap();
        let source = json!({
            "kind": "iceberg", "uuid": uuid, "branch": "audit", "position": position, "from_empty": true,
            "cursor": cursor, "confirmed_next": "8",
        });
        let new = json!({"version": 2, "sources": [source], "published": published, "anchor": "22", "undone": true});
        assert_eq!(serde_json::from_str::<Value>(&read.to_json().unwrap()).unwrap(), new);
    }
}
