use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, Int64Array};
use arrow::compute::FilterBuilder;
use arrow::datatypes::Int64Type;
use arrow::util::bit_iterator::BitIndexIterator;
use arrow::util::bit_util;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use iceberg::metadata_columns::{
    RESERVED_COL_NAME_LAST_UPDATED_SEQUENCE_NUMBER as LAST_UPDATED, RESERVED_COL_NAME_ROW_ID as ROW_ID,
    RESERVED_FIELD_ID_LAST_UPDATED_SEQUENCE_NUMBER as LAST_UPDATED_FIELD, RESERVED_FIELD_ID_ROW_ID as ROW_ID_FIELD,
};
use iceberg::spec::{NestedField, NestedFieldRef, PrimitiveType};
use roaring::RoaringTreemap;

use super::parquet_file::ParquetFile;
use crate::manifest::Entry;
use crate::{Error, Result};

/// `_row_id` and `_last_updated_sequence_number`, which a scan of a v3 table can read like columns.
pub fn lineage_fields() -> [NestedFieldRef; 2] {
    [(ROW_ID_FIELD, ROW_ID), (LAST_UPDATED_FIELD, LAST_UPDATED)]
        .map(|(id, name)| Arc::new(NestedField::optional(id, name, PrimitiveType::Long.into())))
}

/// Some rows of one row group.
#[derive(Clone, Debug)]
pub struct Slice {
    file: usize,
    parquet: Arc<ParquetFile>,
    row_group: usize,
    ranges: Vec<Range<u64>>,
    first_row: u64,
    /// A bit for each row of the group. Empty if none is deleted.
    deleted: Arc<Vec<u8>>,
}

/// A batch of a slice's rows.
#[derive(Clone, Debug)]
pub struct Rows {
    pub columns: Vec<ArrayRef>,
    /// Where each row stands in its file.
    pub positions: Int64Array,
}

impl Rows {
    pub fn filter(&self, keep: &BooleanArray) -> Result<Self> {
        let filter = FilterBuilder::new(keep).optimize().build();
        let columns = self.columns.iter().map(|column| filter.filter(column)).collect::<Result<_, _>>()?;
        Ok(Self { columns, positions: filter.filter(&self.positions)?.as_primitive().clone() })
    }
}

impl Slice {
    pub(super) fn new(file: usize, parquet: Arc<ParquetFile>, row_group: usize, ranges: Vec<Range<u64>>) -> Self {
        let first_row = parquet.rows_of(row_group).start;
        Self { file, parquet, row_group, ranges, first_row, deleted: Arc::default() }
    }

    /// The place of the slice's file among those that the scan was given.
    pub fn file(&self) -> usize {
        self.file
    }

    /// Treats more of the file's positions as deleted.
    pub fn delete_all(&mut self, positions: &RoaringTreemap) {
        self.delete(self.positions_among(positions).collect::<Vec<_>>());
    }

    pub(super) fn delete(&mut self, positions: impl IntoIterator<Item = u64>) {
        let bytes = (self.parquet.rows_of(self.row_group).end - self.first_row).div_ceil(8) as usize;
        let deleted = Arc::make_mut(&mut self.deleted);
        for position in positions {
            deleted.resize(bytes, 0);
            bit_util::set_bit(deleted, (position - self.first_row) as usize);
        }
    }

    /// Whether no delete has removed the row at one of this slice's positions.
    #[inline]
    pub fn is_live(&self, position: i64) -> bool {
        self.deleted.is_empty() || !bit_util::get_bit(&self.deleted, (position as u64 - self.first_row) as usize)
    }

