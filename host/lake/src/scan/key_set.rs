//! The values that one column must be among, and the zones that may hold one of them.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use arrow::array::{Array, ArrayRef, make_comparator};
use arrow::compute::{SortOptions, sort};
use iceberg::spec::{NestedFieldRef, PartitionField, PrimitiveLiteral, Transform};
use serac_core::{Error, Result};

use super::zones::{FileZones, ManifestZones};
use super::{Bounds, ScanFile, Zones};
use crate::manifest::Span;
use crate::{Table, transform, values};

/// Trying every key on this many files costs less than sorting the keys.
const FEW_FILES: usize = 16;

/// Values of one column of a key.
#[derive(Clone, Debug)]
pub struct KeyColumn {
    pub field: NestedFieldRef,
    /// In the column's Arrow type.
    pub values: ArrayRef,
    pub null_matches: bool,
}

#[derive(Debug)]
pub struct KeySet {
    pub(super) field: NestedFieldRef,
    values: ArrayRef,
    /// A search that an index serves never needs it.
    sorted: OnceLock<Result<ArrayRef>>,
    pub(super) includes_null: bool,
    partitions: Mutex<HashMap<Transform, Option<PartitionValues>>>,
}

type PartitionValues = Arc<HashSet<Option<PrimitiveLiteral>>>;

impl KeySet {
    pub(super) fn new(KeyColumn { field, values, null_matches }: &KeyColumn) -> Self {
        let includes_null = *null_matches && values.null_count() > 0;
        Self {
            field: field.clone(),
            values: values.clone(),
            sorted: OnceLock::new(),
            includes_null,
            partitions: Mutex::default(),
        }
    }

    /// Ascending, with no NULL.
    pub(super) fn sorted(&self) -> Result<&ArrayRef> {
        let sorted = self.sorted.get_or_init(|| {
            let sorted = sort(&self.values, Some(SortOptions { descending: false, nulls_first: false }))?;
            Ok(sorted.slice(0, sorted.len() - sorted.null_count()))
        });
        sorted.as_ref().map_err(Error::clone)
    }

    pub(super) fn prepare(&self) {
        if self.values.data_type().is_primitive() {
            _ = self.sorted();
        }
    }

    pub(super) fn keep(&self, zones: &dyn Zones) -> Result<Vec<bool>> {
        self.keep_by(zones, |bounds| Ok(self.within(bounds)?.iter().map(|keys| !keys.is_empty()).collect()))
    }

    pub(super) fn keep_files(&self, table: &Table, files: &[ScanFile]) -> Result<Vec<bool>> {
        let zones = FileZones::new(table, files);
        let mut keep =
            if files.len() > FEW_FILES { self.keep(&zones) } else { self.keep_by(&zones, |b| self.any_within(b)) }?;
        self.check_partitions(table, files, &mut keep);
        Ok(keep)
    }

    pub(super) fn keep_manifests(&self, zones: &ManifestZones) -> Result<Vec<bool>> {
        let may_hold_key = |span: &Span| {
            self.partitions(&span.field).is_none_or(|values| values.iter().any(|value| span.may_hold(value.as_ref())))
        };
        let by_bounds = self.keep(zones)?.into_iter().zip(&zones.0);
        Ok(by_bounds.map(|(keep, spans)| keep && spans.iter().all(may_hold_key)).collect())
    }

    fn keep_by(&self, zones: &dyn Zones, has_key: impl Fn(&Bounds) -> Result<Vec<bool>>) -> Result<Vec<bool>> {
        let Some(bounds) = zones.bounds(&self.field) else {
            return Ok(vec![self.includes_null || self.values.len() > self.values.null_count(); zones.count()]);
        };
        let zones = has_key(&bounds)?.into_iter().zip(&bounds.may_hold_null);
        Ok(zones.map(|(has_key, may_hold_null)| has_key || (self.includes_null && *may_hold_null)).collect())
    }

    fn any_within(&self, bounds: &Bounds) -> Result<Vec<bool>> {
        let to_lower = make_comparator(&self.values, &bounds.lower, SortOptions::default())?;
        let to_upper = make_comparator(&self.values, &bounds.upper, SortOptions::default())?;
        let has_key = |zone: usize| {
            let has_lower = bounds.lower.is_valid(zone);
            let has_upper = bounds.upper.is_valid(zone);
            let is_within = |key: usize| {
                (!has_lower || to_lower(key, zone).is_ge())
                    && (!has_upper || to_upper(key, zone).is_le())
                    && self.values.is_valid(key)
            };
            bounds.may_hold_value[zone] && (0..self.values.len()).any(is_within)
        };
        Ok((0..bounds.lower.len()).map(has_key).collect())
    }

    /// For each zone, the sorted keys that lie between its bounds.
    pub(super) fn within(&self, bounds: &Bounds) -> Result<Vec<Range<usize>>> {
        let sorted = self.sorted()?;
        let to_lower = make_comparator(sorted, &bounds.lower, SortOptions::default())?;
        let to_upper = make_comparator(sorted, &bounds.upper, SortOptions::default())?;
        let count = sorted.len();
        let keys_of = |zone: usize| {
            if !bounds.may_hold_value[zone] {
                return 0..0;
            }
            let has_lower = bounds.lower.is_valid(zone);
            let has_upper = bounds.upper.is_valid(zone);
            let start = if has_lower { partition_point(count, |key| to_lower(key, zone).is_lt()) } else { 0 };
            start..if has_upper { partition_point(count, |key| to_upper(key, zone).is_le()).max(start) } else { count }
        };
        Ok((0..bounds.lower.len()).map(keys_of).collect())
    }

    /// Rules out the files whose partition no key is transformed into.
    fn check_partitions(&self, table: &Table, files: &[ScanFile], keep: &mut [bool]) {
        for spec in table.metadata().partition_specs_iter() {
            for (index, field) in spec.fields().iter().enumerate() {
                let Some(partitions) = self.partitions(field) else { continue };
                for (file, keep) in files.iter().map(|file| &file.data.file).zip(&mut *keep) {
                    if file.spec_id == spec.spec_id() {
                        *keep &= file.partition.get(index).is_none_or(|value| partitions.contains(value));
                    }
                }
            }
        }
    }

    /// What a partition field makes of the keys. `None` if that tells nothing more than bounds do.
    fn partitions(&self, field: &PartitionField) -> Option<PartitionValues> {
        let useless = matches!(field.transform, Transform::Identity | Transform::Void | Transform::Unknown);
        if field.source_id != self.field.id || useless {
            return None;
        }
        let mut known = self.partitions.lock().unwrap_or_else(PoisonError::into_inner);
        let values = known.entry(field.transform).or_insert_with(|| {
            // A key that cannot be transformed only costs the chance to skip.
            let transformed = transform::apply(field.transform, self.sorted().ok()?).ok()?;
            let values = values::from_array(&transformed).ok()?.into_iter();
            Some(Arc::new(values.chain(self.includes_null.then_some(None)).collect()))
        });
        values.clone()
    }
}

/// The first of `0..count` for which `before` is false.
fn partition_point(count: usize, before: impl Fn(usize) -> bool) -> usize {
    let mut low = 0;
    let mut high = count;
    while low < high {
        let middle = low + (high - low) / 2;
        if before(middle) { low = middle + 1 } else { high = middle }
    }
    low
}
