//! What a commit did to a table's files, as its manifests show it. Engines label commits as they please.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use iceberg::spec::{DataContentType, ManifestContentType, ManifestFile, ManifestStatus, Operation, SnapshotRef};
use serac_core::{Result, SnapshotId};

use crate::scan::ScanFile;
use crate::{Entry, SnapshotIds, Table, commit};

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum EffectKind {
    /// No row changed: the commit is empty, or a compaction.
    Nothing,
    Appends,
    /// It removed rows, and added no data file.
    Deletes,
    /// It may have both removed and added rows.
    Overwrites,
}

#[derive(Debug)]
pub struct Effect {
    pub kind: EffectKind,
    added: Vec<Arc<Entry>>,
    removed: Vec<Arc<Entry>>,
}

fn data(entries: &[Arc<Entry>]) -> impl Iterator<Item = &Arc<Entry>> {
    entries.iter().filter(|entry| entry.file.content == DataContentType::Data)
}

fn rows(entries: &[Arc<Entry>]) -> u64 {
    data(entries).map(|entry| entry.file.rows).fold(0, u64::saturating_add)
}

impl Effect {
    pub(crate) fn added_files(&self) -> Vec<ScanFile> {
        data(&self.added).cloned().map(ScanFile::without_deletes).collect()
    }

    pub(crate) fn added_rows(&self) -> u64 {
        rows(&self.added)
    }

    /// The size of the data files that it added and removed.
    pub(crate) fn bytes(&self) -> u64 {
        data(&self.added).chain(data(&self.removed)).map(|entry| entry.file.size).fold(0, u64::saturating_add)
    }

    fn new(added: Vec<Arc<Entry>>, removed: Vec<Arc<Entry>>, snapshot: &SnapshotRef, has_deletes: bool) -> Self {
        let mut effect = Self { kind: EffectKind::Nothing, added, removed };
        let is_compaction = snapshot.summary().operation == Operation::Replace && effect.may_keep_all_rows(has_deletes);
        let adds_data = data(&effect.added).next().is_some();
        let removes = !effect.removed.is_empty() || data(&effect.added).count() < effect.added.len();
        effect.kind = match (adds_data, removes) {
            _ if is_compaction => EffectKind::Nothing,
            (false, false) => EffectKind::Nothing,
            (true, false) => EffectKind::Appends,
            (false, true) => EffectKind::Deletes,
            (true, true) => EffectKind::Overwrites,
        };
        effect
    }

    /// Only the rows could prove that a commit is the compaction that it claims to be, but its counts can disprove it.
    fn may_keep_all_rows(&self, has_deletes: bool) -> bool {
        let removes_deletes = data(&self.removed).count() < self.removed.len();
        let adds_deletes = data(&self.added).count() < self.added.len();
        let before = rows(&self.removed);
        let after = rows(&self.added);
        let keeps_count = after == before || (after < before && (has_deletes || removes_deletes));
        keeps_count && (removes_deletes || !adds_deletes)
    }
}

impl Table {
    pub async fn effect(&self, snapshot: &SnapshotRef) -> Result<Effect> {
        // Our own manifests record all that a commit removes. Some engines just leave files out.
        let parent = self.predecessor(snapshot).filter(|_| !commit::is_ours(snapshot));
        let before = if let Some(parent) = parent { Some(self.manifests(parent).await?) } else { None };
        let after = self.manifests(snapshot).await?;
        let has_deletes = after.iter().any(|manifest| manifest.content == ManifestContentType::Deletes);
        let (added, removed) = match before {
            Some(before) => self.difference(&before, &after).await?,
            None => self.recorded_changes(snapshot, after).await?,
        };
        Ok(Effect::new(added, removed, snapshot, has_deletes))
    }

    /// The files that only `after` has, and those that only `before` has.
    async fn difference(&self, before: &[ManifestFile], after: &[ManifestFile]) -> Result<Changed> {
        let old = self.live_entries_of(&only_in(before, after)).await?;
        let new = self.live_entries_of(&only_in(after, before)).await?;
        Ok((files_only_in(&new, &old), files_only_in(&old, &new)))
    }

    async fn recorded_changes(&self, snapshot: &SnapshotRef, mut manifests: Vec<ManifestFile>) -> Result<Changed> {
        manifests.retain(|manifest| manifest.added_snapshot_id == snapshot.snapshot_id());
        manifests.retain(|manifest| manifest.has_added_files() || manifest.has_deleted_files());
        let mut entries = self.entries(&manifests).await?.concat();
        entries.retain(|entry| entry.snapshot_id == snapshot.id() && entry.status != ManifestStatus::Existing);
        Ok(entries.into_iter().partition(|entry| entry.is_live()))
    }

    /// The snapshot whose rows this one changed, if that is still there. A replacement of the table names no parent.
    pub(crate) fn predecessor(&self, snapshot: &SnapshotRef) -> Option<&SnapshotRef> {
        if let Some(parent) = snapshot.parent_id() {
            return self.snapshot(parent);
        }
        let log = self.metadata().history();
        let moved = log.iter().position(|entry| entry.snapshot_id == snapshot.snapshot_id())?;
        let earlier = self.snapshot(SnapshotId(log[moved.checked_sub(1)?].snapshot_id))?;
        self.has_all_between(earlier.sequence_number(), snapshot.sequence_number()).then_some(earlier)
    }

    /// Whether no snapshot has expired whose sequence number lies between these two.
    pub(crate) fn has_all_between(&self, after: i64, before: i64) -> bool {
        let between = after.saturating_add(1)..before;
        let retained = self.metadata().sequence_numbers().filter(|number| between.contains(number));
        after < before && retained.count() as i64 == between.end - between.start
    }
}

/// The files that came, and those that went.
type Changed = (Vec<Arc<Entry>>, Vec<Arc<Entry>>);

fn only_in(one: &[ManifestFile], other: &[ManifestFile]) -> Vec<ManifestFile> {
    let shared: HashSet<_> = other.iter().map(|manifest| &manifest.manifest_path).collect();
    // Reversed, since live entries come from the last manifest to the first.
    one.iter().rev().filter(|manifest| !shared.contains(&manifest.manifest_path)).cloned().collect()
}

/// A path that is listed twice holds its rows twice.
fn files_only_in(one: &[Arc<Entry>], other: &[Arc<Entry>]) -> Vec<Arc<Entry>> {
    let mut copies: HashMap<_, usize> = HashMap::new();
    other.iter().for_each(|entry| *copies.entry(entry.file.identity()).or_default() += 1);
    let mut alone = Vec::new();
    for entry in one {
        match copies.get_mut(&entry.file.identity()) {
            Some(count @ 1..) => *count -= 1,
            _ => alone.push(entry.clone()),
        }
    }
    alone
}
