//! The log's changes of one table, as arrays, a limited number at a time.

use arrow::array::ArrayRef;
use pg_walstream::{ColumnData, LogicalReplicationMessage as Message, TupleData};
use serac_spark::Result;

use super::catalog::SourceTable;
use super::log::{Log, Transaction};
use super::values::RowBuilder;

const CHUNK_BYTES: usize = 8 << 20;

pub(super) struct Chunk {
    pub changes: Vec<Change>,
    /// For each change, the row before it: at least its key, unless it is an insert.
    pub old: Vec<ArrayRef>,
    /// The row after it, unless it is a delete.
    pub new: Vec<ArrayRef>,
}

pub(super) struct Change {
    pub transaction: usize,
    pub kind: Kind,
    /// Whether the old row has every column, as under REPLICA IDENTITY FULL.
    pub has_whole_old_row: bool,
    /// The columns that an update left out of the log, since their values are large and did not change.
    pub left_out: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Insert,
    Update,
    Delete,
}

/// Some transactions of a table. They are cut into the same chunks each time.
pub(super) struct Chunks<'a> {
    pub log: &'a Log,
    pub table: &'a SourceTable,
    pub transactions: &'a [Transaction],
    pub most_changes: usize,
}

struct Builder<'a> {
    changes: Vec<Change>,
    old: RowBuilder<'a>,
    new: RowBuilder<'a>,
    bytes: usize,
}

impl Chunks<'_> {
    /// The rows have only these columns. It blocks.
    pub fn visit(&self, columns: &[usize], mut visit: impl FnMut(Chunk) -> Result<()>) -> Result<()> {
        let rows = || RowBuilder::new(self.table, columns);
        let empty = || Builder { changes: Vec::new(), old: rows(), new: rows(), bytes: 0 };
        let mut builder = empty();
        self.log.visit(self.table.oid, self.transactions, |transaction, message, bytes| {
            builder.push(transaction, &message, columns, &self.table.key)?;
            builder.bytes += bytes;
            if builder.changes.len() >= self.most_changes || builder.bytes >= CHUNK_BYTES {
                visit(std::mem::replace(&mut builder, empty()).finish()?)?;
            }
            Ok(())
        })?;
        if builder.changes.is_empty() { Ok(()) } else { visit(builder.finish()?) }
    }
}

impl Builder<'_> {
    fn push(&mut self, transaction: usize, message: &Message, columns: &[usize], key: &[usize]) -> Result<()> {
        let (kind, old, new, old_kind) = match message {
            Message::Insert { tuple, .. } => (Kind::Insert, None, Some(tuple), None),
            Message::Update { old_tuple, new_tuple, key_type, .. } => {
                (Kind::Update, old_tuple.as_ref(), Some(new_tuple), *key_type)
            }
            Message::Delete { old_tuple, key_type, .. } => (Kind::Delete, Some(old_tuple), None, Some(*key_type)),
            _ => return Ok(()),
        };
        // An update has an old row only if that tells more than the new one.
        let keeps_key = kind == Kind::Update && old.is_none();
        for (index, column) in columns.iter().enumerate() {
            let before = text(if keeps_key && key.contains(column) { new } else { old }, *column);
            let is_left_out = cell(new, *column).is_some_and(ColumnData::is_unchanged);
            self.old.push(index, before)?;
            self.new.push(index, if is_left_out { before } else { text(new, *column) })?;
        }
        let cells = new.iter().flat_map(|new| new.columns.iter().enumerate());
        let left_out = cells.filter(|(column, cell)| cell.is_unchanged() && text(old, *column).is_none());
        let left_out: Vec<_> = left_out.map(|(column, _)| column).collect();
        // A partition may have another replica identity than its table says.
        let has_whole_old_row = old_kind == Some('O') && left_out.is_empty();
        self.changes.push(Change { transaction, kind, has_whole_old_row, left_out });
        Ok(())
    }

    fn finish(self) -> Result<Chunk> {
        Ok(Chunk { changes: self.changes, old: self.old.finish()?, new: self.new.finish()? })
    }
}

/// A row that is older than a column has no cell for it.
fn cell(row: Option<&TupleData>, column: usize) -> Option<&ColumnData> {
    row?.get_column(column)
}

fn text(row: Option<&TupleData>, column: usize) -> Option<&[u8]> {
    cell(row, column).filter(|cell| cell.is_text()).map(ColumnData::as_bytes)
}
