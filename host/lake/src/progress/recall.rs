//! Finding a task's progress in its target, after whatever rollbacks and expiry the target has been through.

use std::collections::{BTreeSet, HashMap};

use iceberg::spec::{Snapshot, SnapshotRef};
use uuid::Uuid;

use super::marker::KEY_PREFIX;
use super::{Marker, TaskId};
use crate::{Error, ErrorKind, Result, SnapshotId, Table};

#[derive(Debug)]
pub enum Progress {
    NotStarted,
    At(Box<Marker>),
    /// The history does not show whether the last marker's rows are still in the table.
    Unclear(Error),
}

/// Progress, and what reading it turned up.
#[derive(Debug)]
pub struct Recollection {
    pub progress: Progress,
    pub warning: Option<String>,
    /// The target with its property put right, if it was wrong. Committing it keeps later expiry from hiding
    /// what the history shows now.
    pub corrected: Option<Table>,
}

impl Table {
    pub fn progress(&self, task: &TaskId) -> Result<Recollection> {
        self.progress_at(&task.key())
    }

    /// The names of the markers of every task that has written this table.
    pub(crate) fn progress_keys(&self) -> BTreeSet<String> {
        let summaries =
            self.ancestry(self.metadata().current_snapshot()).flat_map(|s| s.summary().additional_properties.keys());
        self.metadata()
            .properties()
            .keys()
            .chain(summaries)
            .filter(|key| key.starts_with(KEY_PREFIX))
            .cloned()
            .collect()
    }

    /// This state with each task's property saying what the history says, before some of that history is lost.
    pub fn with_progress_corrected(&self) -> Result<Self> {
        self.progress_keys()
            .iter()
            .try_fold(self.clone(), |table, key| Ok(table.progress_at(key)?.corrected.unwrap_or(table)))
    }

    pub(super) fn progress_at(&self, key: &str) -> Result<Recollection> {
        let mut oldest = None;
        for snapshot in self.ancestry(self.metadata().current_snapshot()) {
            if let Some(json) = snapshot.summary().additional_properties.get(key) {
                let progress = Progress::At(Marker::parse(json, key, self)?.into());
                let corrected = (self.property(key) != Some(json)).then(|| self.with_property(key, json.clone()));
                return Ok(Recollection { progress, warning: None, corrected: corrected.transpose()? });
            }
            oldest = Some(snapshot);
        }
        match self.stored_marker(key)? {
            Some(marker) => self.judge_property(key, marker, oldest),
            None => Ok(Recollection { progress: Progress::NotStarted, warning: None, corrected: None }),
        }
    }

    pub(super) fn stored_marker(&self, key: &str) -> Result<Option<Marker>> {
        self.property(key).map(|json| Marker::parse(json, key, self)).transpose()
    }

    /// No retained ancestor holds a marker. Either its snapshot has expired, or it was rolled back.
    fn judge_property(&self, key: &str, mut marker: Marker, oldest: Option<&SnapshotRef>) -> Result<Recollection> {
        if oldest.is_some_and(|oldest| oldest.sequence_number() == 1) {
            let corrected = self.changed(|table| table.remove_properties(&[key.to_string()]))?;
            return Ok(Recollection { progress: Progress::NotStarted, warning: None, corrected: Some(corrected) });
        }
        let (name, published) = (self.name(), marker.published.snapshot_id);
        let oldest = oldest.filter(|_| !marker.contradicted);
        if oldest.is_some_and(|oldest| SnapshotId::parent_of(oldest) == Some(published)) {
            return Ok(Recollection { progress: Progress::At(marker.into()), warning: None, corrected: None });
        }
        if oldest.is_some_and(|oldest| self.may_descend_from(oldest, &marker)) {
            let warning = format!(
                "snapshot {published} of `{name}`, which recorded this task's progress, has expired; \
                 the progress is taken from the table's properties"
            );
            return Ok(Recollection { progress: Progress::At(marker.into()), warning: Some(warning), corrected: None });
        }
        let error = ErrorKind::Progress.error(format!(
            "snapshot {published} of `{name}` recorded this task's progress, but is no longer in the table's history, \
             and the snapshots that would show what the table holds have expired. \
             Check the table, then say where to go on from with `serac reset`"
        ));
        let unrecorded = (!std::mem::replace(&mut marker.contradicted, true)).then_some(marker);
        let corrected = unrecorded.map(|marker| self.with_property(key, marker.to_json()?)).transpose()?;
        Ok(Recollection { progress: Progress::Unclear(error), warning: None, corrected })
    }

    fn may_descend_from(&self, oldest: &Snapshot, marker: &Marker) -> bool {
        let gap = oldest.sequence_number().saturating_sub(marker.published.sequence_number);
        let names_another_parent = gap == 1 && oldest.parent_snapshot_id().is_some();
        self.snapshot(marker.published.snapshot_id).is_none() && gap > 0 && !names_another_parent
    }

    fn with_property(&self, key: &str, value: String) -> Result<Table> {
        self.changed(|table| table.set_properties(HashMap::from([(key.to_string(), value)])))
    }

    /// The id of some other task that has applied the same source to this table.
    pub fn other_reader_of(&self, source: Uuid, task: &TaskId) -> Result<Option<String>> {
        let summaries = self.ancestry(self.metadata().current_snapshot()).map(|s| &s.summary().additional_properties);
        let own = task.key();
        for (key, json) in self.metadata().properties().iter().chain(summaries.flatten()) {
            if let Some(other) = key.strip_prefix(KEY_PREFIX).filter(|_| *key != own)
                && Marker::parse(json, key, self)?.source_uuid == source
            {
                return Ok(Some(other.to_string()));
            }
        }
        Ok(None)
    }
}
