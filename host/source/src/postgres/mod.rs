//! A PostgreSQL table as a source, by logical decoding with `pgoutput`. A checkpoint is a position in the log.
//!
//! The slot is only peeked at, and never moves past a position that a target holds. So a task whose checkpoint lies
//! before the slot has lost changes, and only a new copy can make up for them.

mod base;
mod catalog;
mod chunk;
mod connection;
mod feed;
mod interval;
mod log;
mod notation;
mod routing;
mod scan;
mod slot;
mod snapshot;
mod spool;
mod tables;
mod types;
mod values;

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use chrono::Utc;
use serac_core::names::Case;
use serac_core::spec::Start;
use serac_core::{ErrorKind, Hint, TaskId, digest};
use serac_lake::progress::{Checkpoint, LogPosition, PostgresCheckpoint, SideTable};
use serac_lake::{Table, without_password};
use serac_spark::{Error, Result};

use self::base::Base;
use self::catalog::{Lookup, SourceTable};
pub use self::connection::Database;
use self::interval::{PostgresInterval, Unread};
use self::log::{Log, TableLog, Transaction};
pub use self::slot::Slot;
use self::slot::{Condition, SlotState};
use self::snapshot::{Snapshot, is_applied};
pub use self::tables::FoundTable;
use crate::source::other_source;
use crate::{Access, Interval, Source};

/// The server frees its log in files of this size. A task whose table is quiet records its position that often.
const LOG_FILE_BYTES: i64 = 16 << 20;
/// A slot needs to be moved once more after a large transaction, before the server lets go of it.
const MUCH_RETAINED_BYTES: u64 = 64 << 20;
const SECONDS_BETWEEN_NUDGES: i64 = 30;

/// What a task says of its table.
#[derive(Clone)]
pub struct TrackedTable {
    /// A URL, or a connection's name.
    pub database: String,
    pub table: String,
    pub slot: Option<String>,
    pub keep_in: Option<String>,
    pub text_columns: Vec<String>,
    /// Whether the target is to hold just the table's rows, so that none need be kept beside it.
    pub is_mirror: bool,
}

/// What a source is opened for.
#[derive(Clone, Copy, Debug)]
pub struct Purpose {
    /// Whether the slot and the publication may be made.
    pub may_write: bool,
    /// Whether rows will be read, and not only planned.
    pub reads_rows: bool,
    /// How far beyond the checkpoint a bounded run has the log decoded.
    pub window: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct PostgresSource {
    access: Access,
    tracked: TrackedTable,
    task: TaskId,
    /// `None` while it is yet to be made.
    target: Option<Table>,
    slot: Slot,
    /// As it was when the source was opened.
    table: Arc<SourceTable>,
    may_write: bool,
    reads_rows: bool,
    window: Option<u64>,
}

impl TrackedTable {
    pub async fn slot(&self, access: &Access, workload: &str) -> Result<Slot> {
        let tenant = access.lake.config().tenant.as_deref();
        Slot::new(Database::open(access, &self.database).await?, tenant, workload, self.slot.as_deref())
    }

    fn lookup<'a>(&'a self, slot: &'a Slot) -> Lookup<'a> {
        Lookup {
            table: &self.table,
            publication: &slot.name,
            role: &slot.database.role,
            text_columns: &self.text_columns,
        }
    }

    async fn read(&self, slot: &Slot) -> Result<Arc<SourceTable>> {
        SourceTable::read(&mut *slot.database.connection().await, self.lookup(slot)).await
    }
}

impl PostgresSource {
    pub async fn open(
        access: Access,
        tracked: &TrackedTable,
        task: &TaskId,
        target: Option<&Table>,
        purpose: Purpose,
    ) -> Result<Self> {
        let Purpose { may_write, reads_rows, window } = purpose;
        let slot = tracked.slot(&access, &task.workload).await?;
        let table = tracked.read(&slot).await?;
        Ok(Self {
            access,
            tracked: tracked.clone(),
            task: task.clone(),
            target: target.cloned(),
            slot,
            table,
            may_write,
            reads_rows,
            window,
        })
    }

    fn first_checkpoint(&self, table: &SourceTable) -> PostgresCheckpoint {
        PostgresCheckpoint {
            system: self.slot.database.system.clone(),
            slot: self.slot.name.clone(),
            table: table.name.clone(),
            position: None,
            needs_copy: false,
            replica: None,
        }
    }

