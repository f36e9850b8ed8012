//! Reading a table: which files, which of their pages, and which of their rows are deleted.

mod conform;
mod equality_deletes;
mod filter;
mod key_copy;
mod key_index;
mod key_set;
mod opened;
mod parquet_file;
mod plan;
mod position_deletes;
mod sample;
mod slice;
mod statistics;
mod stats;
mod zones;

use std::sync::Arc;

use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt};
use iceberg::spec::NameMapping;
use roaring::RoaringTreemap;
use serac_core::Result;

use self::equality_deletes::EqualityDeletes;
use self::opened::Handover;
use self::parquet_file::SMALL_BYTES;
use self::position_deletes::PositionDeletes;
use crate::Table;
use crate::ahead::{self, FEED_WINDOW_BYTES, REQUESTS_AT_ONCE, WINDOW_BYTES, spawned};

pub(crate) use conform::id_of;
pub use filter::{Bounds, BoundsTest, Filter, Zones};
pub use key_index::KeyRows;
pub use key_set::{KeyColumn, KeySet};
pub(crate) use parquet_file::read_footer;
pub use plan::{Manifests, ScanFile};
pub use position_deletes::position_set;
pub(crate) use position_deletes::{VECTOR_MAGIC, path_field, position_field};
pub use slice::{Rows, Slice, lineage_fields};
pub use stats::ScanStats;

/// Below this, opening a file twice costs more than a second core saves.
const MIN_ROWS_PER_WORKER: u64 = 64 * 1024;
/// Opening this many files is work enough, however few rows they hold.
const FILES_PER_WORKER: u64 = 8;
pub(crate) const NAME_MAPPING: &str = "schema.name-mapping.default";

/// A reading of some files of a table, which skips what a filter rules out.
#[derive(Debug)]
pub struct Scan {
    table: Table,
    files: Arc<[ScanFile]>,
    /// The indexes in `files` of those that the filter keeps.
    kept: Vec<usize>,
    /// Those in the kept files.
    rows: u64,
    /// One for each of `files`.
    handovers: Vec<Handover>,
    filter: Filter,
    name_mapping: Option<NameMapping>,
    position_deletes: PositionDeletes,
    equality_deletes: EqualityDeletes,
    stats: Arc<ScanStats>,
}

/// One worker's part of a file: every row group whose number leaves `remainder` when divided by `of`. If too few row
/// groups can hold a wanted row, it is a part of each instead.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    file: usize,
    remainder: usize,
    of: usize,
    /// How many workers take the file from one scan.
    takers: usize,
    /// The worker's own, and its part of those that the scan leaves idle.
    cores: usize,
    /// How many files its worker may have open ahead.
    ahead: usize,
}

impl Table {
    /// How many row groups of these files one stream should read at once.
    pub fn read_window<'a>(&self, files: impl IntoIterator<Item = &'a ScanFile>) -> usize {
        self.window_within(WINDOW_BYTES, files, 0)
    }

    /// The same for commits of these files, if each also holds so many bytes.
    pub fn feed_window<'a>(&self, files: impl IntoIterator<Item = &'a ScanFile>, held: u64) -> usize {
        self.window_within(FEED_WINDOW_BYTES, files, held)
    }

    fn window_within<'a>(&self, room: usize, files: impl IntoIterator<Item = &'a ScanFile>, held: u64) -> usize {
        let mut files = files.into_iter().map(|file| &file.data.file).peekable();
        if !files.peek().is_some_and(|file| self.storage().is_remote(&file.path)) {
            return 1;
        }
        let heaviest = files.map(|file| file.size / file.split_offsets.len().max(1) as u64).max();
        ahead::window(heaviest.unwrap_or(0).saturating_add(held), room.min(self.storage().buffer_bytes()))
    }
}

impl Share {
    /// The index of its file.
    pub fn file(&self) -> usize {
        self.file
    }

    fn owns(&self, row_group: usize) -> bool {
        row_group % self.of == self.remainder
    }
}

impl Scan {
    pub fn new(table: &Table, files: &Arc<[ScanFile]>, filter: Filter, stats: Arc<ScanStats>) -> Result<Arc<Self>> {
        let scan = Self::uncounted(table, files, filter, stats)?;
        scan.stats.files_skipped.add((files.len() - scan.kept.len()) as u64);
        scan.stats.rows_planned.add(scan.rows);
        files.iter().for_each(|file| scan.stats.bytes_given.add(file.data.file.size));
        Ok(scan)
    }

    fn uncounted(table: &Table, files: &Arc<[ScanFile]>, filter: Filter, stats: Arc<ScanStats>) -> Result<Arc<Self>> {
        let kept = filter.files(table, files)?;
        let rows = kept.iter().fold(0u64, |rows, index| rows.saturating_add(files[*index].data.file.rows));
        let name_mapping =
            table.property(NAME_MAPPING).map(|json| json.parse().map_err(|_| table.bad_property(NAME_MAPPING)));
        Ok(Arc::new(Self {
            table: table.clone(),
            filter,
            name_mapping: name_mapping.transpose()?,
            position_deletes: PositionDeletes::default(),
            equality_deletes: EqualityDeletes::new(kept.iter().map(|index| &files[*index])),
            files: files.clone(),
            handovers: files.iter().map(|_| Handover::default()).collect(),
            kept,
            rows,
            stats,
        }))
    }

