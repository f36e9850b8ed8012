use std::collections::HashMap;
use std::sync::Arc;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use iceberg::spec::NestedFieldRef;
use roaring::RoaringTreemap;
use serac_core::Result;

use super::ChangeType;
use crate::Table;
use crate::scan::{Filter, Rows, Scan, ScanFile, ScanStats, Slice};

/// About how many rows a page has. Other engines write larger ones.
const PAGE_ROWS: u64 = 4096;

/// Rows of some files that all changed in the same way.
#[derive(Clone, Debug)]
pub struct Part {
    pub change: ChangeType,
    pub files: Arc<[ScanFile]>,
    pub(super) selection: Selection,
}

/// Which of the files' live rows are meant. Lists here run parallel to the files.
#[derive(Clone, Debug)]
pub(super) enum Selection {
    Live,
    At(Arc<[RoaringTreemap]>),
    /// Those that are deleted in another state of the same files.
    DeletedIn {
        others: Arc<[ScanFile]>,
        only_by_equality: bool,
    },
}

impl Part {
    pub(super) fn new(change: ChangeType, files: Arc<[ScanFile]>, selection: Selection) -> Option<Self> {
        (!files.is_empty()).then_some(Self { change, files, selection })
    }

    /// The rows at given positions of each file.
    pub fn at(change: ChangeType, rows: Vec<(&ScanFile, RoaringTreemap)>) -> Self {
        let (files, positions): (Vec<_>, Vec<_>) =
            rows.into_iter().map(|(file, positions)| (ScanFile::without_deletes(file.data.clone()), positions)).unzip();
        Self { change, files: files.into(), selection: Selection::At(positions.into()) }
    }

    /// About how many rows it has, as far as the manifests tell.
    pub(super) fn estimated_rows(&self) -> u64 {
        let stored = |files: &[ScanFile]| files.iter().map(|file| file.data.file.rows).fold(0, u64::saturating_add);
        let deletes = |files: &[ScanFile]| {
            files.iter().flat_map(ScanFile::deletes).map(|delete| delete.file.rows).fold(0, u64::saturating_add)
        };
        match &self.selection {
            Selection::Live => stored(&self.files),
            Selection::At(positions) => positions.iter().map(RoaringTreemap::len).sum(),
            Selection::DeletedIn { others, .. } => deletes(others).saturating_sub(deletes(&self.files)),
        }
    }

    /// About how many rows the pages have that must be read for it.
    pub async fn rows_in_pages(&self, table: &Table) -> Result<u64> {
        let scan = Scan::new(table, &Arc::default(), Filter::EVERYTHING, Arc::default())?;
        let mut pages_for_keys = self.estimated_rows();
        let mut total = 0u64;
        for (index, file) in self.files.iter().enumerate() {
            let pages = match &self.selection {
                Selection::Live => u64::MAX,
                Selection::At(positions) => pages_of(&positions[index]),
                Selection::DeletedIn { only_by_equality: true, .. } => {
                    let pages = pages_for_keys.min(file.data.file.rows.div_ceil(PAGE_ROWS));
                    pages_for_keys -= pages;
                    pages
                }
                Selection::DeletedIn { others, .. } => {
                    let before = scan.deleted_positions(file).await?;
                    pages_of(&(scan.deleted_positions(&others[index]).await? - before))
                }
            };
            total = total.saturating_add(pages.saturating_mul(PAGE_ROWS).min(file.data.file.rows));
        }
        Ok(total)
    }

    /// One worker's share of the rows, as `(worker, of workers)`. Rows that fail the filter may be left out.
    pub async fn read(
        &self,
        table: &Table,
        fields: &Arc<[NestedFieldRef]>,
        filter: &Filter,
        (worker, workers): (usize, usize),
        stats: &Arc<ScanStats>,
    ) -> Result<BoxStream<'static, Result<Rows>>> {
        let filter = match &self.selection {
            Selection::DeletedIn { others, only_by_equality: true } => {
                Filter::All(vec![filter.clone(), self.newly_deleted_keys(table, others, stats).await?])
            }
            _ => filter.clone(),
        };
        let scan = Scan::new(table, &self.files, filter.clone(), stats.clone())?;
        let shares = scan.shares_alone(worker, workers);
        let slices = scan.uncounted_slices(shares.clone());
        let slices = match self.selection.clone() {
            Selection::Live => slices,
            Selection::At(positions) => slices.map_ok(move |slice| slice.within(&positions[slice.file()])).boxed(),
            Selection::DeletedIn { others, .. } => {
                let others = Scan::new(table, &others, filter, stats.clone())?.uncounted_slices(shares);
                slices.zip(others).map(|(slice, other)| Ok(slice?.deleted_in(&other?))).boxed()
            }
        };
        let fields = fields.clone();
        let stats = stats.clone();
        let rows = move |slice: Slice| {
            slice.count_in(&stats);
            if slice.is_empty() { stream::empty().boxed() } else { slice.read_live(&fields) }
        };
        Ok(slices.map_ok(rows).try_flatten().boxed())
    }

    /// An equality delete applies to a whole partition, but only pages that may hold its keys need reading.
    async fn newly_deleted_keys(&self, table: &Table, others: &[ScanFile], stats: &Arc<ScanStats>) -> Result<Filter> {
        let mut new = HashMap::new();
        for (file, other) in self.files.iter().zip(others) {
            let is_new = |path: &String| file.equality_deletes.iter().all(|known| known.file.path != *path);
            new.extend(other.equality_deletes.iter().filter(|d| is_new(&d.file.path)).map(|d| (&d.file.path, d)));
        }
        let reader = Scan::new(table, &Arc::default(), Filter::EVERYTHING, stats.clone())?;
        let mut filters = Vec::new();
        for delete in new.into_values() {
            filters.push(reader.keys_deleted_by(delete).await?);
        }
        Ok(Filter::Any(filters))
    }
}

fn pages_of(positions: &RoaringTreemap) -> u64 {
    let mut rest = positions.iter();
    let mut pages = 0;
    while let Some(position) = rest.next() {
        pages += 1;
        rest.advance_to((position - position % PAGE_ROWS).saturating_add(PAGE_ROWS));
    }
    pages
}
