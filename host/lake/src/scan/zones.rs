//! Bounds, as manifests and Parquet footers give them.

use std::collections::HashMap;
use std::ops::Range;

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::compute::{cast, take};
use arrow::datatypes::DataType;
use iceberg::spec::{NestedFieldRef, PrimitiveLiteral, Transform};
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::basic::Type as Physical;
use parquet::file::page_index::column_index::ColumnIndexMetaData;

use super::filter::has_usable_bounds;
use super::parquet_file::ParquetFile;
use super::{Bounds, Filter, KeySet, ScanFile, Zones};
use crate::manifest::ContentFile;
use crate::{Result, Table, types, values};

/// With more keys than this, one of them passes a bloom filter by chance anyway.
const MAX_BLOOM_PROBES: usize = 1000;

pub(super) struct FileZones<'a> {
    table: &'a Table,
    files: &'a [ScanFile],
}

impl<'a> FileZones<'a> {
    pub(super) fn new(table: &'a Table, files: &'a [ScanFile]) -> Self {
        Self { table, files }
    }

    fn identity_partition<'f>(&self, file: &'f ContentFile, id: i32) -> Option<&'f Option<PrimitiveLiteral>> {
        let fields = self.table.partition_spec(file.spec_id).ok()?.fields();
        file.partition.get(fields.iter().position(|f| f.source_id == id && f.transform == Transform::Identity)?)
    }
}

impl Zones for FileZones<'_> {
    fn count(&self) -> usize {
        self.files.len()
    }

    fn bounds(&self, field: &NestedFieldRef) -> Option<Bounds> {
        let primitive = field.field_type.as_primitive_type().filter(|_| has_usable_bounds(field))?;
        let (mut lower, mut upper, mut may_hold_null, mut may_hold_value) = (vec![], vec![], vec![], vec![]);
        for file in self.files.iter().map(|file| &file.data.file) {
            if let Some(value) = self.identity_partition(file, field.id) {
                lower.push(value.clone());
                upper.push(value.clone());
                may_hold_null.push(value.is_none());
                may_hold_value.push(value.is_some());
                continue;
            }
            lower.push(file.lower_bounds.get(&field.id).and_then(|bytes| values::from_bytes(bytes, primitive)));
            upper.push(file.upper_bounds.get(&field.id).and_then(|bytes| values::from_bytes(bytes, primitive)));
            let nulls = file.null_counts.get(&field.id).copied();
            may_hold_null.push(nulls != Some(0));
            may_hold_value.push(nulls != Some(file.rows as i64));
        }
        let (lower, upper) = (values::to_array(&lower, primitive).ok()?, values::to_array(&upper, primitive).ok()?);
        Some(Bounds { lower, upper, may_hold_null, may_hold_value })
    }
}

/// A row group, cut wherever a page of one of the filter's columns begins.
struct PageZones {
    starts: Vec<u64>,
    columns: HashMap<i32, Pages>,
}

/// One column's pages in a row group. Without a page index, the whole chunk counts as one.
struct Pages {
    starts: Vec<u64>,
    bounds: Bounds,
}

impl Zones for PageZones {
    fn count(&self) -> usize {
        self.starts.len()
    }

    fn bounds(&self, field: &NestedFieldRef) -> Option<Bounds> {
        let Pages { starts, bounds } = self.columns.get(&field.id)?;
        let page_of = |zone: &u64| starts.partition_point(|start| start <= zone).saturating_sub(1) as u32;
        let pages: UInt32Array = self.starts.iter().map(page_of).collect();
        let flags = |of_pages: &[bool]| pages.values().iter().map(|page| of_pages[*page as usize]).collect();
        Some(Bounds {
            lower: take(&bounds.lower, &pages, None).ok()?,
            upper: take(&bounds.upper, &pages, None).ok()?,
            may_hold_null: flags(&bounds.may_hold_null),
            may_hold_value: flags(&bounds.may_hold_value),
        })
    }
}

