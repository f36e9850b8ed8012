//! Rows that leave the table: by position deletes, by deletion vectors, or by rewriting their files.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use futures::TryStreamExt;
use roaring::RoaringTreemap;
use serac_core::{ErrorKind, lock};
use serac_lake::changes::{ChangeRecord, ChangeType};
use serac_lake::scan::{Filter, Scan, ScanFile, Share, position_set};
use serac_lake::spec::FormatVersion;
use serac_lake::write::{Layout, write_deletes};
use serac_lake::{ContentFile, Entry, Staging, Table};
use serac_spark::{Error, Result};

use super::files::{Origin, Queues};
use crate::Context;
use crate::parallel::in_parallel;
use crate::target::{FileId, RowsByFile, TargetFile};

const MIN_STANDING_DELETES: u64 = 16 * 1024;
/// With fewer large delete files than this, all of them stand.
const CROWDED_FILES: usize = 4;
/// Otherwise one stands if it is this many times what is written, so there are few.
const STANDING_RATIO: u64 = 4;

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum Mode {
    /// Merge-on-read, until three quarters of a file are deleted.
    #[default]
    Adaptive,
    MergeOnRead,
    CopyOnWrite,
}

impl Mode {
    pub fn of(table: &Table, operation: &str) -> Result<Self> {
        let key = format!("write.{operation}.mode");
        match table.parsed_property::<String>(&key)?.as_deref() {
            None => Ok(Self::Adaptive),
            Some("merge-on-read") => Ok(Self::MergeOnRead),
            Some("copy-on-write") => Ok(Self::CopyOnWrite),
            Some(_) => Err(Error::from(table.bad_property(&key)).advise("use merge-on-read or copy-on-write")),
        }
    }

    fn rewrites(self, deleted: u64, rows: u64) -> bool {
        self == Self::CopyOnWrite || (self == Self::Adaptive && deleted >= rows - rows / 4)
    }
}

pub(super) struct Removals {
    layout: Arc<Layout>,
    staging: Staging,

    mode: Mode,
    by_file: Mutex<BTreeMap<FileId, Removed>>,
}

/// Why a row is removed.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Removal {
    Delete,
    Update,
}

struct Removed {
    file: TargetFile,
    all: RoaringTreemap,
    updated: RoaringTreemap,
}

#[derive(Default)]
pub struct Settled {
    pub added: Vec<ContentFile>,
    pub removed: Vec<Arc<Entry>>,
    pub record: ChangeRecord,
}

/// How many of the delete files that have these ascending sizes are joined with `count` new positions.
fn written_again(sizes: &[u64], count: u64) -> usize {
    let is_crowded = sizes.iter().filter(|size| **size >= MIN_STANDING_DELETES).count() >= CROWDED_FILES;
    let ratio = if is_crowded { STANDING_RATIO } else { 0 };
    let mut written = count;
    let is_small = |size: &&u64| {
        let limit = MIN_STANDING_DELETES.max(written.saturating_mul(ratio));
        written = written.saturating_add(**size);
        **size < limit
    };
    sizes.iter().take_while(is_small).count()
}

fn removed_twice() -> Error {
    Error::new(ErrorKind::RepeatedKey, "one target row was given two updates or deletes")
}

impl Removals {
    pub fn new(layout: &Arc<Layout>, staging: &Staging, mode: Mode) -> Self {
        Self { layout: layout.clone(), staging: staging.clone(), mode, by_file: Mutex::default() }
    }

    pub fn add(&self, file: &TargetFile, positions: &[i64], removal: Removal) -> Result<()> {
        let rows = position_set(positions);
        if rows.len() != positions.len() as u64 {
            return Err(removed_twice());
        }
        self.add_set(file, rows, removal)
    }

    pub fn add_set(&self, file: &TargetFile, rows: RoaringTreemap, removal: Removal) -> Result<()> {
        let mut by_file = lock(&self.by_file);
        if by_file.values().next().is_some_and(|earlier| !earlier.file.is_listed_with(file)) {
            return Err(Error::internal("the target's files were resolved twice"));
        }
        let removed = by_file.entry(file.id).or_insert_with(|| Removed {
            file: file.clone(),
            all: RoaringTreemap::new(),
            updated: RoaringTreemap::new(),
        });
        if !removed.all.is_disjoint(&rows) {
            return Err(removed_twice());
        }
        if removal == Removal::Update {
            removed.updated |= &rows;
        }
        removed.all |= rows;
        Ok(())
    }

    /// The rows that were deleted, and those that were updated.
    pub fn take(&self) -> [RowsByFile; 2] {
        let split = |(id, Removed { all, updated, .. })| ((id, all - &updated), (id, updated));
        let (deleted, updated) = std::mem::take(&mut *lock(&self.by_file)).into_iter().map(split).unzip();
        [deleted, updated]
    }

