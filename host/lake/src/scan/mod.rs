//! Reading a table: which files, which of their pages, and which of their rows are deleted.

mod conform;
mod equality_deletes;
mod filter;
mod parquet_file;
mod plan;
mod position_deletes;
mod slice;
mod stats;
mod zones;

use std::sync::Arc;

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use iceberg::spec::NameMapping;
use roaring::RoaringTreemap;

pub use filter::{Bounds, BoundsTest, Filter, KeySet, Zones};
pub use plan::ScanFile;
pub(crate) use position_deletes::{VECTOR_MAGIC, path_field, position_field};
pub use slice::{Rows, Slice, lineage_fields};
pub use stats::ScanStats;

use self::equality_deletes::EqualityDeletes;
use self::parquet_file::ParquetFile;
use self::position_deletes::PositionDeletes;
use crate::{Result, Table};

/// Below this, opening a file twice costs more than a second core saves.
const MIN_ROWS_PER_WORKER: u64 = 64 * 1024;
/// Opening this many files is work enough, however few rows they hold.
const FILES_PER_WORKER: u64 = 32;

/// A reading of some files of a table, which skips what a filter rules out.
#[derive(Debug)]
pub struct Scan {
    table: Table,
    files: Arc<[ScanFile]>,
    /// The places in `files` of those that the filter keeps.
    kept: Vec<usize>,
    filter: Filter,
    name_mapping: Option<NameMapping>,
    position_deletes: PositionDeletes,
    equality_deletes: EqualityDeletes,
    stats: Arc<ScanStats>,
}

/// One worker's part of a file: every row group whose number leaves `remainder` when divided by `of`.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    file: usize,
    remainder: usize,
    of: usize,
}

impl Scan {
    pub fn new(table: &Table, files: &Arc<[ScanFile]>, filter: Filter, stats: Arc<ScanStats>) -> Result<Arc<Self>> {
        let kept = filter.files(table, files)?;
        stats.planned(files.len() - kept.len(), kept.iter().map(|index| files[*index].data.file.rows).sum());
        const MAPPING: &str = "schema.name-mapping.default";
        let name_mapping = table.property(MAPPING).map(|json| json.parse().map_err(|_| table.bad_property(MAPPING)));
        Ok(Arc::new(Self {
            table: table.clone(),
            filter,
            name_mapping: name_mapping.transpose()?,
            position_deletes: PositionDeletes::default(),
            equality_deletes: EqualityDeletes::new(kept.iter().map(|index| &files[*index])),
            files: files.clone(),
            kept,
            stats,
        }))
    }

    /// The files that the filter keeps.
    pub fn files(&self) -> impl ExactSizeIterator<Item = &ScanFile> {
        self.kept.iter().map(|index| &self.files[*index])
    }

    /// Divides the files among at most `workers`, and at least one. Each worker's shares are in commit order.
    pub fn split(&self, workers: usize) -> Vec<Vec<Share>> {
        let total: u64 = self.files().map(|file| file.data.file.rows).sum();
        let worth_it = (total / MIN_ROWS_PER_WORKER).max(self.kept.len() as u64 / FILES_PER_WORKER);
        let workers = workers.min(worth_it as usize).max(1);
        let mut shares = vec![Vec::new(); workers];
        let mut loads = vec![0; workers];
        for &index in &self.kept {
            let file = &self.files[index].data.file;
            // Row groups are dealt out in turn, so that the work stays even when a filter keeps only a range.
            let of = file.split_offsets.len().clamp(1, workers);
            let mut idlest: Vec<_> = (0..workers).collect();
            idlest.sort_by_key(|worker| loads[*worker]);
            for (remainder, worker) in idlest.into_iter().take(of).enumerate() {
                shares[worker].push(Share { file: index, remainder, of });
                loads[worker] += file.rows / of as u64 + 1;
            }
        }
        shares
    }

    pub fn filter(&self) -> &Filter {
        &self.filter
    }

    /// The parts of each share that the filter cannot rule out.
    pub fn slices(self: &Arc<Self>, shares: Vec<Share>) -> BoxStream<'static, Result<Slice>> {
        let scan = self.clone();
        stream::iter(shares).then(move |share| scan.clone().open(share)).try_flatten().boxed()
    }

    /// Every position that position deletes or a deletion vector have removed from a file.
    pub async fn deleted_positions(&self, file: &ScanFile) -> Result<RoaringTreemap> {
        self.position_deletes.load(self, file).await
    }

    async fn open(self: Arc<Self>, share: Share) -> Result<BoxStream<'static, Result<Slice>>> {
        let file = &self.files[share.file];
        let parquet = Arc::new(ParquetFile::open(&self, &file.data).await?);
        if share.remainder == 0 {
            self.stats.opened_file();
        }
        let deleted = Arc::new(self.deleted_positions(file).await?);
        let row_groups = (share.remainder..parquet.row_group_count()).step_by(share.of);
        let slices = stream::iter(row_groups).then(move |row_group| {
            let (scan, parquet, deleted) = (self.clone(), parquet.clone(), deleted.clone());
            async move {
                let ranges = zones::surviving_rows(&parquet, row_group, &scan.filter).await?;
                let group = parquet.rows_of(row_group);
                scan.stats.visited(group.end - group.start, ranges.iter().map(|range| range.end - range.start).sum());
                if ranges.is_empty() {
                    return Ok(None);
                }
                let mut slice = Slice::new(share.file, parquet, row_group, ranges);
                slice.delete_all(&deleted);
                scan.equality_deletes.apply(&scan, &mut slice).await?;
                Ok(Some(slice))
            }
        });
        Ok(slices.try_filter_map(|slice| std::future::ready(Ok(slice))).boxed())
    }
}
