//! Finding a task's progress in its target, after whatever rollbacks and expiry the target has been through.
//!
//! The progress is the marker of the head's newest ancestor that has one. The table property only names a candidate,
//! which counts once the history proves it.

use std::collections::{BTreeSet, HashMap};

use iceberg::spec::SnapshotRef;
use serac_core::{Error, ErrorKind, Hint, Result, SnapshotId, TableName, TaskId};

use super::lineage::Lineage;
use super::marker::{KEY_PREFIX, Property, marker_key};
use super::{Checkpoint, Marker, SideTable};
use crate::changes::EffectKind;
use crate::error::Redacted;
use crate::{Rule, SnapshotIds, Table};

/// Half of what a metadata log holds by default, so that the log still reaches the last proof.
const MAX_COMMITS_SINCE_PROOF: usize = 50;

#[derive(Debug)]
pub enum Progress {
    NotStarted,
    /// The table was rolled back to before the task's first commit. This was its last.
    Undone(Box<Marker>),
    At(Box<Marker>),
    /// The history does not show whether the last marker's rows are still in the table.
    Unclear(Error),
}

impl Progress {
    /// Whether a run that began from this marker, or from none, would begin from the same now.
    pub fn is(&self, recalled: Option<&Marker>) -> bool {
        match self {
            Self::At(marker) => recalled == Some(marker),
            Self::NotStarted => recalled.is_none(),
            Self::Undone(_) | Self::Unclear(_) => false,
        }
    }
}

/// Progress, and what reading it turned up.
#[derive(Debug)]
pub struct RecalledProgress {
    pub progress: Progress,
    /// The target with a property that says what the history shows now, before expiry can hide that.
    pub corrected: Option<Table>,
}

impl Table {
    pub async fn progress(&self, task: &TaskId) -> Result<RecalledProgress> {
        self.progress_at(&marker_key(task)).await
    }

    /// The progress, if this state's own snapshots show it.
    pub fn evident_progress(&self, task: &TaskId) -> Result<Option<Progress>> {
        self.evident_at(&marker_key(task))
    }

    /// The task's markers in the main branch's history, newest first, each with the snapshot that holds it.
    pub fn markers(&self, task: &TaskId) -> impl Iterator<Item = Result<(&SnapshotRef, Marker)>> {
        let key = marker_key(task);
        self.ancestry(self.metadata().current_snapshot()).filter_map(move |snapshot| {
            let json = snapshot.summary().additional_properties.get(&key)?;
            Some(Property::parse(json, &key, self).map(|stored| (snapshot, stored.marker)))
        })
    }

