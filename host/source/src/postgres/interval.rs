//! What a task has yet to apply of a PostgreSQL table: a copy of it, or transactions from the log.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::Utc;
use serac_core::report::{SourceKind, SourceProgress};
use serac_core::{SnapshotId, lsn_text};
use serac_lake::progress::{Checkpoint, LogPosition, PostgresCheckpoint};
use serac_spark::{Error, Result};
use tokio::sync::OnceCell;

use super::PostgresSource;
use super::base::Base;
use super::catalog::SourceTable;
use super::feed::{Feed, Replay};
use super::log::{Log, Transaction};
use super::scan::{Content, PostgresScan};
use super::snapshot::Snapshot;
use crate::rows::{Extras, provider};
use crate::source::fitting;
use crate::{AddressedRows, Interval, Provider, Reader, ReplicaWrite, SideWrite, Source, TieRule};

/// A backlog is applied in rounds of about this much, so that memory does not grow with it.
const BYTES_OF_A_ROUND: u64 = 32 << 20;
/// Nor with a transaction, which no round can divide.
const HELD_BYTES: usize = 128 << 20;

#[derive(Clone, Debug)]
pub(super) struct PostgresInterval {
    pub source: PostgresSource,
    pub start: PostgresCheckpoint,
    pub table: Arc<SourceTable>,
    /// The rows at the start, if there were any.
    pub base: Option<Base>,
    pub retained_bytes: Option<u64>,
    pub unread: Unread,
    /// How many commits it has. A copy is one, and so is a stretch of the log with nothing for this table.
    pub taken: usize,
    /// Whether the rows from before are to be seen as deletes, where all of them go.
    pub shows_emptying: bool,
    pub feed: Arc<OnceCell<Arc<Feed>>>,
}

#[derive(Clone, Debug)]
pub(super) enum Unread {
    /// A task that starts now has it only as its base.
    Copy { snapshot: Arc<Snapshot>, is_passed_over: bool },
    /// With no transaction, it may still be time to record that the log was read.
    Log { log: Arc<Log>, transactions: Arc<[Transaction]>, is_due: bool },
}

impl Unread {
    pub fn commits(&self) -> usize {
        match self {
            Self::Copy { is_passed_over, .. } => usize::from(!is_passed_over),
            Self::Log { transactions, is_due, .. } => transactions.len().max(usize::from(*is_due)),
        }
    }
}

impl PostgresInterval {
    fn unread_transactions(&self) -> &[Transaction] {
        if let Unread::Log { transactions, .. } = &self.unread { transactions } else { &[] }
    }

    fn transactions(&self) -> &[Transaction] {
        let unread = self.unread_transactions();
        &unread[..self.taken.min(unread.len())]
    }

    /// Whether it does not build on the rows from before.
    fn starts_afresh(&self) -> bool {
        matches!(self.unread, Unread::Copy { .. }) || self.transactions().first().is_some_and(|first| first.truncates)
    }

    fn end_position(&self) -> Option<LogPosition> {
        let start = self.start.position.clone();
        let log = match &self.unread {
            Unread::Copy { snapshot, is_passed_over } if self.taken > 0 || *is_passed_over => {
                return Some(snapshot.position.clone());
            }
            Unread::Log { log, .. } if self.taken > 0 => log,
            _ => return start,
        };
        let last = self.transactions().last().filter(|_| self.taken < self.unread.commits());
        let lsn = last.map_or(log.end, |last| last.lsn);
        let copy = start?.copy.filter(|copy| copy.until > lsn);
        Some(LogPosition { lsn, time: Utc::now().timestamp(), layout: self.table.layout(), copy })
    }

