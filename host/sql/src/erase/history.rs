//! Removing all that a table had before its head, and naming what stands in the way.

use std::collections::HashSet;

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use serac_core::units::counted;
use serac_lake::Table;
use serac_lake::spec::{MAIN_BRANCH, SnapshotRef};
use serac_merge::maintenance::{Expired, MetadataLog, ROWS_TAG_PREFIX, expire, remove_orphans};
use serac_spark::Result;

use super::Erased;
use crate::Scope;

pub(super) struct Forgetting<'a> {
    scope: &'a Scope,
    pub erased: Erased,
    pub obstacles: Vec<String>,
}

impl<'a> Forgetting<'a> {
    pub fn new(scope: &'a Scope) -> Self {
        Self { scope, erased: Erased::default(), obstacles: Vec::new() }
    }

    /// The head of `clean` holds nothing that must go, and so neither do the snapshots that follow it on `main`.
    pub async fn all_before_head(&mut self, clean: &Table) -> Result<()> {
        let before = clean.reachable().await?;
        let expired = expire(self.scope, clean, Some(DateTime::<Utc>::MAX_UTC), Some(1), MetadataLog::Kept).await?;
        let latest = clean.latest().await?;
        self.erased.snapshots += expired.snapshots;
        self.erased.files += expired.deleted.locations().count();
        let gone =
            clean.metadata().snapshots().filter(|it| latest.metadata().snapshot_by_id(it.snapshot_id()).is_none());
        if let Some(span) = span(gone) {
            self.scope.meter.notice(format!("`{}` has lost {span}", clean.name()));
        }
        self.note_snapshots_left(clean, &latest, &expired);

        let foreign = before.without(&latest.reachable().await?).without_own(clean);
        if let Some(first) = foreign.locations().next() {
            let files = counted(foreign.locations().count(), "file");
            self.obstacles
                .push(format!("it is for you to delete {files} outside the table's folders, such as {first}"));
        }
        self.remove_orphans(&latest).await?;
        if !latest.metadata().partition_specs_iter().all(|spec| spec.is_unpartitioned()) {
            self.erased.files += latest.remove_metadata_naming_partitions().await?;
        }
        Ok(latest.remove_empty_folders()?)
    }

    fn note_snapshots_left(&mut self, clean: &Table, latest: &Table, expired: &Expired) {
        let head = clean.metadata().current_snapshot_id();
        let mut left: HashSet<_> = latest.metadata().snapshots().map(|it| it.snapshot_id()).collect();
        for snapshot in latest.ancestry(latest.metadata().current_snapshot()) {
            left.remove(&snapshot.snapshot_id());
            if Some(snapshot.snapshot_id()) == head {
                break;
            }
        }
        if left.is_empty() {
            return;
        }
        let name = clean.name();
        let mut holders: Vec<_> = expired.held.iter().map(|hold| format!("in `{name}`, {hold}")).collect();
        holders.extend(references(latest).filter(|(_, id)| left.contains(id)).map(|(holder, _)| holder));
        if holders.is_empty() {
            let snapshots = counted(left.len(), "other snapshot");
            holders.push(format!("`{name}` keeps {snapshots}, as the retention of a branch asks"));
        }
        self.obstacles.extend(holders);
    }

    async fn remove_orphans(&mut self, table: &Table) -> Result<()> {
        let age = TimeDelta::try_milliseconds(table.min_orphan_age_ms()?).unwrap_or(TimeDelta::MAX);
        let cutoff = Utc::now().checked_sub_signed(age).unwrap_or(DateTime::<Utc>::MIN_UTC);
        let removed = remove_orphans(table, Some(cutoff), false).await?;
        self.erased.files += removed.len();

        let mut young = table.unnamed_files().await?;
        young.retain(|file| file.modified < self.scope.now && !file.location.contains(".metadata.json"));
        if let Some(first) = young.first() {
            self.obstacles.push(format!(
                "{} that no snapshot names, such as {}, may belong to a write that is under way, being younger than \
                 `serac.orphans.min-age-ms`",
                counted(young.len(), "file"),
                first.location
            ));
        }
        Ok(())
    }
}

/// The users' branches and tags, each in words and with its snapshot.
fn references(table: &Table) -> impl Iterator<Item = (String, i64)> {
    let others = table.metadata().references().iter();
    let others = others.filter(|(name, _)| *name != MAIN_BRANCH && !name.starts_with(ROWS_TAG_PREFIX));
    others.map(|(name, reference)| {
        let kind = if reference.is_branch() { "branch" } else { "tag" };
        (format!("the {kind} `{name}` of `{}` keeps a snapshot of its own", table.name()), reference.snapshot_id)
    })
}

fn span<'a>(snapshots: impl Iterator<Item = &'a SnapshotRef>) -> Option<String> {
    let times: Vec<_> = snapshots.map(|snapshot| snapshot.timestamp_ms()).collect();
    let shown = |ms: &i64| Some(DateTime::from_timestamp_millis(*ms)?.to_rfc3339_opts(SecondsFormat::Secs, true));
    let (first, last) = (shown(times.iter().min()?)?, shown(times.iter().max()?)?);
    Some(format!("{}, from {first} to {last}", counted(times.len(), "snapshot")))
}

/// Says what an erasure would do to the history, and returns how many snapshots it has.
pub(super) async fn foretell(scope: &Scope, table: &Table) -> usize {
    let name = table.name();
    if let Some(span) = span(table.metadata().snapshots()) {
        scope.meter.notice(format!("`{name}` would lose {span}"));
    }
    references(table).for_each(|(holder, _)| scope.meter.notice(holder));
    for reader in table.readers(&scope.lake).await {
        scope.meter.notice(format!("the task `{}` reads `{name}`, and must read the deletion first", reader.task));
    }
    table.metadata().snapshots().len()
}
