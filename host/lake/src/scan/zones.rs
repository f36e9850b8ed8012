//! The zones that a filter is tested on: manifests, files, row groups and pages.

use std::collections::HashMap;
use std::ops::Range;

use arrow::array::UInt32Array;
use arrow::compute::take;
use iceberg::spec::{NestedFieldRef, PrimitiveLiteral, PrimitiveType, Transform};
use serac_core::Result;

use super::filter::has_usable_bounds;
use super::parquet_file::ParquetFile;
use super::statistics::{Pages, chunk_bounds, pages, passes_bloom_filter};
use super::{Bounds, Filter, ScanFile, Zones};
use crate::manifest::Span;
use crate::{ContentFile, Table, values};

/// For each manifest, the spans of its partition fields.
pub(super) struct ManifestZones(pub Vec<Vec<Span>>);

impl Zones for ManifestZones {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn bounds(&self, field: &NestedFieldRef) -> Option<Bounds> {
        let primitive = field.field_type.as_primitive_type().filter(|_| has_usable_bounds(field))?;
        let is_identity =
            |span: &&Span| span.field.source_id == field.id && span.field.transform == Transform::Identity;
        let spans: Vec<_> = self.0.iter().map(|spans| spans.iter().find(is_identity)).collect();
        spans.iter().flatten().next()?;
        let (lower, upper): (Vec<_>, Vec<_>) =
            spans.iter().map(|span| span.and_then(|span| span.ends.clone()).unzip()).unzip();
        Some(Bounds {
            lower: values::to_array(&lower, primitive).ok()?,
            upper: values::to_array(&upper, primitive).ok()?,
            may_hold_null: spans.iter().map(|span| span.is_none_or(|span| span.may_hold_null)).collect(),
            may_hold_value: vec![true; spans.len()],
        })
    }
}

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
        let mut lower = vec![];
        let mut upper = vec![];
        let mut may_hold_null = vec![];
        let mut may_hold_value = vec![];
        for file in self.files.iter().map(|file| &file.data.file) {
            if let Some(value) = self.identity_partition(file, field.id) {
                lower.push(value.clone());
                upper.push(value.clone());
                may_hold_null.push(value.is_none());
                may_hold_value.push(value.is_some());
                continue;
            }
            let (low, high) = file_bounds(file, field.id, primitive);
            lower.push(low);
            upper.push(high);
            let nulls = file.null_counts.get(&field.id).copied();
            may_hold_null.push(nulls != Some(0));
            may_hold_value.push(nulls != Some(file.rows as i64));
        }
        let lower = values::to_array(&lower, primitive).ok()?;
        let upper = values::to_array(&upper, primitive).ok()?;
        Some(Bounds { lower, upper, may_hold_null, may_hold_value })
    }
}

/// Java's library joins the UUID bounds of a file's row groups as signed numbers, so those prove nothing. Nor do bounds
/// that are out of order.
fn file_bounds(
    file: &ContentFile,
    id: i32,
    of: &PrimitiveType,
) -> (Option<PrimitiveLiteral>, Option<PrimitiveLiteral>) {
    let lower = file.lower_bounds.get(&id).and_then(|bytes| values::from_bytes(bytes, of));
    let upper = file.upper_bounds.get(&id).and_then(|bytes| values::from_bytes(bytes, of));
    let is_inverted = lower.as_ref().zip(upper.as_ref()).is_some_and(|(lower, upper)| lower > upper);
    if is_inverted || *of == PrimitiveType::Uuid { (None, None) } else { (lower, upper) }
}

struct GroupZones<'a>(&'a ParquetFile);

impl Zones for GroupZones<'_> {
    fn count(&self) -> usize {
        self.0.row_group_count()
    }

    fn bounds(&self, field: &NestedFieldRef) -> Option<Bounds> {
        chunk_bounds(self.0, 0..self.count(), field)
    }
}

/// For each row group, whether the footer leaves room for a wanted row.
pub(super) fn surviving_groups(file: &ParquetFile, filter: &Filter) -> Result<Vec<bool>> {
    filter.keep(&GroupZones(file))
}

/// A row group, cut wherever a page of one of the filter's columns begins.
struct PageZones {
    starts: Vec<u64>,
    columns: HashMap<i32, Pages>,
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
    let mut fields = filter.fields();
    let mut columns = HashMap::new();
    fields.sort_by_key(|field| field.id);
    fields.dedup_by_key(|field| field.id);
    for field in fields {
        columns.extend(pages(file, row_group, &field).await?.map(|pages| (field.id, pages)));
    }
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
    for keys in filter.required_keys().collect::<Vec<_>>() {
        if !ranges.is_empty() && !passes_bloom_filter(file, row_group, keys).await? {
            ranges.clear();
        }
    }
    Ok(ranges)
}
