//! How large a file's rows are in memory, and so how many to read at once.

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::{DataType, Fields, Schema};
use iceberg::spec::NestedFieldRef;
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::basic::{Encoding, Type as Physical};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::page_index::offset_index::OffsetIndexMetaData;
use serac_core::Result;

use super::{BATCH_ROWS, ParquetFile, contained};
use crate::scan::conform;
use crate::sizes::BATCH_BYTES;

/// A row's size is the average of the heaviest run of this many, so that one large value does not slow a whole scan.
const RUN_ROWS: u64 = 256;
/// Column chunks that hold less than this together need no closer look.
const HARMLESS_BYTES: u64 = 2 * BATCH_BYTES as u64;

impl ParquetFile {
    /// The size of a row of these fields, where a row group has its largest.
    pub async fn row_bytes(&self, row_group: usize, fields: &[NestedFieldRef]) -> Result<usize> {
        let leaves = self.leaves(&self.roots(fields));
        let total = self.chunks(row_group, &leaves).map(decoded_bytes).fold(0, u64::saturating_add);
        let varies = self.chunks(row_group, &leaves).any(|chunk| fixed_width(chunk).is_none());
        let offsets = match total > HARMLESS_BYTES && varies {
            true => contained(self.page_index.offsets(row_group, &leaves), &self.entry).await?,
            false => None,
        };
        Ok(self.width(row_group, &leaves, offsets.as_deref()))
    }

    /// In the row group where it is highest.
    pub(crate) fn average_row_bytes(&self, fields: &[NestedFieldRef]) -> usize {
        let leaves = self.leaves(&self.roots(fields));
        (0..self.row_group_count()).map(|row_group| self.width(row_group, &leaves, None)).max().unwrap_or(0)
    }

    /// `offsets` has the pages of each of `leaves`.
    pub(super) fn width(&self, row_group: usize, leaves: &[usize], offsets: Option<&[OffsetIndexMetaData]>) -> usize {
        let rows = self.footer().row_group(row_group).num_rows().max(1) as u64;
        let width = |(index, chunk): (usize, &ColumnChunkMetaData)| match offsets {
            Some(offsets) if fixed_width(chunk).is_none() => heaviest_run(chunk, &offsets[index], rows),
            _ => decoded_bytes(chunk) / rows,
        };
        self.chunks(row_group, leaves).enumerate().map(width).fold(0, u64::saturating_add) as usize
    }

    /// Whether the file does not say how large some values are. An entry of a dictionary may be in every row.
    pub(super) fn hides_sizes(&self, row_group: usize, leaves: &[usize]) -> bool {
        let is_shared = |encoding| matches!(encoding, Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY);
        self.chunks(row_group, leaves).any(|chunk| {
            chunk.column_type() == Physical::BYTE_ARRAY
                && chunk.unencoded_byte_array_data_bytes().is_none()
                && chunk.encodings().any(is_shared)
        })
    }

    /// Reads text and bytes as views, which copy nothing, so that a batch can be measured before it is built.
    pub(super) fn as_views(&self) -> ArrowReaderOptions {
        let as_view = |leaf: &DataType| match leaf {
            DataType::Utf8 => DataType::Utf8View,
            DataType::Binary => DataType::BinaryView,
            other => other.clone(),
        };
        let fields = self.arrow_schema().fields().iter().map(|field| conform::with_leaves(field, as_view));
        self.options.clone().with_schema(Arc::new(Schema::new(fields.collect::<Fields>())))
    }

    /// Divides some ranges into readings whose pages fit in a buffer, since a reading fetches all of its pages first.
    pub(super) fn windows(&self, row_group: usize, ranges: &[Range<u64>], leaves: &[usize]) -> Vec<Vec<Range<u64>>> {
        let stored = self.chunks(row_group, leaves).map(|chunk| chunk.compressed_size().max(0) as u64);
        let count =
            stored.fold(0, u64::saturating_add).div_ceil(self.source.table.storage().buffer_bytes().max(1) as u64);
        let is_indexed = self.chunks(row_group, leaves).all(|chunk| chunk.offset_index_offset().is_some());
        if count < 2 || !is_indexed || !self.source.is_data() {
            return vec![ranges.to_vec()];
        }
        let group = self.rows_of(row_group);
        let step = (group.end - group.start).div_ceil(count).max(1);
        let within = |start: u64| -> Vec<_> {
            let cut = ranges.iter().map(|range| range.start.max(start)..range.end.min(start.saturating_add(step)));
            cut.filter(|range| !range.is_empty()).collect()
        };
        group.step_by(step as usize).map(within).filter(|window| !window.is_empty()).collect()
    }

    fn chunks<'a>(&'a self, row_group: usize, leaves: &'a [usize]) -> impl Iterator<Item = &'a ColumnChunkMetaData> {
        leaves.iter().map(move |leaf| self.footer().row_group(row_group).column(*leaf))
    }
}

pub(super) fn batch_rows(row_bytes: usize) -> usize {
    (BATCH_BYTES / row_bytes.max(1)).clamp(1, BATCH_ROWS)
}

/// A value's size, not counting the text or bytes that it points at.
fn slot_bytes(chunk: &ColumnChunkMetaData) -> u64 {
    match chunk.column_type() {
        Physical::BOOLEAN => 1,
        Physical::INT32 | Physical::FLOAT | Physical::BYTE_ARRAY => 4,
        Physical::INT64 | Physical::DOUBLE | Physical::INT96 => 8,
        Physical::FIXED_LEN_BYTE_ARRAY => chunk.column_descr().type_length().max(0) as u64,
    }
}

fn fixed_width(chunk: &ColumnChunkMetaData) -> Option<u64> {
    (chunk.column_type() != Physical::BYTE_ARRAY && chunk.column_descr().max_rep_level() == 0)
        .then(|| slot_bytes(chunk))
}

fn decoded_bytes(chunk: &ColumnChunkMetaData) -> u64 {
    let content = match chunk.column_type() {
        Physical::BYTE_ARRAY => chunk.unencoded_byte_array_data_bytes().unwrap_or(chunk.uncompressed_size()),
        _ => 0,
    };
    (chunk.num_values().max(0) as u64).saturating_mul(slot_bytes(chunk)).saturating_add(content.max(0) as u64)
}

/// The bytes in a row of the heaviest run of pages. A page that does not say its size has its share of the chunk's.
fn heaviest_run(chunk: &ColumnChunkMetaData, offsets: &OffsetIndexMetaData, rows: u64) -> u64 {
    let pages = offsets.page_locations();
    let total = decoded_bytes(chunk);
    let mut heaviest = total / rows;
    let mut run_start = 0;
    let mut run_bytes = 0u64;
    for (index, page) in pages.iter().enumerate() {
        let share = f64::from(page.compressed_page_size) / chunk.compressed_size().max(1) as f64;
        let stated = offsets.unencoded_byte_array_data_bytes().and_then(|sizes| sizes.get(index));
        run_bytes =
            run_bytes.saturating_add(stated.map_or((total as f64 * share) as u64, |size| (*size).max(0) as u64));
        let end = pages.get(index + 1).map_or(rows, |next| next.first_row_index as u64);
        if end - run_start >= RUN_ROWS || end == rows {
            heaviest = heaviest.max(run_bytes / (end - run_start).max(RUN_ROWS));
            run_start = end;
            run_bytes = 0;
        }
    }
    heaviest
}