    /// Several tasks may write one target. Its readers may have all of its namespace, and must not get raw rows.
    fn new_replica(&self, target: &Table) -> SideTable {
        let task = digest(self.task.to_string().as_bytes());
        let beside = SideTable::of(target, &format!("source_{}", &task[task.len() - 4..]));
        let apart = SideTable::kept_namespace(target);
        SideTable { namespace: self.tracked.keep_in.clone().unwrap_or(apart), name: beside.name }
    }

    fn own<'a>(&self, checkpoint: &'a Checkpoint) -> Result<&'a PostgresCheckpoint> {
        if let Checkpoint::Postgres(own) = checkpoint { Ok(own) } else { Err(other_source(self)) }
    }

    /// The rows as they were at a checkpoint.
    async fn base(&self, start: &PostgresCheckpoint) -> Result<Option<Base>> {
        let Some(target) = &self.target else { return Ok(None) };
        if self.tracked.is_mirror || start.position.is_none() {
            let snapshot = target.metadata().current_snapshot().cloned();
            return Ok(self.tracked.is_mirror.then(|| Base { table: target.clone(), snapshot, is_target: true }));
        }
        let lost = |what: String| {
            Error::new(ErrorKind::Progress, format!("the task needs the rows that {} had, and {what}", start.table))
                .with_hint(Hint::ResetAfterGap)
        };
        let replica = start.replica.as_ref().ok_or_else(|| lost("kept none while it was a mirror".into()))?;
        let name = replica.table.beside(target);
        let table = match self.access.lake.load_table(&name, Case::Sensitive).await {
            Err(error) if error.kind == ErrorKind::NotFound => {
                return Err(lost(format!("`{name}`, which held them, is gone")));
            }
            table => table?,
        };
        let snapshot = table
            .snapshot(replica.snapshot)
            .cloned()
            .ok_or_else(|| lost(format!("their snapshot of `{name}` has expired")))?;
        Ok(Some(Base { table, snapshot: Some(snapshot), is_target: false }))
    }

    async fn interval(
        &self,
        start: PostgresCheckpoint,
        table: Arc<SourceTable>,
        unread: Unread,
        slot: SlotState,
    ) -> Result<Arc<dyn Interval>> {
        Ok(Arc::new(PostgresInterval {
            source: self.clone(),
            base: self.base(&start).await?,
            start,
            table,
            retained_bytes: slot.retained_bytes(),
            taken: unread.commits(),
            unread,
            shows_emptying: !self.tracked.is_mirror,
            feed: Arc::default(),
        }))
    }

    async fn copy(&self, start: PostgresCheckpoint, is_passed_over: bool) -> Result<Arc<dyn Interval>> {
        if self.may_write {
            self.slot.prepare(&self.table).await?;
        }
        let snapshot =
            Snapshot::take(&self.slot.database, &self.table, self.tracked.lookup(&self.slot), self.may_write).await?;
        let table = snapshot.table.clone();
        self.interval(
            start,
            table,
            Unread::Copy { snapshot: snapshot.into(), is_passed_over },
            self.slot.state().await?,
        )
        .await
    }

    async fn copy_again(&self, start: &PostgresCheckpoint, reason: &str) -> Result<Arc<dyn Interval>> {
        (self.access.notify)(format!("{} needs a new copy, since {reason}", self.table.name));
        self.copy(start.clone(), false).await
    }

    async fn follow(&self, start: &PostgresCheckpoint, position: &LogPosition) -> Result<Arc<dyn Interval>> {
        const SLOT_IS_AHEAD: &str = "the slot has moved past the task: it is new, or the target was rolled back";
        let slot = self.slot.state().await?;
        match slot.condition {
            Condition::Usable { confirmed, .. } if confirmed > position.lsn => {
                return self.copy_again(start, SLOT_IS_AHEAD).await;
            }
            Condition::Usable { .. } if start.slot == self.slot.name => {}
            other => return Err(self.lost_slot(&start.slot, other)),
        }
        let log = Log::shared(&self.access, &self.slot, position.lsn, slot.flushed, self.window).await?;
        if log.start > position.lsn {
            return self.copy_again(start, SLOT_IS_AHEAD).await;
        }
        // Read after the log, it shows every change of definition that the log's transactions have seen.
        let table = self.tracked.read(&self.slot).await?;
        let own = log.of_table(table.oid);
        let transactions = own.iter().flat_map(|own| &own.transactions).filter(|it| !is_applied(it, position));
        let transactions: Arc<[_]> = transactions.cloned().collect();
        let has_other_columns = own.is_some_and(|own| !fits(own, &transactions, &table));
        if let Some(reason) = table
            .unlogged_change(&position.layout)
            .or(has_other_columns.then_some("its columns or its partitions changed"))
        {
            return self.copy_again(start, reason).await;
        }
        let needs_nudge = slot.retained_bytes() >= Some(MUCH_RETAINED_BYTES)
            && Utc::now().timestamp() - position.time >= SECONDS_BETWEEN_NUDGES;
        let is_due = log.end - position.lsn >= if needs_nudge { 1 } else { LOG_FILE_BYTES };
        self.interval(start.clone(), table, Unread::Log { log, transactions, is_due }, slot).await
    }

    fn lost_slot(&self, name: &str, condition: Condition) -> Error {
        let what = match condition {
            _ if name != self.slot.name => format!("is no longer the task's, which is {}", self.slot.name),
            Condition::Lost(reason) => format!("is lost, since {reason}"),
            _ => "is gone".into(),
        };
        let message = format!("the slot {name} {what}, so changes of {} may be missing", self.table.name);
        Error::new(ErrorKind::Progress, message).with_hint(Hint::CopyAgain)
    }
}

