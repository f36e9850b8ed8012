//! The transactions that a slot has, decoded once for all tables of a run, and kept in a temporary file.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use backon::Retryable;
use bytes::{Buf, Bytes};
use futures::TryStreamExt;
use pg_walstream::{ColumnInfo, LogicalReplicationMessage as Message, LogicalReplicationParser};
use serac_core::{ErrorKind, lsn_text};
use serac_spark::{Error, Result};
use sqlx::Row;

use super::slot::{Condition, Slot, WHILE_IN_USE, is_busy};
use super::spool::no_room;
use crate::Access;

/// PostgreSQL counts time from 2000.
const EPOCH_MICROS: i64 = 946_684_800_000_000;
const READ_BYTES: u64 = 1 << 20;

const PEEK: &str = "SELECT data FROM pg_logical_slot_peek_binary_changes($1::name, $2::pg_lsn, NULL, \
                    'proto_version', '1', 'publication_names', $1)";

#[derive(Debug)]
pub(super) struct Log {
    /// It has every transaction whose commit ends after `start`, and no later than `end`.
    pub start: i64,
    pub end: i64,
    /// Whether the server has more.
    pub is_cut_short: bool,
    /// By the table's id.
    tables: HashMap<u32, TableLog>,
    /// Each message that changes a row, after its length.
    file: File,
}

#[derive(Debug, Default)]
pub(super) struct TableLog {
    pub transactions: Vec<Transaction>,
    /// The columns that it has had.
    pub relations: Vec<Vec<ColumnInfo>>,
}

/// What one transaction did to one table.
#[derive(Clone, Debug, Default)]
pub(super) struct Transaction {
    pub id: u32,
    /// Where its commit ends.
    pub lsn: i64,
    pub micros: i64,
    /// If so, its messages are only those after the last TRUNCATE.
    pub truncates: bool,
    /// Other tables' messages may lie among them.
    messages: Range<u64>,
    pub bytes: u64,
    /// Those of the table's relations that it used.
    pub relations: Range<u32>,
    /// The partitions that it was the first in this log to change.
    pub partitions: Vec<u32>,
}

struct Decoder {
    parser: LogicalReplicationParser,
    tables: HashMap<u32, TableLog>,
    open: HashMap<u32, Transaction, ahash::RandomState>,
    /// The tables that were described since the last change. A partition follows its table.
    described: Vec<u32>,
    id: u32,
    end: i64,
    file: BufWriter<File>,
    written: u64,
}

impl Log {
    /// The run's, unless that has nothing after `position` and the server may. With `window`, about so much of the
    /// server's log is decoded after `position`.
    pub async fn shared(
        access: &Access,
        slot: &Slot,
        position: i64,
        flushed: i64,
        window: Option<u64>,
    ) -> Result<Arc<Self>> {
        let entry = access.cache.entry::<Arc<Self>>(format!("{} {}", slot.database.system, slot.name));
        let mut shared = entry.lock().await;
        if let Some(log) = shared.as_ref().filter(|log| !log.is_cut_short || log.end > position) {
            return Ok(log.clone());
        }
        let end = window.map_or(flushed, |bytes| position.saturating_add_unsigned(bytes).min(flushed));
        let log = (|| Self::decode(slot, end)).retry(WHILE_IN_USE).when(is_busy).await?;
        Ok(shared.insert(Self { is_cut_short: end < flushed, ..log }.into()).clone())
    }

    #[tracing::instrument(level = "debug", skip_all)]
    async fn decode(slot: &Slot, end: i64) -> Result<Self> {
        let mut decoder = Decoder {
            parser: parser(),
            tables: HashMap::new(),
            open: HashMap::default(),
            described: Vec::new(),
            id: 0,
            end,
            file: BufWriter::with_capacity(READ_BYTES as usize, tempfile::tempfile().map_err(no_room)?),
            written: 0,
        };
        {
            let mut connection = slot.database.connection().await;
            let mut rows = sqlx::query(PEEK).bind(&slot.name).bind(lsn_text(end)).fetch(&mut *connection);
            while let Some(row) = rows.try_next().await.map_err(|error| slot.failure(error))? {
                decoder.take(row.try_get_unchecked(0).map_err(damaged)?)?;
            }
        }
        // A slot only moves on, so nothing after this was left out.
        let Condition::Usable { confirmed: start, .. } = slot.state().await?.condition else {
            return Err(Error::new(
                ErrorKind::Conflict,
                format!("the slot {} was lost while it was being read", slot.name),
            ));
        };
        let file = decoder.file.into_inner().map_err(|error| no_room(error.into_error()))?;
        Ok(Self { start, end: decoder.end, is_cut_short: false, tables: decoder.tables, file })
    }

