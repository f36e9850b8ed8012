//! Rows that leave the table: by position deletes, by deletion vectors, or by rewriting their files.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use futures::TryStreamExt;
use roaring::RoaringTreemap;
use serac_lake::changes::{ChangeRecord, ChangeType};
use serac_lake::manifest::{ContentFile, Entry};
use serac_lake::scan::{Filter, Scan, ScanFile, Share, position_set};
use serac_lake::spec::FormatVersion;
use serac_lake::write::{Layout, write_deletes};
use serac_lake::{ErrorKind, Staging, Table};
use tokio::sync::OnceCell;

use super::files::{Inlets, Origin};
use crate::meter::lock;
use crate::pipeline::in_parallel;
use crate::pipeline::locate::PositionsByFile;
use crate::scope::Scope;
use crate::{Error, Result};

const MIN_STANDING_DELETES: u64 = 16 * 1024;
/// Each delete file of a data file is this many times the next, so there are few.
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
    branch: String,
    files: OnceCell<Arc<[ScanFile]>>,
    mode: Mode,
    by_file: Mutex<BTreeMap<usize, Removed>>,
}

#[derive(Default)]
struct Removed {
    all: RoaringTreemap,
    updated: RoaringTreemap,
}

#[derive(Default)]
pub(in crate::pipeline) struct Settled {
    pub added: Vec<ContentFile>,
    pub removed: Vec<Arc<Entry>>,
    pub record: ChangeRecord,
}

fn removed_twice() -> Error {
    Error::new(ErrorKind::RepeatedKey, "one target row was given two updates or deletes")
}

impl Removals {
    pub fn new(layout: &Arc<Layout>, staging: &Staging, branch: &str, mode: Mode) -> Self {
        let (files, by_file) = Default::default();
        Self { layout: layout.clone(), staging: staging.clone(), branch: branch.into(), files, mode, by_file }
    }

    pub async fn prefetch_files(&self) -> Result<()> {
        let table = self.layout.table();
        let Some(head) = table.head(&self.branch)? else { return Ok(()) };
        Ok(table.prefetch_files(head).await?)
    }

    /// The files that rows can be removed from. The first call decides them, so its filter must cover all later ones.
    pub async fn files(&self, filter: &Filter) -> Result<&Arc<[ScanFile]>> {
        let table = self.layout.table();
        Ok(self.files.get_or_try_init(|| async { table.files_for(table.head(&self.branch)?, filter).await }).await?)
    }

    pub fn add(&self, file: usize, positions: &[i64], is_update: bool) -> Result<()> {
        let new = position_set(positions);
        if new.len() == positions.len() as u64 { self.add_set(file, new, is_update) } else { Err(removed_twice()) }
    }

    pub fn add_set(&self, file: usize, new: RoaringTreemap, is_update: bool) -> Result<()> {
        let mut by_file = lock(&self.by_file);
        let removed = by_file.entry(file).or_default();
        if !removed.all.is_disjoint(&new) {
            return Err(removed_twice());
        }
        if is_update {
            removed.updated |= &new;
        }
        removed.all |= new;
        Ok(())
    }

    pub fn take(&self) -> [PositionsByFile; 2] {
        let split = |(file, Removed { all, updated })| ((file, all - &updated), (file, updated));
        let (deleted, updated) = std::mem::take(&mut *lock(&self.by_file)).into_iter().map(split).unzip();
        [deleted, updated]
    }

    /// Writes the deletes, and sends the rows that stay in rewritten files to `inlets`.
    pub async fn settle(self: &Arc<Self>, inlets: &Arc<Inlets>, scope: &Scope) -> Result<Settled> {
        let (mut settled, mut deletes) = (Settled::default(), Vec::new());
        let (mut rewritten, mut leaving) = (Vec::new(), Vec::new());
        let by_file = std::mem::take(&mut *lock(&self.by_file));
        let reader = Scan::new(self.layout.table(), &Arc::default(), Filter::EVERYTHING, scope.meter.scans.clone())?;
        let files = if by_file.is_empty() { &[][..] } else { self.files(&Filter::EVERYTHING).await? };
        let loads = by_file.iter().map(|(file, removed)| {
            let (reader, file) = (reader.clone(), self.without_standing_deletes(&files[*file], removed.all.len()));
            async move { Ok((reader.deleted_positions(&file).await?, file)) }
        });
        let earlier = in_parallel(loads.collect()).await?;
        for (Removed { all, updated }, (earlier, file)) in by_file.into_values().zip(earlier) {
            settled.record.add(ChangeType::Delete, &file.data.file.path, &(&all - &updated));
            settled.record.add(ChangeType::UpdatePreimage, &file.data.file.path, &updated);
            settled.removed.extend(file.own_deletes().cloned());
            let (deleted, rows) = (earlier | &all, file.data.file.rows);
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
        let scan = Scan::new(self.layout.table(), &rewritten.into(), Filter::EVERYTHING, scope.meter.scans.clone())?;
        let leaving: Arc<[RoaringTreemap]> = leaving.into();
        let workers = scan.split(scope.engine.workers).into_iter().enumerate();
        let carry = workers
            .map(|(worker, shares)| self.clone().carry(scan.clone(), shares, leaving.clone(), inlets.clone(), worker));
        let write = async { Ok(write_deletes(&self.layout, &self.staging, deletes).await?) };
        (settled.added, _) = futures::try_join!(write, in_parallel(carry.collect()))?;
        Ok(settled)
    }

    /// A file with those of its deletes that are written again along with `count` new ones. A delete file that is much
    /// larger stands, or a small change would cost as much as all before it. Version 3 allows only one vector.
    fn without_standing_deletes(&self, file: &ScanFile, count: u64) -> ScanFile {
        let mut file = file.clone();
        let rows = file.data.file.rows;
        let at_most = file.position_deletes.iter().fold(count, |sum, delete| sum.saturating_add(delete.file.rows));
        let stays = at_most < rows && !self.mode.rewrites(at_most, rows);
        if stays && self.layout.table().metadata().format_version() < FormatVersion::V3 {
            file.position_deletes.sort_by_key(|delete| delete.file.rows);
            let mut written = count;
            file.position_deletes.retain(|delete| {
                let is_small = delete.file.rows < MIN_STANDING_DELETES.max(written.saturating_mul(STANDING_RATIO));
                written += if is_small { delete.file.rows } else { 0 };
                is_small
            });
        }
        file
    }

    async fn carry(
        self: Arc<Self>,
        scan: Arc<Scan>,
        shares: Vec<Share>,
        leaving: Arc<[RoaringTreemap]>,
        inlets: Arc<Inlets>,
        worker: usize,
    ) -> Result<()> {
        let mut slices = scan.slices(shares);
        while let Some(mut slice) = slices.try_next().await? {
            slice.delete_all(&leaving[slice.file()]);
            let mut batches = slice.read_live(&self.layout.fields);
            while let Some(rows) = batches.try_next().await? {
                inlets.send(worker, rows.columns, Origin::Carried).await?;
            }
        }
        Ok(())
    }
}