/// Whether the transactions' rows have the table's leading columns and its key, and lie in its present partitions.
fn fits(log: &TableLog, transactions: &[Transaction], table: &SourceTable) -> bool {
    let mut used: Vec<_> = transactions.iter().flat_map(|transaction| transaction.relations.clone()).collect();
    used.dedup();
    let partitions = transactions.iter().flat_map(|transaction| &transaction.partitions);
    if partitions.into_iter().any(|oid| table.is_partitioned && !table.part_oids.contains(&i64::from(*oid))) {
        return false;
    }
    used.into_iter().map(|index| &log.relations[index as usize]).all(|columns| {
        columns.len() <= table.columns.len()
            && columns.iter().zip(&table.columns).all(|(logged, own)| logged.type_id == own.type_oid)
            && table.key.iter().all(|column| columns.get(*column).is_some_and(|logged| logged.is_key()))
    })
}

#[async_trait]
impl Source for PostgresSource {
    fn name(&self) -> String {
        self.table.name.clone()
    }

    fn holds(&self, checkpoint: &Checkpoint) -> bool {
        self.own(checkpoint).is_ok_and(|own| own.system == self.slot.database.system && own.table == self.table.name)
    }

    fn check_identity(&self, checkpoint: &Checkpoint) -> Result<()> {
        let own = self.own(checkpoint)?;
        let Some(position) = own.position.as_ref().filter(|_| !own.needs_copy) else { return Ok(()) };
        let message = if own.system != self.slot.database.system {
            format!(
                "the task has read {} from another server, or from this one before an upgrade or a restore",
                own.table
            )
        } else if own.table != self.table.name && position.layout.oid != self.table.oid {
            format!("the task has read {}, and now tracks {}", own.table, self.table.name)
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Progress, message).with_hint(Hint::CopyAgain))
    }

    async fn starting_at(&self, start: Start) -> Result<Arc<dyn Interval>> {
        match start {
            Start::All | Start::Now => self.copy(self.first_checkpoint(&self.table), start == Start::Now).await,
            _ => Err(Error::invalid("PostgreSQL keeps no history, so a task starts at all or at now")),
        }
    }

    async fn after(&self, checkpoint: &Checkpoint) -> Result<Arc<dyn Interval>> {
        self.check_identity(checkpoint)?;
        let start = self.own(checkpoint)?;
        match &start.position {
            Some(position) if !start.needs_copy => self.follow(start, position).await,
            _ => self.copy(start.clone(), false).await,
        }
    }

    async fn after_confirmed(&self, checkpoint: &Checkpoint) -> Result<Arc<dyn Interval>> {
        self.copy(PostgresCheckpoint { needs_copy: true, ..self.own(checkpoint)?.clone() }, false).await
    }
}

impl fmt::Debug for TrackedTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {}", self.table, without_password(&self.database))
    }
}