    pub fn of_table(&self, oid: u32) -> Option<&TableLog> {
        self.tables.get(&oid)
    }

    /// Visits each change of a table's rows, with its transaction's index and its size. It blocks.
    pub fn visit(
        &self,
        oid: u32,
        transactions: &[Transaction],
        mut visit: impl FnMut(usize, Message, usize) -> Result<()>,
    ) -> Result<()> {
        let end = transactions.iter().map(|transaction| transaction.messages.end).max().unwrap_or(0);
        let mut window = Window { file: &self.file, end, start: 0, bytes: Bytes::new() };
        let mut parser = parser();
        for (index, transaction) in transactions.iter().enumerate() {
            let mut position = transaction.messages.start;
            while position < transaction.messages.end {
                let length = u64::from(window.read(position, 4)?.get_u32());
                let message = window.read(position + 4, length)?;
                position += 4 + length;
                if changed_table(&message) == Some(oid) {
                    visit(index, parser.parse_wal_message_bytes(message).map_err(damaged)?.message, length as usize)?;
                }
            }
        }
        Ok(())
    }
}

/// Reads a file from its start to `end`, in large steps.
struct Window<'a> {
    file: &'a File,
    end: u64,
    start: u64,
    bytes: Bytes,
}

impl Window<'_> {
    fn read(&mut self, position: u64, length: u64) -> Result<Bytes> {
        if position + length > self.start + self.bytes.len() as u64 {
            let mut bytes = vec![0; length.max(READ_BYTES).min(self.end - position) as usize];
            self.file.read_exact_at(&mut bytes, position).map_err(no_room)?;
            self.start = position;
            self.bytes = bytes.into();
        }
        let offset = (position - self.start) as usize;
        Ok(self.bytes.slice(offset..offset + length as usize))
    }
}

impl Decoder {
    fn take(&mut self, message: &[u8]) -> Result<()> {
        if let Some(oid) = changed_table(message) {
            return self.keep(oid, message);
        }
        match self.parser.parse_wal_message(message).map_err(damaged)?.message {
            Message::Begin { xid, .. } => self.id = xid,
            Message::Relation { relation_id, columns, .. } => {
                self.described.push(relation_id);
                let relations = &mut self.tables.entry(relation_id).or_default().relations;
                if relations.last() != Some(&columns) {
                    relations.push(columns);
                }
            }
            Message::Truncate { relation_ids, .. } => {
                self.described.clear();
                let emptied = Transaction { truncates: true, ..Transaction::default() };
                self.open.extend(relation_ids.into_iter().map(|oid| (oid, emptied.clone())));
            }
            Message::Commit { end_lsn, timestamp, .. } => {
                let lsn = end_lsn as i64;
                let micros = timestamp.saturating_add(EPOCH_MICROS);
                for (oid, open) in self.open.drain() {
                    self.tables.entry(oid).or_default().transactions.push(Transaction {
                        id: self.id,
                        lsn,
                        micros,
                        ..open
                    });
                }
                self.end = self.end.max(lsn);
            }
            _ => {}
        }
        Ok(())
    }

    fn keep(&mut self, oid: u32, message: &[u8]) -> Result<()> {
        let relations = self.tables.get(&oid).map_or(0, |table| table.relations.len() as u32);
        let open = self.open.entry(oid).or_default();
        open.partitions.extend(self.described.drain(..).filter(|described| *described != oid));
        if open.bytes == 0 {
            open.messages.start = self.written;
            open.relations.start = relations.saturating_sub(1);
        }
        self.file.write_all(&(message.len() as u32).to_be_bytes()).map_err(no_room)?;
        self.file.write_all(message).map_err(no_room)?;
        self.written += 4 + message.len() as u64;
        open.messages.end = self.written;
        open.relations.end = relations;
        open.bytes += message.len() as u64;
        Ok(())
    }
}

/// The table of an insert, an update or a delete.
fn changed_table(message: &[u8]) -> Option<u32> {
    let [b'I' | b'U' | b'D', rest @ ..] = message else { return None };
    Some(u32::from_be_bytes(*rest.first_chunk()?))
}

fn parser() -> LogicalReplicationParser {
    LogicalReplicationParser::with_protocol_version(1)
}

fn damaged(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unsupported, format!("PostgreSQL sent a message that Serac cannot read: {error}"))
}
