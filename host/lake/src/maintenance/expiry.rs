//! Which snapshots may go: Iceberg's rules of retention, and what tasks still need.

use std::collections::{HashMap, HashSet};

use chrono::Utc;
use iceberg::spec::{MAIN_BRANCH, SnapshotRef, SnapshotRetention};
use serac_core::Result;

use super::DAY_MS;
use crate::Table;
use crate::progress::{Reader, ViewCheckpoint};

#[derive(Clone, Debug)]
pub struct Retention {
    /// The next two hold for a branch that has no setting of its own.
    pub older_than_ms: i64,
    pub min_snapshots: usize,
    max_reference_age_ms: i64,
    /// Past this, a snapshot goes even if a task has not read it.
    max_unread_age_ms: i64,
    now_ms: i64,
    commit_times_ms: HashMap<i64, i64>,
}

#[derive(Debug)]
pub struct Expiry {
    /// The table without the snapshots. It is yet to be committed.
    pub table: Table,
    pub expired: Vec<SnapshotRef>,
    /// The readers that held snapshots back, and how many.
    pub held: Vec<(String, usize)>,
    /// The readers that lose a snapshot which they have not read.
    pub overtaken: Vec<String>,
}

impl Retention {
    pub fn of(table: &Table) -> Result<Self> {
        let now_ms = Utc::now().timestamp_millis();
        Ok(Self {
            older_than_ms: now_ms - table.max_snapshot_age_ms()?,
            min_snapshots: table.parsed_property("history.expire.min-snapshots-to-keep")?.unwrap_or(1),
            max_reference_age_ms: table.age_ms("history.expire.max-ref-age-ms", i64::MAX)?,
            max_unread_age_ms: table.age_ms("serac.readers.max-age-ms", 30 * DAY_MS)?,
            now_ms,
            commit_times_ms: table.commit_times_ms(),
        })
    }

    fn age_ms(&self, snapshot: &SnapshotRef) -> i64 {
        self.now_ms.saturating_sub(self.time_ms(snapshot))
    }

    fn time_ms(&self, snapshot: &SnapshotRef) -> i64 {
        self.commit_times_ms.get(&snapshot.snapshot_id()).copied().unwrap_or(self.now_ms)
    }
}

impl Table {
    /// The age at which any engine's expiry takes a snapshot, unless it is told otherwise.
    pub fn max_snapshot_age_ms(&self) -> Result<i64> {
        self.age_ms("history.expire.max-snapshot-age-ms", 5 * DAY_MS)
    }

    pub async fn expiry(&self, retention: &Retention, readers: &[Reader]) -> Result<Expiry> {
        self.check_owns_its_files().await?;
        let (mut kept, outlived) = self.retained(retention);
        let mut held = Vec::new();
        let mut needed = Vec::new();
        for reader in readers {
            let unread = reader.unread(self);
            let is_young = |snapshot: &&&SnapshotRef| retention.age_ms(snapshot) <= retention.max_unread_age_ms;
            // A commit's changes are found by comparing it with its parent.
            let with_parent = |snapshot: &&SnapshotRef| [Some(snapshot.snapshot_id()), snapshot.parent_snapshot_id()];
            let wanted = unread.iter().take_while(is_young).flat_map(with_parent).flatten();
            let wanted: HashSet<_> = wanted.filter(|id| self.metadata().snapshot_by_id(*id).is_some()).collect();
            held.push((reader.task.clone(), wanted.difference(&kept).count()));
            needed.push((reader, unread, wanted));
        }
        held.retain(|(_, count)| *count > 0);
        kept.extend(needed.iter().flat_map(|(.., wanted)| wanted));
        // Only the commits since a view's last refresh can show that nobody else has written it.
        let last_refresh = self.markers(&ViewCheckpoint::task()).flatten().next();
        kept.extend(last_refresh.map(|(snapshot, _)| snapshot.snapshot_id()));
        self.keep_paths_to_markers(&mut kept);
        let loses = |unread: &[&SnapshotRef]| unread.iter().any(|snapshot| !kept.contains(&snapshot.snapshot_id()));
        let overtaken =
            needed.iter().filter(|(_, unread, _)| loses(unread)).map(|(reader, ..)| reader.task.clone()).collect();

        let mut expired: Vec<_> =
            self.metadata().snapshots().filter(|s| !kept.contains(&s.snapshot_id())).cloned().collect();
        expired.sort_by_key(|snapshot| snapshot.sequence_number());
        let ids: Vec<_> = expired.iter().map(|snapshot| snapshot.snapshot_id()).collect();
        let anchored = if ids.is_empty() { self.clone() } else { self.with_progress_anchored().await? };
        let table = anchored.changed(|table| {
            outlived.iter().try_for_each(|name| table.remove_reference(name))?;
            table.remove_snapshots(&ids)
        })?;
        Ok(Expiry { table, expired, held, overtaken })
    }

    /// The snapshots that Iceberg's rules keep, and the references that are too old.
    fn retained(&self, retention: &Retention) -> (HashSet<i64>, Vec<String>) {
        let mut kept = HashSet::new();
        let mut referenced = HashSet::new();
        let mut outlived = Vec::new();
        for (name, reference) in self.metadata().references() {
            let Some(head) = self.metadata().snapshot_by_id(reference.snapshot_id) else { continue };
            let (SnapshotRetention::Branch { max_ref_age_ms, .. } | SnapshotRetention::Tag { max_ref_age_ms }) =
                reference.retention;
            if name != MAIN_BRANCH && retention.age_ms(head) > max_ref_age_ms.unwrap_or(retention.max_reference_age_ms)
            {
                outlived.push(name.clone());
                continue;
            }
            kept.insert(head.snapshot_id());
            if let SnapshotRetention::Branch { min_snapshots_to_keep, max_snapshot_age_ms, .. } = reference.retention {
                let count = min_snapshots_to_keep.map_or(retention.min_snapshots, |count| count.max(1) as usize);
                let cutoff =
                    max_snapshot_age_ms.map_or(retention.older_than_ms, |age| retention.now_ms.saturating_sub(age));
                let history = self.ancestry(Some(head)).enumerate();
                kept.extend(
                    history
                        .take_while(|(index, s)| *index < count || retention.time_ms(s) >= cutoff)
                        .map(|(_, s)| s.snapshot_id()),
                );
                referenced.extend(self.ancestry(Some(head)).map(|snapshot| snapshot.snapshot_id()));
            }
        }
        let loose = self
            .metadata()
            .snapshots()
            .filter(|s| !referenced.contains(&s.snapshot_id()) && retention.time_ms(s) >= retention.older_than_ms);
        kept.extend(loose.map(|snapshot| snapshot.snapshot_id()).chain(self.metadata().current_snapshot_id()));
        (kept, outlived)
    }

    /// A task's last commit that stays, cut off from the head, would look as if it had been rolled back.
    fn keep_paths_to_markers(&self, kept: &mut HashSet<i64>) {
        let history: Vec<_> = self.ancestry(self.metadata().current_snapshot()).collect();
        let indexes = self
            .progress_keys()
            .into_iter()
            .filter_map(|key| history.iter().position(|s| s.summary().additional_properties.contains_key(&key)));
        let oldest = indexes.filter(|index| kept.contains(&history[*index].snapshot_id())).max();
        kept.extend(history.iter().take(oldest.unwrap_or(0)).map(|snapshot| snapshot.snapshot_id()));
    }
}
