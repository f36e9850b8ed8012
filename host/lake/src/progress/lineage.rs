//! What a snapshot descends from, once expiry has taken its ancestors or erased its parent's id.

use std::collections::{BTreeSet, HashMap, HashSet};

use iceberg::spec::SnapshotRef;
use serac_core::{ErrorKind, Result, SnapshotId};

use crate::catalog::metadata_file;
use crate::error::is_missing_file;
use crate::{Metadata, SnapshotIds, Table};

/// A table's snapshots, with those of its earlier metadata files, which are read as they are needed.
pub(crate) struct Lineage<'a> {
    table: &'a Table,
    snapshots: HashMap<SnapshotId, SnapshotRef>,
    parents: HashMap<SnapshotId, SnapshotId>,
    /// The files that some log names, each after its time.
    unread: BTreeSet<(i64, String)>,
    logged: HashSet<String>,
}

impl<'a> Lineage<'a> {
    pub fn new(table: &'a Table) -> Self {
        Self {
            table,
            snapshots: Default::default(),
            parents: Default::default(),
            unread: Default::default(),
            logged: Default::default(),
        }
    }

    /// `None` if it has no parent, or nothing says any more which it had.
    pub async fn parent_id(&mut self, child: &SnapshotRef) -> Result<Option<SnapshotId>> {
        if let Some(parent) = child.parent_id() {
            return Ok(Some(parent));
        }
        let id = child.id();
        self.search(child, |known| known.parents.get(&id).copied()).await
    }

    pub async fn parent(&mut self, child: &SnapshotRef) -> Result<Option<SnapshotRef>> {
        if let Some(parent) = child.parent_id().and_then(|id| self.table.snapshot(id)) {
            return Ok(Some(parent.clone()));
        }
        let id = child.id();
        self.search(child, |known| known.snapshots.get(known.parents.get(&id)?).cloned()).await
    }

    /// The file that first had a snapshot knows most about its past.
    async fn search<T>(&mut self, child: &SnapshotRef, find: impl Fn(&Self) -> Option<T>) -> Result<Option<T>> {
        if self.snapshots.is_empty() {
            self.learn(self.table.metadata());
        }
        let mut latest_useful = i64::MAX;
        while find(self).is_none() && child.sequence_number() != 1 {
            let next = self.unread.range((child.timestamp_ms(), String::new())..).next().cloned();
            let Some(next) = next.filter(|(time, _)| *time <= latest_useful) else { break };
            self.unread.remove(&next);
            let (time, location) = next;
            let Some(earlier) = self.read(&location).await? else { continue };
            if earlier.snapshot_by_id(child.snapshot_id()).is_some() {
                latest_useful = time;
            }
            self.learn(&earlier);
        }
        Ok(find(self))
    }

    /// A file that is gone, damaged or out of our reach proves nothing. A store that is down may answer later.
    async fn read(&self, location: &str) -> Result<Option<Metadata>> {
        match metadata_file::read(self.table.storage(), location).await {
            Ok(earlier) => Ok((earlier.uuid() == self.table.metadata().uuid()).then_some(earlier)),
            Err(error) if error.kind == ErrorKind::Storage && !is_missing_file(&error) => Err(error),
            Err(_) => Ok(None),
        }
    }

    fn learn(&mut self, metadata: &Metadata) {
        for snapshot in metadata.snapshots() {
            let id = snapshot.id();
            self.snapshots.entry(id).or_insert_with(|| snapshot.clone());
            self.parents.extend(snapshot.parent_id().map(|parent| (id, parent)));
        }
        for entry in metadata.metadata_log() {
            if self.logged.insert(entry.metadata_file.clone()) {
                self.unread.insert((entry.timestamp_ms, entry.metadata_file.clone()));
            }
        }
    }
}

impl Table {
    /// Whether `snapshot` lists a manifest or a file that `earlier` added, as only its descendants can.
    pub(crate) async fn holds_work_of(&self, snapshot: &SnapshotRef, earlier: SnapshotId) -> Result<bool> {
        let manifests = self.manifests(snapshot).await?;
        if manifests.iter().any(|manifest| manifest.added_snapshot_id == earlier.0) {
            return Ok(true);
        }
        let entries = self.entries(&manifests).await?;
        Ok(entries.iter().flat_map(|entries| entries.iter()).any(|entry| entry.snapshot_id == earlier))
    }
}