    /// The slice of just these positions, which are ascending and among this slice's.
    pub fn only(&self, positions: impl IntoIterator<Item = i64>) -> Self {
        let mut ranges: Vec<Range<u64>> = Vec::new();
        for position in positions.into_iter().map(|position| position as u64) {
            match ranges.last_mut() {
                Some(last) if last.end == position => last.end += 1,
                _ => ranges.push(position..position + 1),
            }
        }
        Self { ranges, parquet: self.parquet.clone(), deleted: self.deleted.clone(), ..*self }
    }

    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    /// Those of the file's `positions` that are in this slice.
    fn positions_among<'a>(&'a self, positions: &'a RoaringTreemap) -> impl Iterator<Item = u64> + 'a {
        self.ranges.iter().flat_map(|range| {
            let mut from_start = positions.iter();
            from_start.advance_to(range.start);
            from_start.take_while(|position| *position < range.end)
        })
    }

    pub(crate) fn within(&self, positions: &RoaringTreemap) -> Self {
        self.only(self.positions_among(positions).map(|position| position as i64))
    }

    /// The rows that are live here, and deleted in another state of the same slice.
    pub(crate) fn deleted_in(&self, other: &Self) -> Self {
        let deleted =
            BitIndexIterator::new(&other.deleted, 0, other.deleted.len() * 8).map(|row| self.first_row + row as u64);
        self.within(&deleted.filter(|position| self.is_live(*position as i64)).collect())
    }

    /// Every row of the slice, deleted ones too.
    pub fn read(&self, fields: &Arc<[NestedFieldRef]>) -> BoxStream<'static, Result<Rows>> {
        let (entry, fields) = (self.parquet.entry.clone(), fields.clone());
        let batches = self.parquet.clone().read(self.row_group, &self.ranges, fields.clone());
        let mut remaining: Vec<_> = self.ranges.iter().rev().cloned().collect();
        let ends = batches.map(Some).chain(futures::stream::iter([None]));
        let positioned = ends.filter_map(move |batch| {
            std::future::ready(match batch {
                Some(batch) => Some(batch.and_then(|(count, mut columns)| {
                    let positions = take_positions(&mut remaining, count).ok_or_else(|| miscounted(&entry))?;
                    for (column, field) in columns.iter_mut().zip(&*fields) {
                        inherit_lineage(column, field.id, &entry, &positions);
                    }
                    Ok(Rows { columns, positions })
                })),
                None => (!remaining.is_empty()).then(|| Err(miscounted(&entry))),
            })
        });
        positioned.boxed()
    }

    pub fn read_live(&self, fields: &Arc<[NestedFieldRef]>) -> BoxStream<'static, Result<Rows>> {
        if self.deleted.is_empty() {
            return self.read(fields);
        }
        let slice = self.clone();
        let live = move |rows: Rows| rows.filter(&BooleanArray::from_unary(&rows.positions, |p| slice.is_live(p)));
        self.read(fields).and_then(move |rows| std::future::ready(live(rows))).boxed()
    }
}

fn miscounted(entry: &Entry) -> Error {
    Error::corrupt(format!("the pages of {} do not hold the rows that its footer says", entry.file.path))
}

/// Takes the next `count` positions from ranges that are stacked last to first.
fn take_positions(remaining: &mut Vec<Range<u64>>, count: usize) -> Option<Int64Array> {
    let mut positions = Vec::with_capacity(count);
    while positions.len() < count {
        let range = remaining.last_mut()?;
        let end = range.end.min(range.start + (count - positions.len()) as u64);
        positions.extend(range.start as i64..end as i64);
        range.start = end;
        if range.is_empty() {
            remaining.pop();
        }
    }
    Some(positions.into())
}

/// A row that stores no lineage takes it from its file.
fn inherit_lineage(column: &mut ArrayRef, field_id: i32, entry: &Entry, positions: &Int64Array) {
    let (Some(first_row_id), ROW_ID_FIELD | LAST_UPDATED_FIELD) = (entry.file.first_row_id, field_id) else { return };
    let inherited = |position: i64| match field_id {
        ROW_ID_FIELD => first_row_id.saturating_add(position),
        _ => entry.sequence_number,
    };
    let stored = column.as_primitive::<Int64Type>().iter().zip(positions.values());
    *column = Arc::new(Int64Array::from_iter_values(stored.map(|(own, at)| own.unwrap_or_else(|| inherited(*at)))));
}