/// The ranges of file positions, in one row group, that the filter cannot rule out.
pub(super) async fn surviving_rows(file: &ParquetFile, row_group: usize, filter: &Filter) -> Result<Vec<Range<u64>>> {
    let group = file.rows_of(row_group);
    let fields = filter.fields();
    let columns: HashMap<_, _> = fields.iter().filter_map(|f| Some((f.id, pages(file, row_group, f)?))).collect();
    let mut starts: Vec<u64> = columns.values().flat_map(|pages| pages.starts.iter().copied()).chain([0]).collect();
    starts.sort_unstable();
    starts.dedup();
    let zones = PageZones { starts, columns };

    let mut ranges: Vec<Range<u64>> = Vec::new();
    for (zone, _) in filter.keep(&zones)?.into_iter().enumerate().filter(|(_, keep)| *keep) {
        let start = group.start + zones.starts[zone];
        let end = zones.starts.get(zone + 1).map_or(group.end, |next| group.start + next);
        match ranges.last_mut() {
            Some(last) if last.end == start => last.end = end,
            _ if start < end => ranges.push(start..end),
            _ => {}
        }
    }
    for keys in filter.required_keys() {
        if !ranges.is_empty() && !passes_bloom_filter(file, row_group, keys).await? {
            ranges.clear();
        }
    }
    Ok(ranges)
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

fn pages(file: &ParquetFile, row_group: usize, field: &NestedFieldRef) -> Option<Pages> {
    indexed_pages(file, row_group, field)
        .or_else(|| Some(Pages { starts: vec![0], bounds: chunk_bounds(file, row_group, field)? }))
}

fn indexed_pages(file: &ParquetFile, row_group: usize, field: &NestedFieldRef) -> Option<Pages> {
    let (converter, leaf, wanted) = converter(file, field)?;
    let (index, offsets) = (file.footer().column_index()?, file.footer().offset_index()?);
    if matches!(index.get(row_group)?.get(leaf)?, ColumnIndexMetaData::NONE) {
        return None;
    }
    let locations = offsets.get(row_group)?.get(leaf)?.page_locations();
    let starts: Vec<_> = locations.iter().map(|page| page.first_row_index as u64).collect();
    let rows = file.footer().row_group(row_group).num_rows() as u64;
    if starts.first() != Some(&0) || !starts.is_sorted() || starts.last() > Some(&rows) {
        return None;
    }
    let sizes = starts.iter().zip(starts[1..].iter().chain([&rows])).map(|(start, end)| end - start);
    let groups = [row_group];
    let nulls = converter.data_page_null_counts(index, offsets, &groups).ok()?;
    let lower = converter.data_page_mins(index, offsets, &groups).ok()?;
    let upper = converter.data_page_maxes(index, offsets, &groups).ok()?;
    let bounds = typed_bounds(&lower, &upper, nulls.iter().zip(sizes).collect(), &wanted)?;
    (bounds.lower.len() == starts.len()).then_some(Pages { starts, bounds })
}

fn chunk_bounds(file: &ParquetFile, row_group: usize, field: &NestedFieldRef) -> Option<Bounds> {
    let (converter, leaf, wanted) = converter(file, field)?;
    let group = file.footer().row_group(row_group);
    let statistics = group.column(leaf).statistics()?;
    // Old writers compared bytes as signed numbers.
    let of_bytes = matches!(statistics.physical_type(), Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY);
    if of_bytes && statistics.is_min_max_deprecated() {
        return None;
    }
    let (lower, upper) = (converter.row_group_mins([group]).ok()?, converter.row_group_maxes([group]).ok()?);
    typed_bounds(&lower, &upper, vec![(statistics.null_count_opt(), group.num_rows() as u64)], &wanted)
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

async fn passes_bloom_filter(file: &ParquetFile, row_group: usize, keys: &KeySet) -> Result<bool> {
    let Some((_, leaf, _)) = converter(file, &keys.field) else { return Ok(true) };
    let chunk = file.footer().row_group(row_group).column(leaf);
    if keys.includes_null || chunk.bloom_filter_offset().is_none() {
        return Ok(true);
    }
    let candidates = match chunk_bounds(file, row_group, &keys.field) {
        Some(bounds) => keys.within(&bounds)?.pop().unwrap_or_default(),
        None => 0..keys.values.len(),
    };
    if candidates.len() > MAX_BLOOM_PROBES {
        return Ok(true);
    }
    let Some(bloom) = file.bloom_filter(row_group, leaf).await? else { return Ok(true) };
    let candidates = values::from_array(&keys.values.slice(candidates.start, candidates.len()))?;
    Ok(candidates.iter().flatten().any(|key| match (key, chunk.column_type()) {
        (PrimitiveLiteral::Int(v), Physical::INT32) => bloom.check(v),
        (PrimitiveLiteral::Long(v), Physical::INT64) => bloom.check(v),
        (PrimitiveLiteral::String(v), Physical::BYTE_ARRAY) => bloom.check(v.as_bytes()),
        (PrimitiveLiteral::Binary(v), _) => bloom.check(v.as_slice()),
        _ => true,
    }))
}
