//! A copy of a table, with its place in the log.
//!
//! A slot that SQL makes has no snapshot of its own. So the copy takes any snapshot, and records which transactions
//! that saw. Those are passed over when the log gives them.

use std::sync::Arc;
use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use chrono::Utc;
use futures::{StreamExt, TryStreamExt, stream};
use serac_core::{Cancellation, ErrorKind};
use serac_lake::progress::{CopySnapshot, LogPosition};
use serac_lake::sizes::BATCH_ROWS;
use serac_spark::{Error, Result};
use sqlx::{Executor, PgConnection};
use tokio::sync::mpsc::Sender;

use super::catalog::{Lookup, SourceTable};
use super::connection::{Database, code, code_of, failure, quoted};
use super::log::Transaction;
use super::notation::copied_field;
use super::values::RowBuilder;
use crate::blocking::{Items, on_thread};

const TEXT_BYTES_OF_A_BATCH: usize = 2 << 20;
const WHILE_WRITERS_END: ConstantBuilder =
    ConstantBuilder::new().with_delay(Duration::from_millis(50)).with_max_times(1200);

const WRITERS: &str = "
    SELECT virtualtransaction, pid FROM pg_locks
     WHERE locktype = 'relation' AND relation::int8 = ANY($1) AND granted AND pid IS DISTINCT FROM pg_backend_pid()
       AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
       AND mode IN ('RowExclusiveLock', 'AccessExclusiveLock')";

const SNAPSHOT: &str = "
    SELECT pg_export_snapshot(), pg_snapshot_xmax(s)::text::int8, ARRAY(SELECT pg_snapshot_xip(s)::text::int8),
           (pg_current_wal_insert_lsn() - '0/0')::int8
      FROM pg_current_snapshot() s";

#[derive(Debug)]
pub(super) struct Snapshot {
    database: Arc<Database>,
    /// Its transaction keeps the snapshot, and keeps the table from being altered.
    _holder: tokio::sync::Mutex<PgConnection>,
    name: String,
    pub table: Arc<SourceTable>,
    pub position: LogPosition,
}

/// Some rows in the order of the wanted columns, and how many.
pub(super) type Copied = (Vec<arrow::array::ArrayRef>, usize);

impl Snapshot {
    /// The table must be in the publication by now, if the position is to be used.
    pub async fn take(database: &Arc<Database>, table: &SourceTable, lookup: Lookup<'_>, waits: bool) -> Result<Self> {
        let mut holder = database.another_connection().await?;
        let lsn = sqlx::query_scalar("SELECT (pg_current_wal_flush_lsn() - '0/0')::int8").fetch_one(&mut holder);
        let lsn = lsn.await.map_err(failure)?;
        if waits {
            wait_for_writers(&mut holder, table).await?;
        }
        // A snapshot that is older than a TRUNCATE or a rewrite would see no rows, so the lock comes first.
        let begin = format!("BEGIN ISOLATION LEVEL REPEATABLE READ; LOCK {} IN ACCESS SHARE MODE", only(table));
        holder.execute(begin.as_str()).await.map_err(failure)?;
        let (name, next_id, running, until): (String, i64, Vec<i64>, i64) =
            sqlx::query_as(SNAPSHOT).fetch_one(&mut holder).await.map_err(failure)?;
        let locked = SourceTable::read(&mut holder, lookup).await?;
        if locked.part_oids != table.part_oids {
            return Err(Error::new(
                ErrorKind::Conflict,
                format!("{} changed while its copy was being prepared", table.name),
            ));
        }
        // The log has only the low half of each id.
        let copy =
            CopySnapshot { until, next_id: next_id as u32, running: running.into_iter().map(|id| id as u32).collect() };
        let position = LogPosition { lsn, time: Utc::now().timestamp(), layout: locked.layout(), copy: Some(copy) };
        Ok(Self { database: database.clone(), _holder: holder.into(), name, table: locked, position })
    }

    /// Each reading has a connection of its own, so a query may read the copy twice at once.
    pub fn read(self: &Arc<Self>, columns: Arc<[usize]>) -> Items<Copied> {
        let (sender, mut receiver) = tokio::sync::mpsc::channel(2);
        let snapshot = self.clone();
        let wanted = columns.clone();
        let fetch = tokio::spawn(async move { snapshot.fetch(&wanted, sender).await });
        let table = self.table.clone();
        let parse = move |text: Vec<u8>| {
            let table = table.clone();
            let columns = columns.clone();
            on_thread(move || parse(&text, &table, &columns))
        };
        let ended = stream::once(tokio_util::task::AbortOnDropHandle::new(fetch));
        let failure = ended
            .filter_map(|ended| std::future::ready(ended.unwrap_or_else(|panic| Err(panic.into())).err().map(Err)));
        stream::poll_fn(move |waker| receiver.poll_recv(waker)).map(parse).buffered(2).chain(failure).boxed()
    }

