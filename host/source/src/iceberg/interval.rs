use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use serac_core::SnapshotId;
use serac_core::names::Case;
use serac_core::report::SourceProgress;
use serac_core::spec::Reads;
use serac_lake::progress::{Checkpoint, Cursor, IcebergCheckpoint, OrderedFiles, PinnedSnapshots, SnapshotInterval};
use serac_lake::scan::ScanFile;
use serac_lake::spec::NestedFieldRef;
use serac_lake::{Lake, Table};
use serac_spark::Result;
use tokio::sync::OnceCell;

use super::{Content, IcebergProvider, IcebergSource, address_fields};
use crate::{AddressedRows, Division, Interval, OrderedRows, PinnedInterval, Provider, Reader, Source, TieRule};

#[derive(Debug)]
pub(super) struct IcebergInterval {
    source: IcebergSource,
    start: IcebergCheckpoint,
    snapshots: SnapshotInterval,
    /// If it has only some of its snapshot's rows.
    part: Option<Arc<[ScanFile]>>,
    /// If it stops short of its snapshot's end.
    end_cursor: Option<Cursor>,
    listing: OnceCell<Listing>,
}

#[derive(Debug)]
struct Listing {
    content: Content,
    /// The commits that `skip_rewrites` passed over, with the number of rows that each wrote.
    skipped: Vec<(SnapshotId, u64)>,
}

/// The interval that another machine has pinned. It serves to read rows, not to record progress.
pub async fn unpin(pinned: &PinnedInterval, lake: &Lake) -> Result<Arc<dyn Interval>> {
    let PinnedInterval::Iceberg { table, snapshots, start, reads, rewrites, part } = pinned.clone();
    let table = lake.load_table(&table, Case::Sensitive).await?;
    let snapshots = snapshots.of(table.clone());
    let source = IcebergSource { table, branch: start.branch.clone(), reads, rewrites };
    Ok(Arc::new(IcebergInterval { part, ..IcebergInterval::new(source, start, snapshots) }))
}

impl IcebergInterval {
    pub fn new(source: IcebergSource, start: IcebergCheckpoint, snapshots: SnapshotInterval) -> Self {
        Self { source, start, snapshots, part: None, end_cursor: None, listing: OnceCell::new() }
    }

    fn with_snapshots(&self, snapshots: SnapshotInterval) -> Self {
        Self::new(self.source.clone(), self.start.clone(), snapshots)
    }

    fn with_part(&self, files: Arc<[ScanFile]>, end_cursor: Option<Cursor>) -> Self {
        Self { part: Some(files), end_cursor, ..self.with_snapshots(self.snapshots.clone()) }
    }

    async fn listing(&self) -> Result<&Listing> {
        self.listing.get_or_try_init(|| self.list()).await
    }

    async fn list(&self) -> Result<Listing> {
        let content = match (&self.part, self.source.reads) {
            (Some(files), _) => Content::Files(files.clone()),
            (None, Reads::Changes) => Content::Feed(self.snapshots.changes().await?.into()),
            (None, Reads::Appends) => {
                let appended = self.snapshots.appended(self.source.rewrites).await?;
                return Ok(Listing { content: Content::Files(appended.files), skipped: appended.skipped });
            }
        };
        Ok(Listing { content, skipped: Vec::new() })
    }

    /// Whether it has the first rows of a first load.
    async fn is_beginning(&self) -> Result<bool> {
        Ok(self.is_first_load() && !self.is_remainder() && self.has_rows().await?)
    }

    fn columns(&self) -> &[NestedFieldRef] {
        self.source.table.schema().as_struct().fields()
    }

    fn provider(&self, content: Content, reader: Reader<'_>) -> Result<Provider> {
        Ok(Arc::new(IcebergProvider::new(&self.source.table, content, self.columns(), reader)?))
    }
}

#[async_trait]
impl Interval for IcebergInterval {
    fn source(&self) -> &dyn Source {
        &self.source
    }

    fn start(&self) -> Checkpoint {
        Checkpoint::Iceberg(self.start.clone())
    }

    fn end(&self) -> Checkpoint {
        let reached = self.snapshots.to();
        if self.end_cursor.is_some() || reached == self.start.position {
            return Checkpoint::Iceberg(IcebergCheckpoint { cursor: self.end_cursor, ..self.start.clone() });
        }
        Checkpoint::Iceberg(IcebergCheckpoint::new(&self.source.table, &self.source.branch, reached))
    }

    fn progress_before(&self) -> SourceProgress {
        self.snapshots.progress(false)
    }

    fn progress_after(&self) -> SourceProgress {
        let Some(cursor) = self.end_cursor else { return self.snapshots.progress(true) };
        let before = self.progress_before();
        SourceProgress { to_snapshot: before.from_snapshot, partial: Some(cursor.into()), ..before }
    }

    fn commits(&self) -> usize {
        self.snapshots.snapshots().len()
    }

    fn is_first_load(&self) -> bool {
        self.snapshots.is_first_load()
    }

    fn is_remainder(&self) -> bool {
        self.snapshots.cursor.is_some()
    }

    fn has_change_types(&self) -> bool {
        self.source.reads == Reads::Changes
    }

    fn describe(&self) -> String {
        let name = self.source.name();
        let id = self.snapshots.to().map(|to| to.snapshot_id.to_string()).unwrap_or_default();
        match self.snapshots.cursor {
            None if self.is_first_load() => format!("the first load of `{name}`"),
            None => format!("snapshot {id} of `{name}`"),
            Some(_) => format!("the rest of snapshot {id} of `{name}`"),
        }
    }

    fn limited(&self, max_commits: usize) -> Arc<dyn Interval> {
        Arc::new(self.with_snapshots(self.snapshots.clone().limited(max_commits)))
    }

