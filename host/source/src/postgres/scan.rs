//! A PostgreSQL table's changes, as a table.

use std::sync::Arc;

use arrow::array::{ArrayRef, UInt8Array};
use futures::{StreamExt, TryStreamExt, stream};
use serac_lake::changes::ChangeType;
use serac_spark::Result;

use super::base::Base;
use super::catalog::SourceTable;
use super::feed::Feed;
use super::snapshot::Snapshot;
use crate::blocking::Items;
use crate::pairing::{Changed, Pairing};
use crate::rows::{Request, RowSource, Rows, positions};

/// For choosing the sides of a join.
const USUAL_ROW_BYTES: u64 = 128;

#[derive(Debug)]
pub(super) struct PostgresScan {
    pub table: Arc<SourceTable>,
    /// Rows that all go before the others come.
    pub emptied: Option<Base>,
    /// The version and the time of that, and of a copy.
    pub first_commit: (i64, i64),
    pub content: Option<Content>,
}

#[derive(Debug)]
pub(super) enum Content {
    Copy(Arc<Snapshot>),
    Feed(Arc<Feed>),
}

impl PostgresScan {
    fn deletes(&self, base: &Base, wanted: Arc<[usize]>) -> Items<Changed> {
        let narrowed = move |columns: Vec<ArrayRef>| {
            let rows = columns.first().map_or(0, |column| column.len());
            changed(wanted.iter().map(|column| columns[*column].clone()).collect(), rows, ChangeType::Delete)
        };
        base.rows(&self.table).map_ok(narrowed).boxed()
    }

    /// The rows that go, and those of a copy. Where there are both, only their difference.
    fn first_changes(&self, request: &Request) -> Result<Items<Changed>> {
        let inserts = |copy: &Arc<Snapshot>, columns| {
            copy.read(columns).map_ok(|(columns, rows)| changed(columns, rows, ChangeType::Insert))
        };
        Ok(match (&self.emptied, &self.content) {
            (Some(base), Some(Content::Copy(copy))) => {
                let fields = &self.table.fields;
                let all: Arc<[usize]> = (0..fields.len()).collect();
                let both = inserts(copy, all.clone()).chain(self.deletes(base, all));
                let wanted: Vec<_> = request.columns.iter().map(|column| fields[*column].clone()).collect();
                Arc::new(Pairing::by_key(fields, &self.table.key)?).pair(both.boxed(), &wanted, &request.context)
            }
            (None, Some(Content::Copy(copy))) => inserts(copy, request.columns.clone()).boxed(),
            (Some(base), _) => self.deletes(base, request.columns.clone()),
            (None, _) => stream::empty().boxed(),
        })
    }
}

fn changed(columns: Vec<ArrayRef>, rows: usize, change: ChangeType) -> Changed {
    Changed { columns, positions: positions(0, rows), types: UInt8Array::from_value(change as u8, rows) }
}

impl RowSource for PostgresScan {
    fn label(&self) -> String {
        format!("{} in PostgreSQL", self.table.name)
    }

    fn estimated_rows(&self) -> Option<usize> {
        match &self.content {
            Some(Content::Feed(feed)) if self.emptied.is_none() => Some(feed.rows as usize),
            _ => Some((self.table.bytes / USUAL_ROW_BYTES) as usize),
        }
    }

    fn read(self: Arc<Self>, request: Request) -> Items<Rows> {
        let (version, micros) = self.first_commit;
        let first = stream::iter([self.first_changes(&request)]).try_flatten();
        let first = first.map_ok(move |changed| Rows::of_commit(changed, 0, version, micros));
        let Some(Content::Feed(feed)) = &self.content else { return first.boxed() };
        let feed = feed.clone();
        first.chain(stream::iter(0..feed.batches.len()).map(move |batch| feed.read(batch, &request.columns))).boxed()
    }
}