    /// Whether the history proves that no row has changed since the commit that holds the marker.
    pub async fn is_unchanged_since(&self, marker: &Marker) -> Result<bool> {
        let published = marker.published.snapshot_id;
        for snapshot in self.ancestry(self.metadata().current_snapshot()) {
            if snapshot.id() == published {
                return Ok(true);
            }
            if self.effect(snapshot).await?.kind != EffectKind::Nothing {
                return Ok(false);
            }
            if snapshot.parent_id() == Some(published) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The marker that the property names, proved or not.
    pub fn recorded_marker(&self, task: &TaskId) -> Result<Option<Marker>> {
        Ok(self.stored_property(&marker_key(task))?.map(|stored| stored.marker))
    }

    /// The tasks that have progress here, by their ids as they are written.
    pub fn tasks(&self) -> impl Iterator<Item = &str> {
        self.metadata().properties().keys().filter_map(|key| key.strip_prefix(KEY_PREFIX))
    }

    /// The tables beside this one that its tasks' progress names.
    pub fn side_tables(&self) -> Vec<TableName> {
        let keys = self.metadata().properties().keys().filter(|key| key.starts_with(KEY_PREFIX));
        let checkpoints = keys.filter_map(|key| self.stored_property(key).ok()?).flat_map(|it| it.marker.sources);
        // Another engine may have copied the properties from the table that owns them.
        let own = SideTable::ending_for(self);
        let sides = checkpoints.filter_map(|it| it.side_table().cloned()).filter(|side| side.name.ends_with(&own));
        let mut names: Vec<_> = sides.map(|side| side.beside(self)).collect();
        names.sort_by_cached_key(TableName::to_string);
        names.dedup();
        names
    }

    /// The names of the markers of every task that has written this table.
    pub(crate) fn progress_keys(&self) -> BTreeSet<String> {
        let summaries = self.main_line().flat_map(|snapshot| snapshot.summary().additional_properties.keys());
        let keys = self.metadata().properties().keys().chain(summaries);
        keys.filter(|key| key.starts_with(KEY_PREFIX)).cloned().collect()
    }

    /// This state with each task's property saying what the history says, before some of that history is lost.
    pub async fn with_progress_anchored(&self) -> Result<Self> {
        let mut table = self.clone();
        for key in self.progress_keys() {
            let RecalledProgress { progress, corrected } = table.progress_at(&key).await?;
            let head = table.metadata().current_snapshot();
            let is_at_head = head.is_some_and(|head| head.summary().additional_properties.contains_key(&key));
            let anchored = if is_at_head { corrected } else { table.anchored(&key, &progress)? };
            table = anchored.unwrap_or(table);
        }
        Ok(table)
    }

    pub(super) async fn progress_at(&self, key: &str) -> Result<RecalledProgress> {
        let (progress, is_recorded) = match self.evident_at(key)? {
            Some(progress) => {
                let is_recorded = self.records(key, &progress);
                (progress, is_recorded)
            }
            None => (Box::pin(self.traced(key)).await?, false),
        };
        let corrected = if is_recorded { None } else { self.anchored(key, &progress)? };
        Ok(RecalledProgress { progress, corrected })
    }

    fn main_line(&self) -> impl Iterator<Item = &SnapshotRef> {
        self.ancestry(self.metadata().current_snapshot())
    }

    fn marker_in(&self, snapshot: &SnapshotRef, key: &str) -> Result<Option<Progress>> {
        let Some(json) = snapshot.summary().additional_properties.get(key) else { return Ok(None) };
        Ok(Some(Progress::At(Property::parse(json, key, self)?.marker.into())))
    }

    fn stored_property(&self, key: &str) -> Result<Option<Property>> {
        self.property(key).map(|json| Property::parse(json, key, self)).transpose()
    }

    fn evident_at(&self, key: &str) -> Result<Option<Progress>> {
        for snapshot in self.main_line() {
            if let Some(progress) = self.marker_in(snapshot, key)? {
                return Ok(Some(progress));
            }
        }
        let Some(stored) = self.stored_property(key)? else { return Ok(Some(Progress::NotStarted)) };
        let Some(oldest) = self.main_line().last() else { return Ok(None) };
        Ok(self.judged_at(oldest, oldest.parent_id(), &stored))
    }

    /// What follows from an ancestor of the head, when neither it nor a later one has a marker.
    fn judged_at(&self, ancestor: &SnapshotRef, parent: Option<SnapshotId>, stored: &Property) -> Option<Progress> {
        let marker = stored.marker.clone().into();
        let published = stored.marker.published;
        if ancestor.sequence_number() == 1 {
            return Some(Progress::Undone(marker));
        }
        if parent == Some(published.snapshot_id) || !Rule::TargetDescent.applies() {
            return Some(Progress::At(marker));
        }
        let anchor = stored.anchor?;
        let is_covered = stored.undone || ancestor.sequence_number() > published.sequence_number;
        let mut proved = self.ancestry(self.snapshot(anchor)).map(|snapshot| snapshot.id());
        let is_proved = [parent, Some(ancestor.id())].contains(&Some(anchor))
            || (is_covered && proved.any(|id| id == ancestor.id()));
        is_proved.then_some(if stored.undone { Progress::Undone(marker) } else { Progress::At(marker) })
    }

    /// Follows the head's ancestors through earlier metadata files, and failing that looks in the manifests.
    async fn traced(&self, key: &str) -> Result<Progress> {
        let Some(stored) = self.stored_property(key)? else { return Ok(Progress::NotStarted) };
        let Some(oldest) = self.main_line().last() else { return Ok(self.unclear(&stored)) };
        let mut lineage = Lineage::new(self);
        let mut ancestor = oldest.clone();
        loop {
            if let Some(progress) = self.judged_at(&ancestor, lineage.parent_id(&ancestor).await?, &stored) {
                return Ok(progress);
            }
            let parent = lineage.parent(&ancestor).await?;
            let Some(parent) = parent.filter(|parent| parent.sequence_number() < ancestor.sequence_number()) else {
                break;
            };
            if let Some(progress) = self.marker_in(&parent, key)? {
                return Ok(progress);
            }
            ancestor = parent;
        }
        // Manifests cannot show that no later marker follows. A property that was never corrected does.
        if stored.anchor.is_none() && self.holds_work_of(oldest, stored.marker.published.snapshot_id).await? {
            return Ok(Progress::At(stored.marker.into()));
        }
        Ok(self.unclear(&stored))
    }

    fn unclear(&self, stored: &Property) -> Progress {
        let read: Vec<_> = stored.marker.sources.iter().map(Checkpoint::describe).collect();
        let read = read.join(" and ");
        Progress::Unclear(ErrorKind::Progress.error(format!(
            "snapshot {} of `{}` recorded that this task has read {read}, and nothing proves that the table still \
             descends from it: it was replaced or rolled back, or the evidence has expired{}",
            stored.marker.published.snapshot_id,
            self.name(),
            self.history_caveat())).with_table(self.name()).with_hint(Hint::ConfirmTarget))
    }

    /// Why a table may show no history although nobody expired any.
    pub(super) fn history_caveat(&self) -> &'static str {
        let is_nessie = self.metadata().properties().keys().any(|key| key.starts_with("nessie."));
        if is_nessie { " (Nessie serves only a table's latest snapshot, so a run must follow each commit)" } else { "" }
    }

    /// Whether the property says this, with a proof that is recent enough.
    fn records(&self, key: &str, progress: &Progress) -> bool {
        let (Progress::At(marker) | Progress::Undone(marker)) = progress else { return true };
        let Ok(Some(stored)) = self.stored_property(key) else { return false };
        let proofs = [stored.anchor, Some(marker.published.snapshot_id)];
        let since_proof = self.main_line().take_while(|snapshot| !proofs.contains(&Some(snapshot.id())));
        stored.marker == **marker
            && stored.undone == matches!(progress, Progress::Undone(_))
            && since_proof.count() <= MAX_COMMITS_SINCE_PROOF
    }

    fn anchored(&self, key: &str, progress: &Progress) -> Result<Option<Table>> {
        let (Progress::At(marker) | Progress::Undone(marker)) = progress else { return Ok(None) };
        let property = Property {
            marker: (**marker).clone(),
            anchor: self.metadata().current_snapshot_id().map(SnapshotId),
            undone: matches!(progress, Progress::Undone(_)),
        };
        let entry = HashMap::from([(key.to_string(), property.to_json()?)]);
        self.changed(|table| table.set_properties(entry)).map(Some)
    }

    /// The id of some other task that has applied the same source to this table.
    pub fn other_reader(&self, task: &TaskId, is_in_source: impl Fn(&Checkpoint) -> bool) -> Result<Option<String>> {
        let summaries = self.main_line().map(|snapshot| &snapshot.summary().additional_properties);
        let own = marker_key(task);
        for (key, json) in self.metadata().properties().iter().chain(summaries.flatten()) {
            let Some(other) = key.strip_prefix(KEY_PREFIX).filter(|_| *key != own) else { continue };
            let stored = Property::parse(json, key, self)?;
            if stored.marker.sources.iter().any(&is_in_source) && !stored.undone {
                return Ok(Some(other.to_string()));
            }
        }
        Ok(None)
    }
}
