//! The versions of a Delta table that a task has yet to apply.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use chrono::Utc;
use serac_core::report::{Partial, SourceKind, SourceProgress};
use serac_core::spec::Reads;
use serac_core::{ErrorKind, Hint, SnapshotId};
use serac_lake::progress::{Checkpoint, DeltaCheckpoint, DeltaCursor, Rewrites};
use serac_spark::{Error, Result};

use super::commit::Commit;
use super::scan::{DeltaScan, Unit};
use super::{DeltaSource, version_number};
use crate::rows::{Extras, LAST_FILE};
use crate::source::fitting;
use crate::{AddressedRows, Division, Interval, OrderedRows, Provider, Reader, Source, TieRule};

/// One version's rows, or a first load.
#[derive(Debug)]
struct Step {
    version: u64,
    micros: i64,
    units: Vec<Unit>,
    /// Whether it removes rows, which a task that reads appends does not see.
    removal: Option<Removal>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Removal {
    OnlyDeletes,
    AlsoWrites,
}

#[derive(Clone, Debug)]
pub(super) struct DeltaInterval {
    source: DeltaSource,
    start: DeltaCheckpoint,
    unread: Arc<[Step]>,
    taken: usize,
    /// If it has one step, and not all of that: which of its units.
    window: Option<Range<usize>>,
}

impl Step {
    fn new(source: &DeltaSource, commit: &Commit) -> Self {
        let Commit { version, micros, .. } = *commit;
        if source.reads == Reads::Changes {
            return Self { version, micros, units: Unit::changes(&source.table, commit), removal: None };
        }
        if commit.removed.is_empty() {
            return Self {
                version,
                micros,
                units: Unit::inserts(&commit.added, version, micros).collect(),
                removal: None,
            };
        }
        let removal = if commit.adds_new_files() { Removal::AlsoWrites } else { Removal::OnlyDeletes };
        Self { version, micros, units: Vec::new(), removal: Some(removal) }
    }

    async fn first_load(source: &DeltaSource, version: u64) -> Result<Self> {
        let table = source.table.at(version).await?;
        let micros = table.commit(version).await?.map_or(0, |commit| commit.micros);
        Ok(Self {
            version,
            micros,
            units: Unit::inserts(&table.files().await?, version, micros).collect(),
            removal: None,
        })
    }
}

impl DeltaInterval {
    pub async fn after(source: &DeltaSource, start: &DeltaCheckpoint, last: u64) -> Result<Arc<Self>> {
        let table = &source.table;
        let reached = start.cursor.map(|cursor| cursor.version).or(start.version);
        if let Some(reached) = reached.filter(|reached| *reached > table.version()) {
            let message = format!("the task is at version {reached} of {table}, whose log ends at {}", table.version());
            return Err(Error::new(ErrorKind::Progress, message));
        }
        let mut unread = Vec::new();
        let applied = start.version.or(reached).unwrap_or(last);
        if start.version.is_none() {
            unread.push(Step::first_load(source, applied).await?);
        }
        // Also those after the last are checked, since rows are read in the latest columns.
        let commits = table.commits(applied + 1..=table.version()).await?;
        unread.extend(commits.iter().filter(|commit| commit.version <= last).map(|commit| Step::new(source, commit)));

        let window =
            start.cursor.zip(unread.first()).map(|(cursor, step)| cursor.files.min(step.units.len())..step.units.len());
        let taken = if window.is_some() { 1 } else { unread.len() };
        Ok(Arc::new(Self { source: source.clone(), start: start.clone(), unread: unread.into(), taken, window }))
    }

    fn steps(&self) -> &[Step] {
        &self.unread[..self.taken]
    }

    fn units(&self) -> impl Iterator<Item = &Unit> {
        self.steps().iter().flat_map(|step| &step.units[self.window.clone().unwrap_or(0..step.units.len())])
    }

    /// Where it ends, if that is within its step.
    fn end_cursor(&self) -> Option<DeltaCursor> {
        let (window, step) = self.window.as_ref().zip(self.steps().first())?;
        (window.end < step.units.len()).then_some(DeltaCursor { version: step.version, files: window.end })
    }

    fn with_window(&self, window: Range<usize>) -> Arc<Self> {
        Arc::new(Self { window: Some(window), ..self.clone() })
    }

