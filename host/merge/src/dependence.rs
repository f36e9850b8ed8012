//! Whether a job's files are still right after other commits to its target.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serac_lake::changes::EffectKind;
use serac_lake::commit::Publication;
use serac_lake::scan::{Scan, ScanFile};
use serac_lake::spec::SnapshotRef;
use serac_lake::{SnapshotIds, Table};
use serac_spark::Result;

use crate::locate::Probe;
use crate::{Context, Target, TargetFiles};

/// The rows of the target that a job's result follows from.
pub(crate) enum Dependence {
    Nothing,
    /// Those with one of the source's keys.
    Keys(Arc<Probe>),
    Everything,
}

/// A data file with its deletes, in a form that a rewrite of manifests does not change.
type Content<'a> = (Vec<(&'a str, Option<i64>)>, Option<i64>);

fn content(file: &ScanFile) -> Content<'_> {
    let mut identities: Vec<_> = file.deletes().map(|delete| delete.file.identity()).collect();
    identities.sort_unstable();
    identities.push(file.data.file.identity());
    // The first commit after an upgrade to version 3 gives all rows their ids.
    (identities, file.data.file.first_row_id)
}

/// The files of `one` that `other` lacks, or has with other deletes.
fn only_in<'a>(one: &'a [ScanFile], other: &'a [ScanFile]) -> Vec<&'a ScanFile> {
    let mut copies: HashMap<_, usize> = HashMap::new();
    other.iter().for_each(|file| *copies.entry(content(file)).or_default() += 1);
    let is_alone = |file: &&'a ScanFile| {
        let copies = copies.get_mut(&content(file)).filter(|copies| **copies > 0);
        copies.map(|copies| *copies -= 1).is_none()
    };
    one.iter().filter(is_alone).collect()
}

impl Dependence {
    pub fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nothing, only) | (only, Self::Nothing) => only,
            _ => Self::Everything,
        }
    }

    /// Whether the job that made `publication` on `before` would have made the same on `after`.
    pub async fn holds(
        &self,
        publication: &Publication,
        before: &Target,
        after: &Target,
        context: &Context,
    ) -> Result<bool> {
        if before.is_altered || !has_same_shape(&before.table, &after.table) {
            return Ok(false);
        }
        let edited = edited_files(publication);
        if matches!(self, Self::Nothing) && edited.is_empty() && publication.removed.is_empty() {
            return Ok(true);
        }
        let Some(commits) = commits_between(before, after)? else { return Ok(false) };
        let old = before.files().await?.list().clone();
        let new = after.files().await?.list().clone();
        let gone = only_in(&old, &new);
        if gone.iter().any(|file| edited.contains(file.data.file.path.as_str()))
            || !is_all_there(publication, after).await?
        {
            return Ok(false);
        }
        match self {
            Self::Nothing => Ok(true),
            Self::Everything => {
                // The oldest commit of a table that was empty may have expired, and added any row.
                Ok(before.table.head(&before.branch)?.is_some() && changes_no_row(&after.table, &commits).await?)
            }
            Self::Keys(probe) if gone.iter().any(|file| probe.has_matched_in(&file.data.file.path)) => Ok(false),
            // Bounds alone would let a steady writer of other keys starve the job.
            Self::Keys(probe) => {
                let arrived = TargetFiles::new(only_in(&new, &old).into_iter().cloned().collect());
                let scan = Scan::new(&after.table, arrived.list(), probe.filter.clone(), context.meter.scans.clone())?;
                Ok(!probe.finds_a_key(&arrived, scan.slices(scan.split(1).concat())).await?)
            }
        }
    }
}

fn has_same_shape(before: &Table, after: &Table) -> bool {
    let shape = |table: &Table| {
        let metadata = table.metadata();
        let mut properties = metadata.properties().clone();
        properties.retain(|key, _| !key.starts_with("serac."));
        let ids =
            (metadata.current_schema_id(), metadata.default_partition_spec_id(), metadata.default_sort_order_id());
        (metadata.uuid(), metadata.format_version(), ids, properties)
    };
    shape(before) == shape(after)
}

/// The data files that a publication removes, or deletes rows of.
fn edited_files(publication: &Publication) -> HashSet<&str> {
    let thinned = publication.added.iter().filter_map(|file| file.referenced_data_file.as_deref());
    publication.removed.iter().map(|entry| entry.file.path.as_str()).chain(thinned).collect()
}

async fn is_all_there(publication: &Publication, target: &Target) -> Result<bool> {
    let Some(head) = target.table.head(&target.branch)? else { return Ok(publication.removed.is_empty()) };
    let live = target.table.live_entries(head).await?;
    let live: HashSet<_> = live.iter().map(|entry| entry.file.identity()).collect();
    Ok(publication.removed.iter().all(|entry| live.contains(&entry.file.identity())))
}

/// `None` if the history does not lead from one head to the other, or the first has expired.
fn commits_between(before: &Target, after: &Target) -> Result<Option<Vec<SnapshotRef>>> {
    let start = before.table.head(&before.branch)?.map(|head| head.id());
    let mut commits = Vec::new();
    for snapshot in after.table.ancestry(after.table.head(&after.branch)?) {
        if Some(snapshot.id()) == start {
            return Ok(Some(commits));
        }
        commits.push(snapshot.clone());
    }
    Ok(start.is_none().then_some(commits))
}

async fn changes_no_row(table: &Table, commits: &[SnapshotRef]) -> Result<bool> {
    for commit in commits {
        if table.effect(commit).await?.kind != EffectKind::Nothing {
            return Ok(false);
        }
    }
    Ok(true)
}
