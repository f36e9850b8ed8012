//! What a Parquet file's footer and page index say about a column.

use std::ops::Range;

use arrow::array::{Array, ArrayRef};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use iceberg::spec::{NestedFieldRef, PrimitiveLiteral};
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::basic::Type as Physical;
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::page_index::offset_index::OffsetIndexMetaData;
use serac_core::Result;

use super::filter::has_usable_bounds;
use super::parquet_file::{ParquetFile, no_pages};
use super::{Bounds, KeySet};
use crate::{types, values};

/// With more keys than this, one of them passes a bloom filter by chance anyway.
const MAX_BLOOM_PROBES: usize = 1000;

/// One column's pages in a row group. Without a page index, the whole chunk counts as one.
pub(super) struct Pages {
    pub starts: Vec<u64>,
    pub bounds: Bounds,
}

/// Reads a top-level column's statistics, if they mean in this file what they mean in the table.
fn converter<'a>(file: &'a ParquetFile, field: &NestedFieldRef) -> Option<(StatisticsConverter<'a>, usize, DataType)> {
    let stored = file.stored_column(field.id).filter(|_| has_usable_bounds(field))?;
    let wanted = types::arrow_type(&field.field_type).ok()?;
    let same_order = match (stored.data_type(), &wanted) {
        (DataType::Int32, DataType::Int64) => true,
        (DataType::Decimal128(_, from), DataType::Decimal128(_, to)) => from == to,
        (DataType::Timestamp(from, _), DataType::Timestamp(to, _)) => from == to,
        (from, to) => from == to,
    };
    let schema = file.footer().file_metadata().schema_descr();
    let converter = StatisticsConverter::try_new(stored.name(), file.arrow_schema(), schema).ok()?;
    let leaf = converter.parquet_column_index()?;
    let usable = same_order && schema.column(leaf).physical_type() != Physical::INT96;
    usable.then(|| (converter.with_missing_null_counts_as_zero(false), leaf, wanted))
}

pub(super) async fn pages(file: &ParquetFile, row_group: usize, field: &NestedFieldRef) -> Result<Option<Pages>> {
    let Some((_, leaf, _)) = converter(file, field) else { return Ok(None) };
    let indexed = file.pages(row_group, leaf).await?.and_then(|index| indexed_pages(file, row_group, field, index));
    let whole = || Some(Pages { starts: vec![0], bounds: chunk_bounds(file, row_group..row_group + 1, field)? });
    Ok(indexed.or_else(whole))
}

fn indexed_pages(
    file: &ParquetFile,
    row_group: usize,
    field: &NestedFieldRef,
    (offsets, index): (OffsetIndexMetaData, ColumnIndexMetaData),
) -> Option<Pages> {
    let (converter, leaf, wanted) = converter(file, field)?;
    let starts: Vec<_> = offsets.page_locations().iter().map(|page| page.first_row_index as u64).collect();
    let rows = file.footer().row_group(row_group).num_rows() as u64;
    // The converter looks for the column at its index among the leaves.
    let index = &vec![std::iter::repeat_n(ColumnIndexMetaData::NONE, leaf).chain([index]).collect()];
    let offsets = &vec![std::iter::repeat_n(no_pages(), leaf).chain([offsets]).collect()];
    let sizes = starts.iter().zip(starts[1..].iter().chain([&rows])).map(|(start, end)| end - start);
    let groups = [0];
    let nulls = converter.data_page_null_counts(index, offsets, &groups).ok()?;
    let lower = converter.data_page_mins(index, offsets, &groups).ok()?;
    let upper = converter.data_page_maxes(index, offsets, &groups).ok()?;
    let bounds = typed_bounds(&lower, &upper, nulls.iter().zip(sizes).collect(), &wanted)?;
    (bounds.lower.len() == starts.len()).then_some(Pages { starts, bounds })
}

/// A zone for each of these row groups.
pub(super) fn chunk_bounds(file: &ParquetFile, row_groups: Range<usize>, field: &NestedFieldRef) -> Option<Bounds> {
    let (converter, leaf, wanted) = converter(file, field)?;
    let groups = &file.footer().row_groups()[row_groups];
    let mut counts = Vec::new();
    for group in groups {
        let statistics = group.column(leaf).statistics();
        // Old writers compared bytes as signed numbers.
        let of_bytes =
            matches!(group.column(leaf).column_type(), Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY);
        if of_bytes
            && statistics.is_some_and(|known| {
                known.is_min_max_deprecated() && known.min_bytes_opt().or(known.max_bytes_opt()).is_some()
            })
        {
            return None;
        }
        counts.push((statistics.and_then(|known| known.null_count_opt()), group.num_rows() as u64));
    }
    typed_bounds(&converter.row_group_mins(groups).ok()?, &converter.row_group_maxes(groups).ok()?, counts, &wanted)
}

/// `counts` holds each zone's NULLs, if known, and its rows.
fn typed_bounds(
    lower: &ArrayRef,
    upper: &ArrayRef,
    counts: Vec<(Option<u64>, u64)>,
    wanted: &DataType,
) -> Option<Bounds> {
    (lower.len() == counts.len() && upper.len() == counts.len()).then_some(Bounds {
        lower: cast(lower, wanted).ok()?,
        upper: cast(upper, wanted).ok()?,
        may_hold_null: counts.iter().map(|(nulls, _)| *nulls != Some(0)).collect(),
        may_hold_value: counts.iter().map(|(nulls, rows)| *nulls != Some(*rows)).collect(),
    })
}

pub(super) async fn passes_bloom_filter(file: &ParquetFile, row_group: usize, keys: &KeySet) -> Result<bool> {
    let Some((_, leaf, _)) = converter(file, &keys.field) else { return Ok(true) };
    let chunk = file.footer().row_group(row_group).column(leaf);
    if keys.includes_null || chunk.bloom_filter_offset().is_none() {
        return Ok(true);
    }
    let candidates = match chunk_bounds(file, row_group..row_group + 1, &keys.field) {
        Some(bounds) => keys.within(&bounds)?.pop().unwrap_or_default(),
        None => 0..keys.sorted()?.len(),
    };
    if candidates.len() > MAX_BLOOM_PROBES {
        return Ok(true);
    }
    let Some(bloom) = file.bloom_filter(row_group, leaf).await? else { return Ok(true) };
    let candidates = values::from_array(&keys.sorted()?.slice(candidates.start, candidates.len()))?;
    Ok(candidates.iter().flatten().any(|key| match (key, chunk.column_type()) {
        (PrimitiveLiteral::Int(v), Physical::INT32) => bloom.check(v),
        (PrimitiveLiteral::Long(v), Physical::INT64) => bloom.check(v),
        (PrimitiveLiteral::String(v), Physical::BYTE_ARRAY) => bloom.check(v.as_bytes()),
        (PrimitiveLiteral::Binary(v), _) => bloom.check(v.as_slice()),
        _ => true,
    }))
}
