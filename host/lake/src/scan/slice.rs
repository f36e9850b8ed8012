use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, Int64Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::FilterBuilder;
use arrow::datatypes::Int64Type;
use arrow::util::bit_iterator::BitIndexIterator;
use arrow::util::bit_util;
use futures::StreamExt;
use futures::stream::BoxStream;
use iceberg::metadata_columns::{
    RESERVED_COL_NAME_LAST_UPDATED_SEQUENCE_NUMBER as LAST_UPDATED, RESERVED_COL_NAME_ROW_ID as ROW_ID,
    RESERVED_FIELD_ID_LAST_UPDATED_SEQUENCE_NUMBER as LAST_UPDATED_FIELD, RESERVED_FIELD_ID_ROW_ID as ROW_ID_FIELD,
};
use iceberg::spec::{NestedField, NestedFieldRef, PrimitiveType};
use roaring::RoaringTreemap;
use serac_core::Result;

use super::key_copy::KeyCopy;
use super::key_index::Sighted;
use super::parquet_file::{Batch, ParquetFile};
use super::{Scan, Share};
use crate::Entry;

/// Decoding this many unwanted rows costs less than skipping them.
const BRIDGED_ROWS: u64 = 24;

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
    /// How many a reading may use.
    cores: usize,
    key_copy: Option<KeyCopy>,
    pub(super) sighted: Option<Arc<Sighted>>,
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
    pub(super) fn new(
        scan: &Scan,
        Share { file, cores, .. }: Share,
        parquet: Arc<ParquetFile>,
        row_group: usize,
        ranges: Vec<Range<u64>>,
    ) -> Self {
        let first_row = parquet.rows_of(row_group).start;
        let key_copy = KeyCopy::new(scan, &parquet, row_group);
        Self { file, parquet, row_group, ranges, first_row, deleted: Arc::default(), cores, key_copy, sighted: None }
    }

    /// Whether reading it in many pieces costs little more than reading it at once.
    pub fn suits_small_reads(&self) -> bool {
        self.parquet.suits_small_reads(self.row_group)
    }

    /// About how much memory a row of these fields takes, where the slice has its largest.
    pub async fn row_bytes(&self, fields: &[NestedFieldRef]) -> Result<usize> {
        self.parquet.row_bytes(self.row_group, fields).await
    }

    /// The index of the slice's file among those that the scan was given.
    pub fn file(&self) -> usize {
        self.file
    }

    /// Treats more of the file's positions as deleted.
    pub fn delete_all(&mut self, positions: &RoaringTreemap) {
        let ranges = std::mem::take(&mut self.ranges);
        self.delete(positions_among(positions, &ranges));
        self.ranges = ranges;
    }

    pub(super) fn delete(&mut self, positions: impl IntoIterator<Item = u64>) {
        let mut positions = positions.into_iter().peekable();
        if positions.peek().is_some() {
            let bytes = (self.parquet.rows_of(self.row_group).end - self.first_row).div_ceil(8) as usize;
            let deleted = Arc::make_mut(&mut self.deleted);
            deleted.resize(bytes, 0);
            positions.for_each(|position| bit_util::set_bit(deleted, (position - self.first_row) as usize));
        }
    }

    /// Whether no delete has removed the row at one of this slice's positions.
    #[inline]
    pub fn is_live(&self, position: i64) -> bool {
        self.deleted.is_empty() || !bit_util::get_bit(&self.deleted, (position as u64 - self.first_row) as usize)
    }

    /// The slice of just these positions, which are ascending and among this slice's.
    pub fn only(&self, positions: impl IntoIterator<Item = i64>) -> Self {
        let ranges = ranges_of(positions.into_iter().map(|position| position as u64));
        Self {
            ranges,
            parquet: self.parquet.clone(),
            deleted: self.deleted.clone(),
            key_copy: None,
            sighted: None,
            ..*self
        }
    }

    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    pub(crate) fn count_in(&self, stats: &super::ScanStats) {
        stats.rows_scanned.add(self.ranges.iter().map(|range| range.end - range.start).sum());
    }

    pub(crate) fn within(&self, positions: &RoaringTreemap) -> Self {
        self.only(positions_among(positions, &self.ranges).map(|position| position as i64))
    }

    /// The rows that are live here, and deleted in another state of the same slice.
    pub(crate) fn deleted_in(&self, other: &Self) -> Self {
        let deleted =
            BitIndexIterator::new(&other.deleted, 0, other.deleted.len() * 8).map(|row| self.first_row + row as u64);
        self.within(&deleted.filter(|position| self.is_live(*position as i64)).collect())
    }

    /// Every row of the slice, deleted ones too.
    pub fn read(&self, fields: &Arc<[NestedFieldRef]>) -> BoxStream<'static, Result<Rows>> {
        if let Some(batch) = self.sighted.as_ref().and_then(|sighted| sighted.read(&self.ranges, fields)) {
            return self.positioned(futures::stream::iter([batch]).boxed(), &self.ranges, fields);
        }
        let spans = bridged(&self.ranges);
        let is_copied = self.key_copy.as_ref().is_some_and(|copy| copy.serves(&spans, fields));
        let is_picked = !is_copied && self.parquet.suits_picking(self.row_group, &self.ranges, fields);
        if is_picked || spans.len() == self.ranges.len() {
            return self.read_spans(&self.ranges, fields);
        }
        let ranges = self.ranges.clone();
        let mut current = 0;
        let wanted = move |rows: Rows| {
            let is_wanted = |position: i64| {
                current += usize::from(position as u64 >= ranges[current].end);
                position as u64 >= ranges[current].start
            };
            rows.filter(&BooleanArray::from_unary(&rows.positions, is_wanted))
        };
        map_rows(self.read_spans(&spans, fields), wanted)
    }

    pub fn read_live(&self, fields: &Arc<[NestedFieldRef]>) -> BoxStream<'static, Result<Rows>> {
        if self.deleted.is_empty() {
            return self.read(fields);
        }
        let slice = self.clone();
        map_rows(self.read(fields), move |rows| rows.filter(&slice.liveness(&rows.positions)))
    }

    fn liveness(&self, positions: &Int64Array) -> BooleanArray {
        match positions.values()[..] {
            [first, .., last] if (last - first) as usize + 1 == positions.len() => {
                let offset = (first as u64 - self.first_row) as usize;
                BooleanBuffer::from_bitwise_unary_op(&*self.deleted, offset, positions.len(), |word| !word).into()
            }
            _ => BooleanArray::from_unary(positions, |position| self.is_live(position)),
        }
    }

    fn read_spans(&self, spans: &[Range<u64>], fields: &Arc<[NestedFieldRef]>) -> BoxStream<'static, Result<Rows>> {
        let batches = match self.key_copy.as_ref().filter(|copy| copy.serves(spans, fields)) {
            Some(copy) => copy.clone().read(spans.to_vec()),
            None => self.parquet.clone().read_on(self.cores, self.row_group, spans, fields.clone()),
        };
        self.positioned(batches, spans, fields)
    }

    fn positioned(
        &self,
        batches: BoxStream<'static, Result<Batch>>,
        spans: &[Range<u64>],
        fields: &Arc<[NestedFieldRef]>,
    ) -> BoxStream<'static, Result<Rows>> {
        let file = self.parquet.clone();
        let fields = fields.clone();
        let mut remaining: Vec<_> = spans.iter().rev().cloned().collect();
        let ends = batches.map(Some).chain(futures::stream::iter([None]));
        let positioned = ends.filter_map(move |batch| {
            std::future::ready(match batch {
                Some(batch) => Some(batch.and_then(|(count, mut columns)| {
                    let positions = take_positions(&mut remaining, count).ok_or_else(|| file.miscounted())?;
                    for (column, field) in columns.iter_mut().zip(&*fields) {
                        inherit_lineage(column, field.id, &file.entry, &positions);
                    }
                    Ok(Rows { columns, positions })
                })),
                None => (!remaining.is_empty()).then(|| Err(file.miscounted())),
            })
        });
        positioned.boxed()
    }
}