    fn progress(&self, applied: usize) -> SourceProgress {
        let has_more = matches!(&self.unread, Unread::Log { log, .. } if log.is_cut_short);
        let oldest = self.unread_transactions().get(applied);
        let age = |oldest: &Transaction| (Utc::now().timestamp_micros() - oldest.micros).max(0) as u64 / 1_000_000;
        SourceProgress {
            kind: SourceKind::Postgres,
            from_snapshot: self.start.position.as_ref().map(|start| SnapshotId(start.lsn)),
            to_snapshot: self.end_position().map(|end| SnapshotId(end.lsn)),
            pending_snapshots: self.unread.commits() - applied + usize::from(has_more),
            lag_seconds: oldest.map_or(0, age),
            partial: None,
            retained_wal_bytes: self.retained_bytes,
        }
    }

    async fn content(&self) -> Result<Option<Content>> {
        let log = match &self.unread {
            Unread::Copy { snapshot, .. } => return Ok((self.taken > 0).then(|| Content::Copy(snapshot.clone()))),
            Unread::Log { .. } if self.transactions().is_empty() || !self.source.reads_rows => return Ok(None),
            Unread::Log { log, .. } => log,
        };
        let feed = self.feed.get_or_try_init(|| async {
            let replay = Replay {
                log: log.clone(),
                table: self.table.clone(),
                transactions: self.transactions().into(),
                base: self.base.clone().filter(|_| !self.starts_afresh()),
                is_for_mirror: self.source.tracked.is_mirror,
            };
            replay.run().await.map(Arc::new)
        });
        Ok(Some(Content::Feed(feed.await?.clone())))
    }

    async fn provider(&self, extras: Extras, reader: Reader<'_>) -> Result<Provider> {
        let first_commit = match (&self.unread, self.transactions().first()) {
            (Unread::Copy { snapshot, .. }, _) => (snapshot.position.lsn, snapshot.position.time * 1_000_000),
            (_, first) => first.map(|first| (first.lsn, first.micros)).unwrap_or_default(),
        };
        let emptied = self.base.clone().filter(|_| self.shows_emptying && self.taken > 0 && self.starts_afresh());
        let scan = PostgresScan { table: self.table.clone(), emptied, first_commit, content: self.content().await? };
        provider(scan, &self.table.fields, extras, reader.case)
    }
}

#[async_trait]
impl Interval for PostgresInterval {
    fn source(&self) -> &dyn Source {
        &self.source
    }

    fn start(&self) -> Checkpoint {
        match self.unread {
            Unread::Copy { is_passed_over: true, .. } => self.end(),
            _ => Checkpoint::Postgres(self.start.clone().into()),
        }
    }

    fn end(&self) -> Checkpoint {
        let position = self.end_position();
        if position == self.start.position {
            return Checkpoint::Postgres(self.start.clone().into());
        }
        let replica = self.start.replica.clone().filter(|_| !self.source.tracked.is_mirror);
        Checkpoint::Postgres(
            PostgresCheckpoint { position, replica, ..self.source.first_checkpoint(&self.table) }.into(),
        )
    }

    fn progress_before(&self) -> SourceProgress {
        let progress = self.progress(0);
        match self.unread {
            Unread::Copy { is_passed_over: true, .. } => {
                SourceProgress { from_snapshot: progress.to_snapshot, ..progress }
            }
            _ => progress,
        }
    }

    fn progress_after(&self) -> SourceProgress {
        self.progress(self.taken)
    }

    fn commits(&self) -> usize {
        self.taken
    }

    /// A TRUNCATE begins a round, so that the rows which it removes are just those of the base.
    fn commits_at_once(&self) -> usize {
        let transactions = self.transactions();
        let (fitting, _) = fitting(transactions.iter().map(|transaction| transaction.bytes), BYTES_OF_A_ROUND);
        let next_truncate = (1..transactions.len()).find(|index| transactions[*index].truncates);
        fitting.min(next_truncate.unwrap_or(usize::MAX)).max(1)
    }

    fn held_bytes(&self) -> Option<usize> {
        Some(HELD_BYTES)
    }

    fn is_first_load(&self) -> bool {
        matches!(self.unread, Unread::Copy { .. })
    }

