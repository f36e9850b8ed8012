//! A data file as a scan has opened it. Workers that share a file open it once.

use std::ops::Range;
use std::sync::Arc;

use roaring::RoaringTreemap;
use serac_core::Result;
use tokio::sync::Mutex;

use super::key_index::{Found, KeyIndex, Sighted};
use super::parquet_file::ParquetFile;
use super::slice::ranges_of;
use super::{MIN_ROWS_PER_WORKER, Scan, ScanFile, Share, Slice, zones};

#[derive(Debug)]
pub(super) struct Opened {
    pub parquet: Arc<ParquetFile>,
    deleted: RoaringTreemap,
    candidates: Candidates,
    sighted: Option<Arc<Sighted>>,
    window: Range<u64>,
}

/// Where wanted rows may be.
#[derive(Debug)]
enum Candidates {
    /// As an index gave them, ascending.
    Positions(Vec<u64>),
    RowGroups(Vec<bool>),
}

/// Holds a file, or the news that it has no wanted row, for as many workers as have yet to ask.
#[derive(Debug, Default)]
pub(super) struct Handover(Mutex<(Option<Arc<Opened>>, usize)>);

impl Handover {
    pub async fn take(&self, scan: &Scan, file: &ScanFile, workers: usize) -> Result<Option<Arc<Opened>>> {
        let (opened, waiting) = &mut *self.0.lock().await;
        if *waiting == 0 {
            *opened = Opened::new(scan, file).await?.map(Arc::new);
            *waiting = workers;
        }
        *waiting -= 1;
        Ok(if *waiting == 0 { opened.take() } else { opened.clone() })
    }
}

impl Opened {
    /// `None` if the file's index shows that it has no wanted row.
    async fn new(scan: &Scan, file: &ScanFile) -> Result<Option<Self>> {
        let keys = scan.filter.required_rows();
        let index = keys.and_then(|keys| Some((KeyIndex::for_search(scan, &file.data, keys)?, keys)));
        let mut found = if let Some((index, keys)) = &index { index.search(keys).await? } else { Found::NoIndex };
        if matches!(&found, Found::Positions(positions) if positions.is_empty()) {
            scan.stats.files_skipped.add(1);
            scan.stats.rows_visited.add(file.data.file.rows);
            return Ok(None);
        }
        let (parquet, deleted) = futures::try_join!(ParquetFile::open(scan, &file.data), scan.deleted_positions(file))?;
        let parquet = Arc::new(parquet);
        scan.stats.files_read.add(1);
        if let (Found::NoIndex, Some((index, keys))) = (&found, &index) {
            found = index.build(&parquet, Some(keys)).await?;
        }
        let mut sighted = None;
        let candidates = match found {
            Found::Rows(rows) => Candidates::Positions(sighted.insert(Arc::new(rows)).positions()),
            Found::Positions(positions) => Candidates::Positions(positions),
            Found::TooMany | Found::NoIndex => Candidates::RowGroups(zones::surviving_groups(&parquet, &scan.filter)?),
        };
        let window = file.window.clone().unwrap_or(0..u64::MAX);
        Ok(Some(Self { deleted, parquet, candidates, sighted, window }))
    }

    pub fn row_groups(&self, share: Share) -> Vec<usize> {
        let is_taken = |row_group: &usize| share.owns(*row_group) || self.divides(share, *row_group);
        (0..self.parquet.row_group_count()).filter(is_taken).collect()
    }

    /// Whether all who take the file take a part of this row group, since some would otherwise have none.
    fn divides(&self, share: Share, row_group: usize) -> bool {
        let Candidates::RowGroups(survives) = &self.candidates else { return false };
        survives[row_group]
            && survives.iter().filter(|survives| **survives).count() < share.takers
            && self.parquet.suits_small_reads(row_group)
    }

    /// The part of a row group that the filter cannot rule out.
    pub async fn slice(&self, scan: &Scan, share: Share, row_group: usize) -> Result<Option<Slice>> {
        let group = self.parquet.rows_of(row_group);
        let mut ranges: Vec<Range<u64>> = match &self.candidates {
            Candidates::Positions(all) => {
                let from = all[all.partition_point(|position| *position < group.start)..].iter().copied();
                ranges_of(from.take_while(|position| *position < group.end))
            }
            Candidates::RowGroups(survives) if survives[row_group] => {
                zones::surviving_rows(&self.parquet, row_group, &scan.filter).await?
            }
            Candidates::RowGroups(_) => Vec::new(),
        };
        ranges = within(ranges, &self.window);
        if self.divides(share, row_group) {
            ranges = part_of(ranges, share, row_group);
        }
        if share.owns(row_group) {
            scan.stats.rows_visited.add(group.end - group.start);
        }
        if ranges.is_empty() {
            return Ok(None);
        }
        let mut slice = Slice::new(scan, share, self.parquet.clone(), row_group, ranges);
        slice.sighted.clone_from(&self.sighted);
        slice.delete_all(&self.deleted);
        scan.equality_deletes.apply(scan, &mut slice).await?;
        Ok(Some(slice))
    }
}

/// A share's part of some rows of a row group.
fn part_of(ranges: Vec<Range<u64>>, share: Share, row_group: usize) -> Vec<Range<u64>> {
    let start = ranges.first().map_or(0, |first| first.start);
    let end = ranges.last().map_or(0, |last| last.end);
    if end - start < MIN_ROWS_PER_WORKER {
        return if share.owns(row_group) { ranges } else { Vec::new() };
    }
    let cut = |part: usize| start.saturating_add((end - start).div_ceil(share.of as u64).saturating_mul(part as u64));
    within(ranges, &(cut(share.remainder)..cut(share.remainder + 1)))
}

fn within(ranges: Vec<Range<u64>>, window: &Range<u64>) -> Vec<Range<u64>> {
    let cut = |range: Range<u64>| range.start.max(window.start)..range.end.min(window.end);
    ranges.into_iter().map(cut).filter(|range| !range.is_empty()).collect()
}