    fn progress(&self, pending: &[Step], last: Option<u64>, cursor: Option<DeltaCursor>) -> SourceProgress {
        let id = |version: u64| SnapshotId(version as i64);
        let rows = |units: &[Unit]| units.iter().map(Unit::rows).fold(0, u64::saturating_add);
        let partial = cursor.zip(pending.first()).map(|(cursor, step)| Partial {
            snapshot: id(step.version),
            rows: rows(&step.units[..cursor.files.min(step.units.len())]),
            of_rows: rows(&step.units),
        });
        let age = |step: &Step| Utc::now().timestamp_micros().saturating_sub(step.micros).max(0) as u64 / 1_000_000;
        SourceProgress {
            kind: SourceKind::Delta,
            from_snapshot: self.start.version.map(id),
            to_snapshot: last.or(self.start.version).map(id),
            pending_snapshots: pending.len(),
            lag_seconds: pending.first().map_or(0, age),
            partial,
            ..SourceProgress::default()
        }
    }

    fn check_removals(&self) -> Result<()> {
        let is_refused = |removal| match self.source.rewrites {
            Rewrites::Fail => true,
            Rewrites::SkipDeletes => removal == Removal::AlsoWrites,
            Rewrites::Skip => false,
        };
        let Some(step) = self.steps().iter().find(|step| step.removal.is_some_and(is_refused)) else { return Ok(()) };
        let way_out = match step.removal {
            Some(Removal::OnlyDeletes) => "skip_deletes = true to pass over such commits",
            _ => "skip_rewrites = true to pass over such commits, and lose any new rows in them",
        };
        Err(Error::invalid(format!(
            "version {} of {} removes rows, and the task reads only appends. \
             In `track`, set reads = \"changes\", or {way_out}",
            step.version, self.source.table
        ))
        .with_hint(Hint::RefreshAfterOverwrite))
    }

    fn provider(&self, units: Vec<Unit>, extras: Extras, reader: Reader<'_>) -> Result<Provider> {
        self.check_removals()?;
        let scan = DeltaScan { table: self.source.table.clone(), units, way_out: Some(Hint::ResetAfterGap) };
        scan.provider(Extras { feed: self.has_change_types(), ..extras }, reader.case)
    }

    /// The units in the order of their commits, after so many of a first load whose order is lost.
    async fn in_commit_order(&self) -> Result<(Vec<Unit>, usize)> {
        let mut units: Vec<_> = self.units().cloned().collect();
        let Some(first) = self.steps().first().filter(|_| self.is_first_load()) else { return Ok((units, 0)) };
        let mut versions = HashMap::new();
        for version in (0..=first.version).rev() {
            let Some(commit) = self.source.table.commit(version).await?.filter(|commit| !commit.rewrites) else {
                break;
            };
            versions.extend(commit.added.into_iter().map(|file| (file.path, version)));
        }
        let later = units.split_off(first.units.len().min(units.len()));
        units.sort_by_key(|unit| versions.get(unit.path()).copied());
        let unordered = units.partition_point(|unit| !versions.contains_key(unit.path()));
        Ok(([units, later].concat(), unordered))
    }
}

#[async_trait]
impl Interval for DeltaInterval {
    fn source(&self) -> &dyn Source {
        &self.source
    }

    fn start(&self) -> Checkpoint {
        Checkpoint::Delta(self.start.clone())
    }

    fn end(&self) -> Checkpoint {
        Checkpoint::Delta(match (self.end_cursor(), self.steps().last()) {
            (None, Some(last)) => DeltaCheckpoint { version: Some(last.version), cursor: None, ..self.start.clone() },
            (cursor, _) => DeltaCheckpoint { cursor: cursor.or(self.start.cursor), ..self.start.clone() },
        })
    }

    fn progress_before(&self) -> SourceProgress {
        self.progress(&self.unread, self.steps().last().map(|last| last.version), self.start.cursor)
    }

    fn progress_after(&self) -> SourceProgress {
        match self.end_cursor() {
            Some(cursor) => self.progress(&self.unread, None, Some(cursor)),
            None => self.progress(&self.unread[self.taken..], self.steps().last().map(|last| last.version), None),
        }
    }

    fn commits(&self) -> usize {
        self.taken
    }

    fn is_first_load(&self) -> bool {
        self.start.version.is_none()
    }

    fn is_remainder(&self) -> bool {
        self.start.cursor.is_some()
    }

    fn obstacle_to_division(&self) -> Option<&'static str> {
        (self.has_change_types() && !self.is_first_load()).then_some("the task reads changes")
    }

    fn has_change_types(&self) -> bool {
        self.source.reads == Reads::Changes
    }

    fn describe(&self) -> String {
        match self.steps().first() {
            Some(step) if !self.is_first_load() => format!("version {} of {}", step.version, self.source.table),
            _ => format!("the first load of {}", self.source.table),
        }
    }