fn map_rows(
    batches: BoxStream<'static, Result<Rows>>,
    mut map: impl FnMut(Rows) -> Result<Rows> + Send + 'static,
) -> BoxStream<'static, Result<Rows>> {
    batches.map(move |rows| map(rows?)).boxed()
}

/// Ascending positions, as runs.
pub(super) fn ranges_of(positions: impl Iterator<Item = u64>) -> Vec<Range<u64>> {
    merged(positions.map(|position| position..position + 1), 0)
}

fn bridged(ranges: &[Range<u64>]) -> Vec<Range<u64>> {
    merged(ranges.iter().cloned(), BRIDGED_ROWS)
}

fn merged(ranges: impl Iterator<Item = Range<u64>>, max_gap: u64) -> Vec<Range<u64>> {
    let mut merged: Vec<Range<u64>> = Vec::new();
    for range in ranges {
        match merged.last_mut() {
            Some(last) if range.start <= last.end + max_gap => last.end = range.end,
            _ => merged.push(range),
        }
    }
    merged
}

fn positions_among<'a>(positions: &'a RoaringTreemap, ranges: &'a [Range<u64>]) -> impl Iterator<Item = u64> + 'a {
    ranges.iter().filter(|_| !positions.is_empty()).flat_map(|range| {
        let mut from_start = positions.iter();
        from_start.advance_to(range.start);
        from_start.take_while(|position| *position < range.end)
    })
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
