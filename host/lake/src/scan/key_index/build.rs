//! Building a file's index: in the first search that lacks it, or after the run that wrote the file.

use std::sync::{Arc, LazyLock};

use futures::TryStreamExt;
use iceberg::spec::{DataContentType, NestedFieldRef, SnapshotRef};
use serac_core::Result;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use super::order::Buckets;
use super::segment::Segment;
use super::sighted::{Sieve, Sighted};
use super::{Found, KeyIndex, KeyRows, hash, indexable, most_hits, spread};
use crate::cache::Cache;
use crate::scan::parquet_file::ParquetFile;
use crate::scan::plan::rows_in;
use crate::scan::{Filter, Scan, ScanStats};
use crate::{Entry, Table};

const CONCURRENT_FILES: usize = 16;

/// Bounds the memory that building takes.
static BUILDERS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from)));

impl KeyIndex {
    /// Builds the segments that are missing, if the file should have an index at all, and then searches for `keys`. A
    /// cache that cannot be written is no failure.
    pub async fn build(&self, file: &Arc<ParquetFile>, keys: Option<&Arc<KeyRows>>) -> Result<Found> {
        if !self.may_build || !spread::is_scattered(file, &self.fields).await? {
            return Ok(Found::NoIndex);
        }
        let _indexing = self.stats.indexing();
        let missing: Vec<_> = self.missing().cloned().collect();
        let sought = keys.filter(|_| missing.len() == self.segments.len());
        let mut builds = JoinSet::new();
        for segment in missing {
            let cache = self.cache.clone();
            let file = file.clone();
            let fields = self.fields.clone();
            let sought = sought.cloned();
            builds.spawn(async move { build_segment(&cache, &segment, file, fields, sought).await });
        }
        let mut built = Vec::new();
        while let Some(segment) = builds.join_next().await {
            built.push(segment??);
        }
        self.stats.rows_indexed.add(built.iter().map(|segment| segment.rows_stored).sum());
        built.sort_by_key(|segment| segment.start);
        let sighted = built.into_iter().map(|segment| segment.sighted).collect::<Option<Vec<_>>>();
        match (sighted.filter(|_| sought.is_some()), keys) {
            (Some(segments), _) => {
                let mut all = Sighted::new(self.fields.clone());
                segments.into_iter().for_each(|segment| all.append(segment));
                Ok(Found::Rows(all))
            }
            (None, Some(keys)) => self.search(keys).await,
            (None, None) => Ok(Found::NoIndex),
        }
    }

    fn missing(&self) -> impl Iterator<Item = &Segment> {
        self.segments.iter().filter(|segment| self.cache.open(&segment.name).is_none())
    }
}

struct Built {
    start: u64,
    rows_stored: u64,
    /// Every row that has a sought key.
    sighted: Option<Sighted>,
}

async fn build_segment(
    cache: &Cache,
    segment: &Segment,
    file: Arc<ParquetFile>,
    fields: Arc<[NestedFieldRef]>,
    sought: Option<Arc<KeyRows>>,
) -> Result<Built> {
    let _turn = BUILDERS.acquire().await;
    let start = segment.rows.start;
    let Ok(draft) = cache.draft() else { return Ok(Built { start, rows_stored: 0, sighted: None }) };
    let wanted = sought.as_deref().map(KeyRows::hashes).transpose()?.map(|hashes| (Sieve::new(hashes), hashes));
    let mut sighted = Sighted::new(fields.clone());
    let mut numbered = Buckets::with_capacity(segment.len() as usize);
    let mut done = 0;
    for group in 0..file.row_group_count() {
        let rows = file.rows_of(group);
        let rows = rows.start.max(start)..rows.end.min(segment.rows.end);
        if rows.is_empty() {
            continue;
        }
        let mut batches = file.clone().read(group, &[rows], fields.clone());
        while let Some((count, columns)) = batches.try_next().await? {
            let hashes = hash::hashes(&columns, count)?;
            if let Some((sieve, wanted)) = &wanted {
                sighted.add((start + done, &columns), &hashes, (sieve, wanted))?;
            }
            hashes.into_iter().zip(done..).for_each(|(hash, row)| numbered.push(Segment::numbered(hash, row)));
            done += count as u64;
        }
    }
    if done != segment.len() {
        return Err(file.miscounted());
    }
    let stored = segment.write(numbered, draft.as_file()).and_then(|()| cache.keep(&segment.name, draft));
    Ok(Built {
        start,
        rows_stored: if stored.is_ok() { done } else { 0 },
        sighted: wanted.and(sighted.whole(most_hits(segment))),
    })
}

impl Table {
    /// Builds the indexes that a search by this key will want for some of a snapshot's files.
    pub async fn index_files(
        &self,
        snapshot: &SnapshotRef,
        files: &[Arc<Entry>],
        key: &[NestedFieldRef],
        stats: &Arc<ScanStats>,
    ) -> Result<()> {
        let fields = indexable(key, |field| field).into_iter().cloned().collect();
        let reader = Scan::new(self, &Arc::default(), Filter::EVERYTHING, stats.clone())?;
        let rows = rows_in(&self.manifests(snapshot).await?);
        let mut builds = JoinSet::new();
        for entry in files.iter().filter(|entry| entry.file.content == DataContentType::Data) {
            let index = KeyIndex::new(&reader, entry, &fields, rows);
            let Some(index) = index.filter(|index| index.may_build && index.missing().next().is_some()) else {
                continue;
            };
            if builds.len() >= CONCURRENT_FILES {
                builds.join_next().await.transpose()?.transpose()?;
            }
            let reader = reader.clone();
            let entry = entry.clone();
            builds.spawn(async move { index.build(&Arc::new(ParquetFile::open(&reader, &entry).await?), None).await });
        }
        while builds.join_next().await.transpose()?.transpose()?.is_some() {}
        Ok(())
    }
}
