//! The files that a target has not had.

use std::sync::Arc;

use arrow::compute::concat_batches;
use arrow::datatypes::Fields;
use async_trait::async_trait;
use chrono::Utc;
use serac_core::SnapshotId;
use serac_core::report::{SourceKind, SourceProgress};
use serac_core::spec::NewColumns;
use serac_lake::progress::{Checkpoint, FilesCheckpoint};
use serac_spark::{Batches, Error, Result};
use tokio::sync::OnceCell;

use super::journal::{Batch, Journal};
use super::scan::FileScan;
use super::{FileSet, FilesSource, FoundFile};
use crate::rows::Extras;
use crate::{AddressedRows, Interval, JournalWrite, Provider, Reader, SideWrite, Source, TieRule};

/// What the intervals that begin at one checkpoint share.
#[derive(Debug)]
struct Unread {
    source: FilesSource,
    journal: Journal,
    /// Where the journal ends.
    recorded: FilesCheckpoint,
    /// They count as applied, by the user's choice.
    passed_over: Vec<FoundFile>,
    start: FilesCheckpoint,
    files: Vec<FoundFile>,
}

#[derive(Debug)]
pub(super) struct FilesInterval {
    unread: Arc<Unread>,
    /// How many of the unread files it has.
    taken: usize,
    scan: OnceCell<Option<FileScan>>,
}

impl FilesInterval {
    pub fn new(
        source: &FilesSource,
        recorded: FilesCheckpoint,
        journal: Journal,
        passes_over: impl Fn(&Journal, &FoundFile) -> bool,
    ) -> Arc<Self> {
        let (passed_over, others): (Vec<_>, Vec<_>) = source.files.iter().partition(|file| passes_over(&journal, file));
        let passed_over: Vec<_> = passed_over.into_iter().cloned().collect();
        let files = others.into_iter().filter(|file| !journal.applied.contains_key(&file.listed.location));
        let files = files.cloned().collect();
        let start = Batch { after: &recorded, files: &passed_over, reading: None }.checkpoint();
        Self::of(Unread { source: source.clone(), journal, recorded, passed_over, start, files }.into(), usize::MAX)
    }

    fn of(unread: Arc<Unread>, most: usize) -> Arc<Self> {
        Arc::new(Self { taken: most.min(unread.files.len()), unread, scan: OnceCell::new() })
    }

    fn files(&self) -> &[FoundFile] {
        &self.unread.files[..self.taken]
    }

    fn batch(&self) -> Batch<'_> {
        Batch { after: &self.unread.start, files: self.files(), reading: Some(&self.unread.source.tracked) }
    }

    fn set_of(&self, files: Arc<[FoundFile]>) -> FileSet {
        let FilesSource { access, tracked, .. } = &self.unread.source;
        FileSet { access: access.clone(), files, options: tracked.format.options.clone() }
    }

    /// The stated columns, then the remembered ones, then new ones.
    async fn columns(&self, set: &FileSet) -> Result<Fields> {
        let FilesSource { access, tracked, .. } = &self.unread.source;
        let adds = tracked.new_columns == NewColumns::Add && !tracked.format.is_binary;
        let remembered = self.unread.journal.columns.clone().unwrap_or_default();
        let known = match tracked.format.fixed_columns() {
            Some(stated) if adds => {
                let is_stated = |name: &str| stated.iter().any(|field| field.name().eq_ignore_ascii_case(name));
                stated.iter().chain(remembered.iter().filter(|field| !is_stated(field.name()))).cloned().collect()
            }
            stated => stated.unwrap_or(remembered),
        };
        if !adds && !known.is_empty() {
            return Ok(known);
        }
        // A target that is created has its task planned twice.
        let entry = access.cache.entry::<Fields>(format!("{:?}", self.batch().checkpoint().batch));
        let mut inferred = entry.lock().await;
        if inferred.is_none() {
            // A header alone would settle its columns as text.
            let found = set.inference(&known, |piece| piece.lines > 0).await?;
            let has_lines = found.lines > 0;
            let fields = found.fields()?;
            if fields.is_empty() && has_lines {
                let first = set.files.first().map(FoundFile::shown).unwrap_or_default();
                return Err(Error::invalid(format!(
                    "{first} has no row to take the columns from; state them in `columns`"
                )));
            }
            *inferred = Some(fields);
        }
        Ok(inferred.clone().unwrap_or(known))
    }

    /// `None` while no column is known.
    async fn scan(&self) -> Result<Option<&FileScan>> {
        let tracked = &self.unread.source.tracked;
        let scan = self.scan.get_or_try_init(|| async {
            let set = self.set_of(self.files().into());
            let columns = self.columns(&set).await?;
            (!columns.is_empty()).then(|| FileScan::new(&tracked.pattern, set, &tracked.format, &columns)).transpose()
        });
        Ok(scan.await?.as_ref())
    }

    async fn scan_with_columns(&self) -> Result<&FileScan> {
        self.scan().await?.ok_or_else(|| Error::invalid("there are no files to take the columns from"))
    }

    fn progress(&self, pending: &[FoundFile]) -> SourceProgress {
        let count = |files: i64| (files > 0).then_some(SnapshotId(files));
        let oldest = pending.iter().map(|file| file.arrived).min();
        SourceProgress {
            kind: SourceKind::Files,
            from_snapshot: count(self.unread.start.files),
            to_snapshot: count(self.unread.start.files + self.taken as i64),
            pending_snapshots: pending.len(),
            lag_seconds: oldest.map_or(0, |arrived| (Utc::now() - arrived).num_seconds().max(0) as u64),
            ..SourceProgress::default()
        }
    }

    /// The files that are still there, of those that were applied with a number in the range.
    fn applied(&self, numbers: std::ops::RangeInclusive<i64>) -> Vec<FoundFile> {
        let number = |file: &FoundFile| Some(self.unread.journal.applied.get(&file.listed.location)?.number);
        let files = self.unread.source.files.iter().filter(|file| number(file).is_some_and(|it| numbers.contains(&it)));
        let mut files: Vec<_> = files.cloned().collect();
        files.sort_by_cached_key(number);
        files
    }
}