    /// Writes the deletes. Meanwhile it sends the rows that stay in rewritten files to `queues`, and closes those.
    #[tracing::instrument(level = "debug", name = "write_deletes", skip_all)]
    pub async fn settle(self: &Arc<Self>, queues: &Arc<Queues>, context: &Context) -> Result<Settled> {
        let mut settled = Settled::default();
        let mut deletes = Vec::new();
        let mut rewritten = Vec::new();
        let mut leaving = Vec::new();
        let by_file = std::mem::take(&mut *lock(&self.by_file));
        let reader = Scan::new(self.layout.table(), &Arc::default(), Filter::EVERYTHING, context.meter.scans.clone())?;

        let loads = by_file.values().map(|removed| {
            let reader = reader.clone();
            let file = self.without_standing_deletes(removed.file.scan_file(), removed.all.len());
            async move { Ok((reader.deleted_positions(&file).await?, file)) }
        });
        let earlier = in_parallel(loads.collect()).await?;
        for (Removed { all, updated, .. }, (earlier, file)) in by_file.into_values().zip(earlier) {
            settled.record.add(ChangeType::Delete, &file.data.file.path, &(&all - &updated));
            settled.record.add(ChangeType::UpdatePreimage, &file.data.file.path, &updated);
            settled.removed.extend(file.own_deletes().cloned());
            let deleted = earlier | &all;
            let rows = file.data.file.rows;
            let has_rows_left = deleted.rank(rows.saturating_sub(1)) < rows;
            if has_rows_left && !self.mode.rewrites(deleted.len(), rows) {
                deletes.push((file.data.clone(), deleted));
                continue;
            }
            settled.removed.push(file.data.clone());
            if has_rows_left {
                rewritten.push(file);
                leaving.push(all);
            }
        }
        let scan = Scan::new(self.layout.table(), &rewritten.into(), Filter::EVERYTHING, context.meter.scans.clone())?;
        let leaving: Arc<[RoaringTreemap]> = leaving.into();
        let workers = scan.split(context.workers).into_iter().enumerate();
        let carry = workers
            .map(|(worker, shares)| self.clone().carry(scan.clone(), shares, leaving.clone(), queues.clone(), worker));
        let write = async { Ok(write_deletes(&self.layout, &self.staging, deletes).await?) };
        let carriers = carry.collect();
        let carry = async {
            in_parallel(carriers).await?;
            queues.close().await
        };
        (settled.added, ()) = futures::try_join!(write, carry)?;
        Ok(settled)
    }

    /// A file with those of its deletes that are written again along with `count` new ones. A large delete file
    /// mostly stands, or a small change would cost as much as all before it. Version 3 allows only one vector.
    fn without_standing_deletes(&self, file: &ScanFile, count: u64) -> ScanFile {
        let mut file = file.clone();
        let rows = file.data.file.rows;
        let at_most = file.position_deletes.iter().fold(count, |sum, delete| sum.saturating_add(delete.file.rows));
        let stays = at_most < rows && !self.mode.rewrites(at_most, rows);
        if stays && self.layout.table().metadata().format_version() < FormatVersion::V3 {
            file.position_deletes.sort_by_key(|delete| delete.file.rows);
            let sizes: Vec<_> = file.position_deletes.iter().map(|delete| delete.file.rows).collect();
            file.position_deletes.truncate(written_again(&sizes, count));
        }
        file
    }

    async fn carry(
        self: Arc<Self>,
        scan: Arc<Scan>,
        shares: Vec<Share>,
        leaving: Arc<[RoaringTreemap]>,
        queues: Arc<Queues>,
        worker: usize,
    ) -> Result<()> {
        let mut slices = scan.slices(shares);
        while let Some(mut slice) = slices.try_next().await? {
            slice.delete_all(&leaving[slice.file()]);
            let mut batches = slice.read_live(&self.layout.fields);
            while let Some(rows) = batches.try_next().await? {
                queues.send(worker, rows.columns, Origin::Carried).await?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_data_file_keeps_few_delete_files_and_a_position_is_written_a_few_times() {
        let steady = vec![20_000; 300];
        let uneven = (1..300).map(|run| run * run % 97 * 1000).collect();
        let shrinking = (1..300).rev().map(|run| run * 1000).collect();
        for counts in [steady, uneven, shrinking] {
            let mut sizes = Vec::new();
            let mut written = 0;
            for count in &counts {
                let joined = count + sizes.drain(..written_again(&sizes, *count)).sum::<u64>();
                written += joined;
                sizes.push(joined);
                sizes.sort_unstable();
                assert!(sizes.len() < 8, "{sizes:?}");
            }
            assert!(written <= 8 * counts.iter().sum::<u64>());
        }
    }
}