    async fn leading(&self, max_bytes: u64) -> Result<(Arc<dyn Interval>, u64)> {
        let (snapshots, bytes) = self.snapshots.fitting(max_bytes, self.has_change_types()).await?;
        Ok((Arc::new(self.with_snapshots(snapshots)), bytes))
    }

    async fn first_commit_bytes(&self) -> Result<u64> {
        let Some(first) = self.snapshots.snapshots().first() else { return Ok(0) };
        Ok(self.snapshots.size_of(first, self.has_change_types()).await?)
    }

    async fn divide(&self, max_bytes: u64, max_part_rows: u64) -> Result<Division> {
        let rows = self.snapshots.rows().await?;
        let count = rows.count();
        let start = self.snapshots.cursor.map_or(0, |cursor| cursor.rows);
        let whole_bytes = rows.bytes(start..count);
        let end_by_bytes = rows.end_within(start, max_bytes);
        let Some(snapshot) = self.snapshots.to().filter(|_| end_by_bytes < count) else {
            return Ok(Division::Whole { bytes: whole_bytes });
        };
        let end = end_by_bytes.min(start.saturating_add(max_part_rows));
        let cursor = Cursor { snapshot, rows: end, of_rows: count };
        Ok(Division::Cut {
            part: Arc::new(self.with_part(rows.files(start..end), Some(cursor))),
            rest: Arc::new(self.with_part(rows.files(end..count), None)),
            part_bytes: rows.bytes(start..end),
            whole_bytes,
            is_cut_by_rows: end < end_by_bytes,
        })
    }

    async fn earlier(&self, from: Option<i64>, to: i64) -> Result<Arc<dyn Interval>> {
        let snapshots = self.snapshots.earlier(from, to)?;
        let start = IcebergCheckpoint::new(&self.source.table, &self.source.branch, snapshots.from);
        Ok(Arc::new(Self::new(self.source.clone(), start, snapshots)))
    }

    async fn has_rows(&self) -> Result<bool> {
        Ok(!self.listing().await?.content.is_empty())
    }

    async fn changes_rows(&self) -> Result<bool> {
        Ok(self.snapshots.changes_rows().await?)
    }

    async fn notice(&self) -> Result<Option<String>> {
        let skipped = &self.listing().await?.skipped;
        let Some((first, _)) = skipped.first() else { return Ok(None) };
        let rows = skipped.iter().map(|(_, rows)| *rows).fold(0, u64::saturating_add);
        Ok(Some(format!(
            "skip_rewrites passed over {} commits of `{}` that wrote {rows} rows, of which any may be new; \
             the first is snapshot {first}",
            skipped.len(),
            self.source.name()
        )))
    }

    async fn rows(&self, reader: Reader<'_>) -> Result<Provider> {
        self.provider(self.listing().await?.content.clone(), reader)
    }

    async fn rows_in_order(&self, reader: Reader<'_>) -> Result<OrderedRows> {
        if self.has_change_types() || !self.is_beginning().await? {
            return Ok(OrderedRows { rows: self.rows(reader).await?, unordered: None });
        }
        let all = match self.part {
            Some(_) => self.snapshots.files_as_stored().await?,
            None => self.snapshots.files_in_commit_order().await?,
        };
        let unordered = match &all.files[..all.unordered] {
            [] => None,
            files => Some(self.provider(Content::Files(files.into()), reader)?),
        };
        let files = self.part.clone().unwrap_or_else(|| all.files.into());
        Ok(OrderedRows { rows: self.provider(Content::Files(files), reader)?, unordered })
    }

    async fn rows_with_addresses(&self, reader: Reader<'_>, ties: TieRule) -> Result<AddressedRows> {
        let is_whole_first_load = self.is_beginning().await? && self.part.is_none();
        let (content, unordered) = match &self.listing().await?.content {
            _ if is_whole_first_load => ranked(self.snapshots.files_in_commit_order().await?, ties),
            Content::Files(files) => ranked(OrderedFiles { files: files.to_vec(), unordered: 0 }, ties),
            feed => (feed.clone(), 0..0),
        };
        let columns = [self.columns(), &address_fields()].concat();
        let rows = Arc::new(IcebergProvider::new(&self.source.table, content, &columns, reader)?);
        let last = self.snapshots.snapshots().last().filter(|_| is_whole_first_load && self.has_change_types());
        let inserted_at = last.map(|last| (last.sequence_number(), Table::clock_time_ms(last).saturating_mul(1000)));
        Ok(AddressedRows { rows, unordered, inserted_at })
    }

    async fn all_rows_at_end(&self, reader: Reader<'_>) -> Result<Provider> {
        self.provider(Content::Files(self.snapshots.files_at_end().await?), reader)
    }

    fn pinned(&self) -> Option<PinnedInterval> {
        Some(PinnedInterval::Iceberg {
            table: self.source.table.name().clone(),
            snapshots: PinnedSnapshots::new(&self.snapshots),
            start: self.start.clone(),
            reads: self.source.reads,
            rewrites: self.source.rewrites,
            part: self.part.clone(),
        })
    }
}

/// The files with those that win a tie last, and the indexes of those whose order is lost.
fn ranked(OrderedFiles { files, unordered }: OrderedFiles, ties: TieRule) -> (Content, Range<usize>) {
    let unordered = if ties.trusts_file_order { 0 } else { unordered };
    if !ties.keeps_earliest {
        return (Content::Files(files.into()), 0..unordered);
    }
    let (lost, known) = files.split_at(unordered);
    let commits = known.chunk_by(|a, b| a.data.snapshot_id == b.data.snapshot_id);
    let reversed: Arc<[ScanFile]> = commits.rev().flatten().chain(lost).cloned().collect();
    (Content::Files(reversed), known.len()..files.len())
}