    fn replaces_all(&self) -> bool {
        self.taken > 0 && self.starts_afresh() && !self.shows_emptying
    }

    fn obstacle_to_division(&self) -> Option<&'static str> {
        Some(if self.is_first_load() { "a copy must be of one moment" } else { "a transaction is applied whole" })
    }

    fn has_change_types(&self) -> bool {
        true
    }

    fn key(&self) -> Option<Vec<String>> {
        Some(self.table.key_names())
    }

    fn describe(&self) -> String {
        match self.transactions().first() {
            Some(first) => format!("the transaction of {} at {}", self.table.name, lsn_text(first.lsn)),
            None => format!("the copy of {}", self.table.name),
        }
    }

    fn limited(&self, max_commits: usize) -> Arc<dyn Interval> {
        Arc::new(Self { taken: self.taken.min(max_commits), feed: Arc::default(), ..self.clone() })
    }

    async fn leading(&self, max_bytes: u64) -> Result<(Arc<dyn Interval>, u64)> {
        if self.transactions().is_empty() {
            return Ok((self.limited(1), 0));
        }
        let (count, bytes) = fitting(self.transactions().iter().map(|transaction| transaction.bytes), max_bytes);
        Ok((self.limited(count), bytes))
    }

    async fn first_commit_bytes(&self) -> Result<u64> {
        Ok(if self.is_first_load() {
            self.table.bytes
        } else {
            self.transactions().first().map_or(0, |first| first.bytes)
        })
    }

    async fn earlier(&self, _: Option<i64>, _: i64) -> Result<Arc<dyn Interval>> {
        Err(Error::unsupported("a replay of PostgreSQL's log, which the server has let go,"))
    }

    async fn has_rows(&self) -> Result<bool> {
        Ok(!self.transactions().is_empty() || (self.is_first_load() && self.taken > 0))
    }

    async fn notice(&self) -> Result<Option<String>> {
        let SourceTable { name, generated, .. } = &*self.table;
        let has_notice = self.is_first_load() && !generated.is_empty();
        Ok(has_notice.then(|| {
            format!("the log has no generated columns, so these of {name} are left out: {}", generated.join(", "))
        }))
    }

    async fn rows(&self, reader: Reader<'_>) -> Result<Provider> {
        self.provider(Extras { feed: true, ..Extras::default() }, reader).await
    }

    async fn rows_with_addresses(&self, reader: Reader<'_>, _: TieRule) -> Result<AddressedRows> {
        let rows = self.provider(Extras { feed: true, addresses: true, ..Extras::default() }, reader).await?;
        Ok(AddressedRows { rows, unordered: 0..0, inserted_at: None })
    }

    async fn all_rows_at_end(&self, _: Reader<'_>) -> Result<Provider> {
        Err(Error::unsupported("`whole` on a PostgreSQL table").advise("mirror the table, and track the mirror"))
    }

    async fn side_write(&self, checkpoint: &Checkpoint) -> Result<Option<SideWrite>> {
        let Checkpoint::Postgres(checkpoint) = checkpoint else { return Ok(None) };
        let has_changes = self.is_first_load() || !self.transactions().is_empty();
        if self.source.tracked.is_mirror || checkpoint.position == self.start.position || !has_changes {
            return Ok(None);
        }
        let Some(target) = &self.source.target else { return Ok(None) };
        let replica = self.start.replica.as_ref();
        let table = replica.map_or_else(|| self.source.new_replica(target), |replica| replica.table.clone());
        let changes = Self { shows_emptying: false, taken: self.taken.max(1), ..self.clone() };
        Ok(Some(SideWrite::Replica(ReplicaWrite {
            table: table.beside(target),
            base: replica.map(|replica| replica.snapshot),
            columns: self.table.fields.clone(),
            key: self.table.key_names(),
            changes: Arc::new(changes),
        })))
    }
}