#[async_trait]
impl Interval for FilesInterval {
    fn source(&self) -> &dyn Source {
        &self.unread.source
    }

    fn start(&self) -> Checkpoint {
        Checkpoint::Files(self.unread.start.clone())
    }

    fn end(&self) -> Checkpoint {
        Checkpoint::Files(self.batch().checkpoint())
    }

    fn progress_before(&self) -> SourceProgress {
        self.progress(&self.unread.files)
    }

    fn progress_after(&self) -> SourceProgress {
        self.progress(&self.unread.files[self.taken..])
    }

    fn commits(&self) -> usize {
        self.taken
    }

    fn is_first_load(&self) -> bool {
        false
    }

    fn metadata_column(&self) -> Option<&'static str> {
        Some(super::METADATA)
    }

    fn obstacle_to_division(&self) -> Option<&'static str> {
        Some("a file is applied whole")
    }

    fn has_change_types(&self) -> bool {
        false
    }

    fn describe(&self) -> String {
        self.files().first().map(FoundFile::shown).unwrap_or_default()
    }

    fn limited(&self, max_commits: usize) -> Arc<dyn Interval> {
        Self::of(self.unread.clone(), max_commits.min(self.taken))
    }

    async fn leading(&self, max_bytes: u64) -> Result<(Arc<dyn Interval>, u64)> {
        let (count, bytes) = crate::source::fitting(self.files().iter().map(|file| file.listed.size), max_bytes);
        Ok((self.limited(count), bytes))
    }

    async fn first_commit_bytes(&self) -> Result<u64> {
        Ok(self.files().first().map_or(0, |file| file.listed.size))
    }

    async fn earlier(&self, from: Option<i64>, to: i64) -> Result<Arc<dyn Interval>> {
        let Unread { source, journal, start, .. } = &*self.unread;
        let from = from.unwrap_or(0);
        if !(0..to).contains(&from) || to > start.files {
            return Err(Error::invalid(format!("the task has applied the files 1 to {}", start.files)));
        }
        let files = self.applied(from + 1..=to);
        if files.len() as i64 != to - from {
            return Err(Error::invalid(format!(
                "only {} of the files {} to {to} are still there",
                files.len(),
                from + 1
            )));
        }
        let start = FilesCheckpoint { files: from, ..start.clone() };
        let journal = journal.with_only_columns();
        let unread =
            Unread { source: source.clone(), journal, recorded: start.clone(), passed_over: Vec::new(), start, files };
        Ok(Self::of(unread.into(), usize::MAX))
    }

    async fn has_rows(&self) -> Result<bool> {
        Ok(self.taken > 0)
    }

    async fn has_columns(&self) -> Result<bool> {
        Ok(self.scan().await?.is_some())
    }

    async fn rows(&self, reader: Reader<'_>) -> Result<Provider> {
        self.scan_with_columns().await?.provider(Extras::default(), reader.case)
    }

    async fn rows_with_addresses(&self, reader: Reader<'_>, ties: TieRule) -> Result<AddressedRows> {
        let extras = Extras { addresses: true, ranks_earliest_last: ties.keeps_earliest, ..Extras::default() };
        let rows = self.scan_with_columns().await?.provider(extras, reader.case)?;
        Ok(AddressedRows { rows, unordered: 0..0, inserted_at: None })
    }

    async fn all_rows_at_end(&self, reader: Reader<'_>) -> Result<Provider> {
        let tracked = &self.unread.source.tracked;
        let files = [&self.unread.passed_over[..], &self.applied(1..=i64::MAX), self.files()].concat();
        let columns = serac_lake::types::arrow_fields(self.scan_with_columns().await?.columns())?;
        let scan = FileScan::new(&tracked.pattern, self.set_of(files.into()), &tracked.format, &columns)?;
        scan.provider(Extras::default(), reader.case)
    }

    async fn bad_lines(&self) -> Result<Option<Batches>> {
        let format = &self.unread.source.tracked.format;
        let may_have_some = format.options.sets_bad_lines_aside && !format.is_binary;
        Ok(self.scan().await?.filter(|_| may_have_some).map(FileScan::bad_lines))
    }

    async fn side_write(&self, checkpoint: &Checkpoint) -> Result<Option<SideWrite>> {
        let Unread { source, journal, recorded, passed_over, .. } = &*self.unread;
        let mut batches = Vec::new();
        let passed_over = Batch { after: recorded, files: passed_over, reading: None };
        if !journal.has(&passed_over.checkpoint()) {
            batches.push(passed_over.rows(None)?);
        }
        if self.taken > 0 && *checkpoint == self.end() && !journal.has(&self.batch().checkpoint()) {
            let columns = self.scan().await?.map(FileScan::columns);
            let known = journal.columns.clone();
            let is_new = |columns: &&[_]| serac_lake::types::arrow_fields(columns).ok() != known;
            batches.push(self.batch().rows(columns.filter(is_new))?);
        }
        let Some((first, target)) = batches.first().zip(source.target.as_ref()) else { return Ok(None) };
        let rows = concat_batches(first.schema_ref(), &batches)?;
        Ok(Some(SideWrite::Journal(JournalWrite { table: recorded.journal.beside(target), rows })))
    }
}