    fn limited(&self, max_commits: usize) -> Arc<dyn Interval> {
        Arc::new(Self { taken: self.taken.min(max_commits), ..self.clone() })
    }

    async fn leading(&self, max_bytes: u64) -> Result<(Arc<dyn Interval>, u64)> {
        let sizes = self.steps().iter().map(|step| step.units.iter().map(Unit::bytes).fold(0, u64::saturating_add));
        let (count, bytes) = fitting(sizes, max_bytes);
        Ok((self.limited(count), bytes))
    }

    async fn first_commit_bytes(&self) -> Result<u64> {
        Ok(Self { taken: self.taken.min(1), ..self.clone() }.units().map(Unit::bytes).fold(0, u64::saturating_add))
    }

    /// A file is not cut, so a part may be one file that does not fit.
    async fn divide(&self, max_bytes: u64, _: u64) -> Result<Division> {
        let whole_bytes = self.first_commit_bytes().await?;
        let count = fitting(self.units().map(Unit::bytes), max_bytes).0.max(1);
        let all = self.window.clone().unwrap_or(0..self.units().count());
        if count >= all.len() {
            return Ok(Division::Whole { bytes: whole_bytes });
        }
        let part = self.with_window(all.start..all.start + count);
        let part_bytes = part.first_commit_bytes().await?;
        let rest = self.with_window(all.start + count..all.end);
        Ok(Division::Cut { part, rest, part_bytes, whole_bytes, is_cut_by_rows: false })
    }

    async fn earlier(&self, from: Option<i64>, to: i64) -> Result<Arc<dyn Interval>> {
        let from = from.map(version_number).transpose()?;
        let to = version_number(to)?;
        if Some(to) > self.start.version || from >= Some(to) {
            let reached = self.start.version.map_or("none".into(), |version| format!("those up to {version}"));
            return Err(Error::invalid(format!(
                "of the versions of {}, the task has applied {reached}",
                self.source.table
            )));
        }
        Ok(Self::after(&self.source, &DeltaCheckpoint { version: from, cursor: None, ..self.start.clone() }, to)
            .await?)
    }

    async fn has_rows(&self) -> Result<bool> {
        self.check_removals()?;
        Ok(self.units().next().is_some())
    }

    async fn changes_rows(&self) -> Result<bool> {
        Ok(self.steps().iter().any(|step| step.removal.is_some() || !step.units.is_empty()))
    }

    async fn notice(&self) -> Result<Option<String>> {
        let mut skipped = self.steps().iter().filter(|step| step.removal == Some(Removal::AlsoWrites));
        let first = skipped.next().filter(|_| self.source.rewrites == Rewrites::Skip);
        Ok(first.map(|first| {
            format!(
                "skip_rewrites passed over {} versions of {} that wrote rows, of which any may be new; the first is {}",
                1 + skipped.count(),
                self.source.table,
                first.version
            )
        }))
    }

    async fn rows(&self, reader: Reader<'_>) -> Result<Provider> {
        self.provider(self.units().cloned().collect(), Extras::default(), reader)
    }

    async fn rows_in_order(&self, reader: Reader<'_>) -> Result<OrderedRows> {
        let (units, unordered) = self.in_commit_order().await?;
        let lost = (unordered > 0).then(|| self.provider(units[..unordered].into(), Extras::default(), reader));
        Ok(OrderedRows { unordered: lost.transpose()?, rows: self.provider(units, Extras::default(), reader)? })
    }

    async fn rows_with_addresses(&self, reader: Reader<'_>, ties: TieRule) -> Result<AddressedRows> {
        let (units, unordered) = self.in_commit_order().await?;
        let unordered = if ties.trusts_file_order { 0 } else { unordered };
        let extras = Extras { addresses: true, ranks_earliest_last: ties.keeps_earliest, ..Extras::default() };
        let unordered = if ties.keeps_earliest { LAST_FILE + 1 - unordered..LAST_FILE + 1 } else { 0..unordered };
        Ok(AddressedRows { rows: self.provider(units, extras, reader)?, unordered, inserted_at: None })
    }

    async fn all_rows_at_end(&self, reader: Reader<'_>) -> Result<Provider> {
        let table = &self.source.table;
        let version = self.steps().last().map(|last| last.version).or(self.start.version).unwrap_or(table.version());
        let units = Step::first_load(&self.source, version).await?.units;
        DeltaScan { table: table.clone(), units, way_out: None }.provider(Extras::default(), reader.case)
    }
}