    /// The files that the filter keeps.
    pub fn files(&self) -> impl ExactSizeIterator<Item = &ScanFile> {
        self.kept.iter().map(|index| &self.files[*index])
    }

    /// Divides the files among at most as many workers as `cores`, and at least one. Each worker's shares are in commit
    /// order.
    pub fn split(&self, cores: usize) -> Vec<Vec<Share>> {
        let worth_it = (self.rows / MIN_ROWS_PER_WORKER).max(self.kept.len() as u64 / FILES_PER_WORKER);
        let workers = cores.min(worth_it as usize).max(1);
        let mut shares = vec![Vec::new(); workers];
        let requests = REQUESTS_AT_ONCE.min(self.table.storage().buffer_bytes() / SMALL_BYTES as usize);
        let ahead = requests.div_ceil(workers).max(1);
        let mut loads = vec![0; workers];
        for &index in &self.kept {
            let file = &self.files[index].data.file;
            // Row groups are dealt out in turn, so that the work stays even when a filter keeps only a range.
            let of = file.split_offsets.len().clamp(1, workers);
            let mut idlest: Vec<_> = (0..workers).collect();
            idlest.sort_by_key(|worker| loads[*worker]);
            for (remainder, worker) in idlest.into_iter().take(of).enumerate() {
                shares[worker].push(Share { file: index, remainder, of, takers: of, cores: 1, ahead });
                loads[worker] += file.rows / of as u64 + 1;
            }
        }
        let busy = shares.iter().filter(|shares| !shares.is_empty()).count();
        shares.iter_mut().flatten().for_each(|share| share.cores = cores / busy);
        shares
    }

    /// One worker's shares, where each worker has a scan of its own.
    pub(crate) fn shares_alone(&self, worker: usize, workers: usize) -> Vec<Share> {
        let shares = self.split(workers).into_iter().nth(worker).unwrap_or_default();
        shares.into_iter().map(|share| Share { takers: 1, ..share }).collect()
    }

    pub fn filter(&self) -> &Filter {
        &self.filter
    }

    /// The parts of each share that the filter cannot rule out.
    pub fn slices(self: &Arc<Self>, shares: Vec<Share>) -> BoxStream<'static, Result<Slice>> {
        let stats = self.stats.clone();
        self.uncounted_slices(shares).inspect_ok(move |slice| slice.count_in(&stats)).boxed()
    }

    /// For a caller that rules out more rows, and then counts the rest.
    pub(crate) fn uncounted_slices(self: &Arc<Self>, shares: Vec<Share>) -> BoxStream<'static, Result<Slice>> {
        let scan = self.clone();
        let ahead = shares.first().filter(|_| self.is_remote()).map_or(1, |share| share.ahead);
        let start = move |share: Share| {
            let open = scan.clone().open(share);
            if ahead > 1 && scan.opens_cheaply(share) {
                spawned(open).map(|opened| opened?).boxed()
            } else {
                open.boxed()
            }
        };
        // What is started waits in the buffer, and is awaited in its turn.
        let started = stream::iter(shares).map(start).map(std::future::ready).buffered(ahead);
        started.then(std::convert::identity).try_flatten().boxed()
    }

    pub fn is_remote(&self) -> bool {
        self.files().next().is_some_and(|file| self.table.storage().is_remote(&file.data.file.path))
    }

    /// Opening a large file may build its index.
    fn opens_cheaply(&self, share: Share) -> bool {
        let may_index = self.filter.required_rows().is_some() && self.table.storage().has_cache();
        !may_index || self.files[share.file].data.file.size <= SMALL_BYTES
    }

    /// The same scan, of only the rows that pass another filter too. It takes this one's place in the statistics.
    pub fn narrowed(&self, filter: Filter) -> Result<Arc<Self>> {
        let filter = Filter::All(vec![self.filter.clone(), filter]);
        let scan = Self::uncounted(&self.table, &self.files, filter, self.stats.clone())?;
        self.stats.files_skipped.add(self.kept.len().saturating_sub(scan.kept.len()) as u64);
        self.stats.rows_visited.add(self.rows.saturating_sub(scan.rows));
        Ok(scan)
    }

    /// Every position that position deletes or a deletion vector have removed from a file.
    pub async fn deleted_positions(&self, file: &ScanFile) -> Result<RoaringTreemap> {
        self.position_deletes.load(self, file).await
    }

    async fn open(self: Arc<Self>, share: Share) -> Result<BoxStream<'static, Result<Slice>>> {
        let opened = self.handovers[share.file].take(&self, &self.files[share.file], share.takers).await?;
        let Some(opened) = opened else { return Ok(stream::empty().boxed()) };
        let row_groups = opened.row_groups(share);
        let slices = stream::iter(row_groups).then(move |row_group| {
            let scan = self.clone();
            let opened = opened.clone();
            async move { opened.slice(&scan, share, row_group).await }
        });
        Ok(slices.try_filter_map(|slice| std::future::ready(Ok(slice))).boxed())
    }
}