    /// Sends COPY's text in whole lines.
    async fn fetch(&self, columns: &[usize], sender: Sender<Vec<u8>>) -> Result<()> {
        let unread = |_| Error::from(Cancellation::error());
        let mut connection = self.database.another_connection().await?;
        let begin = format!("BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '{}'", self.name);
        connection.execute(begin.as_str()).await.map_err(failure)?;
        // An ALTER that waits for the holder would block this reading, and every query of the table behind it.
        let lock = format!("LOCK {} IN ACCESS SHARE MODE NOWAIT", only(&self.table));
        connection.execute(lock.as_str()).await.map_err(|error| match code_of(&error).as_str() {
            code::LOCKED => {
                Error::new(ErrorKind::Conflict, format!("{} is about to be altered; run again", self.table.name))
            }
            _ => failure(error),
        })?;
        let names: Vec<_> = columns.iter().map(|column| quoted(&self.table.columns[*column].name)).collect();
        let copy = format!("COPY (SELECT {} FROM {}) TO STDOUT", names.join(", "), only(&self.table));
        let mut lines = connection.copy_out_raw(&copy).await.map_err(failure)?;
        let mut text = Vec::new();
        let mut count = 0;
        while let Some(line) = lines.try_next().await.map_err(failure)? {
            text.extend_from_slice(&line);
            count += 1;
            if (count >= BATCH_ROWS || text.len() >= TEXT_BYTES_OF_A_BATCH) && text.ends_with(b"\n") {
                let next = Vec::with_capacity(text.len());
                sender.send(std::mem::replace(&mut text, next)).await.map_err(unread)?;
                count = 0;
            }
        }
        sender.send(text).await.map_err(unread)
    }
}

/// The table without those that inherit from it, whose changes are their own.
fn only(table: &SourceTable) -> String {
    if table.is_partitioned { table.name.clone() } else { format!("ONLY {}", table.name) }
}

/// A transaction that is writing the table now may have changes that the publication does not cover, or a commit that
/// is in the log and not yet visible. It holds a lock until it is visible.
async fn wait_for_writers(connection: &mut PgConnection, table: &SourceTable) -> Result<()> {
    let connection = tokio::sync::Mutex::new(connection);
    let writers = || async {
        let query = sqlx::query_as::<_, (String, Option<i32>)>(WRITERS).bind(&table.part_oids);
        query.fetch_all(&mut **connection.lock().await).await.map_err(failure)
    };
    let first = writers().await?;
    let check = || async {
        let Some((_, process)) = writers().await?.into_iter().find(|writer| first.contains(writer)) else {
            return Ok(());
        };
        let writer = process.map_or("a prepared transaction".into(), |id| format!("the transaction of process {id}"));
        Err(Error::new(
            ErrorKind::Conflict,
            format!("a copy of {} must wait for {writer}, which is writing it", table.name),
        ))
    };
    check.retry(WHILE_WRITERS_END).when(|error| error.kind == ErrorKind::Conflict).await
}

fn parse(text: &[u8], table: &SourceTable, columns: &[usize]) -> Result<Copied> {
    let mut builder = RowBuilder::new(table, columns);
    let mut buffer = Vec::new();
    let mut rows = 0;
    let mut column = 0;
    let mut start = 0;
    for end in memchr::memchr2_iter(b'\t', b'\n', text) {
        if column < columns.len() {
            builder.push(column, copied_field(&text[start..end], &mut buffer))?;
        }
        let ends_row = text[end] == b'\n';
        rows += usize::from(ends_row);
        column = if ends_row { 0 } else { column + 1 };
        start = end + 1;
    }
    Ok((builder.finish()?, rows))
}

/// Whether the rows at a position already have what the transaction did.
pub(super) fn is_applied(transaction: &Transaction, position: &LogPosition) -> bool {
    let is_in = |copy: &CopySnapshot| {
        // Ids wrap round.
        let began_before = (transaction.id.wrapping_sub(copy.next_id) as i32) < 0;
        transaction.lsn <= copy.until && began_before && !copy.running.contains(&transaction.id)
    };
    transaction.lsn <= position.lsn || position.copy.as_ref().is_some_and(is_in)
}
