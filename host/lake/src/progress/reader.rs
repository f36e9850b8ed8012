//! A source's note of which tasks read it, so that its expiry can keep what they still need.

use std::collections::HashMap;

use iceberg::spec::SnapshotRef;
use serac_core::names::Case;
use serac_core::{ErrorKind, Result, SnapshotId, TableName, TaskId};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::marker::KEY_PREFIX as PROGRESS_PREFIX;
use super::{Progress, ViewCheckpoint};
use crate::error::Redacted;
use crate::{Lake, SnapshotIds, Table};

const KEY_PREFIX: &str = "serac.reader.";
const FORMAT_VERSION: u32 = 1;

#[derive(Deserialize, PartialEq, Serialize)]
struct Note {
    version: u32,
    task: String,
    branch: String,
    target: TableName,
    target_uuid: Uuid,
}

#[derive(Debug)]
pub struct Reader {
    pub task: String,
    /// `None` if its progress could not be found. Then all of the source counts as unread.
    branch: Option<String>,
    last_read: Option<SnapshotId>,
    /// Why its progress could not be found.
    pub doubt: Option<String>,
}

impl Reader {
    /// Newest first.
    pub(crate) fn unread<'a>(&self, source: &'a Table) -> Vec<&'a SnapshotRef> {
        let Some(branch) = &self.branch else {
            let mut all: Vec<_> = source.metadata().snapshots().collect();
            all.sort_by_key(|snapshot| std::cmp::Reverse((snapshot.sequence_number(), snapshot.timestamp_ms())));
            return all;
        };
        let history = source.ancestry(source.metadata().snapshot_for_ref(branch));
        history.take_while(|snapshot| Some(snapshot.id()) != self.last_read).collect()
    }
}

impl Table {
    /// This source with a note that the task reads it, unless it has that note.
    pub fn with_reader(&self, task: &TaskId, branch: &str, target: &Table) -> Result<Self> {
        let target_uuid = target.metadata().uuid();
        let note = Note {
            version: FORMAT_VERSION,
            task: task.to_string(),
            branch: branch.into(),
            target: target.name().clone(),
            target_uuid,
        };
        let json = serde_json::to_string(&note).map_err(|error| ErrorKind::Internal.error(error.to_string()))?;
        // Tasks of one name may have different targets.
        let key = format!("{KEY_PREFIX}{task}@{target_uuid}");
        if self.property(&key) == Some(&json) {
            return Ok(self.clone());
        }
        self.changed(|table| table.set_properties(HashMap::from([(key, json)])))
    }

    /// Whether the task has written this source's rows to an earlier table of the target's name.
    pub fn was_read_into_namesake(&self, task: &TaskId, target: &Table) -> bool {
        let notes = self.metadata().properties().iter().filter(|(key, _)| key.starts_with(KEY_PREFIX));
        notes.filter_map(|(_, json)| serde_json::from_str::<Note>(json).ok()).any(|note| {
            note.task == task.to_string()
                && note.target == *target.name()
                && note.target_uuid != target.metadata().uuid()
        })
    }

    /// The tasks that have left a note here, with their progress.
    pub async fn readers(&self, lake: &Lake) -> Vec<Reader> {
        let mut notes: Vec<_> =
            self.metadata().properties().iter().filter(|(key, _)| key.starts_with(KEY_PREFIX)).collect();
        notes.sort();
        let mut readers = Vec::new();
        for (key, json) in notes {
            readers.extend(self.reader(lake, json).await.unwrap_or_else(|error| {
                Some(Reader { task: key.clone(), branch: None, last_read: None, doubt: Some(error.message) })
            }));
        }
        readers
    }

    /// `None` if the task's target has been replaced, or was a view and is gone.
    async fn reader(&self, lake: &Lake, json: &str) -> Result<Option<Reader>> {
        let note = serde_json::from_str::<Note>(json).ok().filter(|note| note.version == FORMAT_VERSION);
        let note =
            note.ok_or_else(|| ErrorKind::Unsupported.error("the note has a format that this Serac does not know"))?;
        let is_of_view = note.task == ViewCheckpoint::task().to_string();
        let may_be_gone = is_of_view && lake.catalog_names().any(|name| name == note.target.catalog);
        let target = match lake.load_table(&note.target, Case::Sensitive).await {
            Err(missing) if missing.kind == ErrorKind::NotFound && may_be_gone => return Ok(None),
            found => found?,
        };
        if target.metadata().uuid() != note.target_uuid {
            return Ok(None);
        }
        let last_read = match target.progress_at(&format!("{PROGRESS_PREFIX}{}", note.task)).await?.progress {
            Progress::At(marker) => match marker.checkpoint_in(self.metadata().uuid()) {
                Some(checkpoint) => checkpoint.position.map(|position| position.snapshot_id),
                None => return Ok(None),
            },
            Progress::NotStarted | Progress::Undone(_) => None,
            Progress::Unclear(error) => return Err(error),
        };
        let task = if is_of_view { format!("REFRESH MATERIALIZED VIEW {}", note.target) } else { note.task };
        Ok(Some(Reader { task, branch: Some(note.branch), last_read, doubt: None }))
    }
}
