//! Ruling out files, row groups and pages by what is known of their values.

use std::collections::HashSet;
use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, make_comparator};
use arrow::compute::{SortOptions, sort};
use iceberg::spec::{NestedFieldRef, Transform};

use super::ScanFile;
use super::zones::FileZones;
use crate::{Result, Table, transform, values};

/// A test that every wanted row passes. It may keep more than is wanted, and never less.
#[derive(Clone, Debug)]
pub enum Filter {
    Keys(Arc<KeySet>),
    Bounds(Arc<dyn BoundsTest>),
    All(Vec<Filter>),
    Any(Vec<Filter>),
}

/// Runs of rows, such as files or pages, that are kept or skipped whole.
pub trait Zones {
    fn count(&self) -> usize;

    /// What is known of a top-level column, if anything.
    fn bounds(&self, field: &NestedFieldRef) -> Option<Bounds>;
}

/// For each zone, what one column may hold there.
#[derive(Clone, Debug)]
pub struct Bounds {
    /// In the column's Arrow type, and NULL where unknown.
    pub lower: ArrayRef,
    pub upper: ArrayRef,
    pub may_hold_null: Vec<bool>,
    pub may_hold_value: Vec<bool>,
}

pub trait BoundsTest: Debug + Send + Sync {
    fn fields(&self) -> Vec<NestedFieldRef>;

    fn keep(&self, zones: &dyn Zones) -> Vec<bool>;
}

/// The values that one column must be among.
#[derive(Debug)]
pub struct KeySet {
    pub(super) field: NestedFieldRef,
    /// Ascending, with no NULL.
    pub(super) values: ArrayRef,
    pub(super) includes_null: bool,
}

impl Filter {
    pub const EVERYTHING: Self = Self::All(Vec::new());
    pub const NOTHING: Self = Self::Any(Vec::new());

    /// `keys` are in the column's Arrow type. A NULL among them counts only if `null_matches`.
    pub fn keys(field: &NestedFieldRef, keys: &ArrayRef, null_matches: bool) -> Result<Self> {
        if !has_usable_bounds(field) {
            return Ok(Self::EVERYTHING);
        }
        let sorted = sort(keys, Some(SortOptions { descending: false, nulls_first: false }))?;
        let values = sorted.slice(0, keys.len() - keys.null_count());
        let includes_null = null_matches && keys.null_count() > 0;
        Ok(Self::Keys(Arc::new(KeySet { field: field.clone(), values, includes_null })))
    }

    /// The places in `files` of those that may hold a wanted row.
    pub fn files(&self, table: &Table, files: &[ScanFile]) -> Result<Vec<usize>> {
        let zones = FileZones::new(table, files);
        let keep = self.evaluate(&zones, &|keys, keep| keys.check_partitions(table, files, keep))?;
        Ok((0..files.len()).filter(|index| keep[*index]).collect())
    }

    pub(super) fn keep(&self, zones: &dyn Zones) -> Result<Vec<bool>> {
        self.evaluate(zones, &|_, _| Ok(()))
    }

    fn evaluate(&self, zones: &dyn Zones, refine: &dyn Fn(&KeySet, &mut [bool]) -> Result<()>) -> Result<Vec<bool>> {
        let combine = |filters: &[Self], start: bool, merge: fn(bool, bool) -> bool| {
            filters.iter().try_fold(vec![start; zones.count()], |so_far, filter| {
                Ok(so_far.into_iter().zip(filter.evaluate(zones, refine)?).map(|(a, b)| merge(a, b)).collect())
            })
        };
        match self {
            Self::Keys(keys) => {
                let mut keep = keys.keep(zones)?;
                refine(keys, &mut keep)?;
                Ok(keep)
            }
            Self::Bounds(test) => Ok(test.keep(zones)),
            Self::All(filters) => combine(filters, true, |a, b| a && b),
            Self::Any(filters) => combine(filters, false, |a, b| a || b),
        }
    }

    pub(super) fn fields(&self) -> Vec<NestedFieldRef> {
        match self {
            Self::Keys(keys) => vec![keys.field.clone()],
            Self::Bounds(test) => test.fields(),
            Self::All(filters) | Self::Any(filters) => filters.iter().flat_map(Self::fields).collect(),
        }
    }

    /// The key sets that every wanted row is in.
    pub(super) fn required_keys(&self) -> Vec<&KeySet> {
        match self {
            Self::Keys(keys) => vec![keys],
            Self::All(filters) => filters.iter().flat_map(Self::required_keys).collect(),
            Self::Any(filters) if filters.len() == 1 => filters[0].required_keys(),
            Self::Any(_) | Self::Bounds(_) => Vec::new(),
        }
    }
}

/// Bounds leave NaN out and writers disagree about -0.0, so floating-point columns are never used to skip rows.
pub(super) fn has_usable_bounds(field: &NestedFieldRef) -> bool {
    field.field_type.is_primitive() && !field.field_type.is_floating_type()
}

impl KeySet {
    fn keep(&self, zones: &dyn Zones) -> Result<Vec<bool>> {
        let Some(bounds) = zones.bounds(&self.field) else {
            return Ok(vec![self.includes_null || !self.values.is_empty(); zones.count()]);
        };
        let within = self.within(&bounds)?.into_iter().zip(&bounds.may_hold_null);
        Ok(within.map(|(keys, may_hold_null)| !keys.is_empty() || (self.includes_null && *may_hold_null)).collect())
    }

    /// For each zone, the keys that lie between its bounds.
    pub(super) fn within(&self, bounds: &Bounds) -> Result<Vec<Range<usize>>> {
        let to_lower = make_comparator(&self.values, &bounds.lower, SortOptions::default())?;
        let to_upper = make_comparator(&self.values, &bounds.upper, SortOptions::default())?;
        let count = self.values.len();
        let keys_of = |zone: usize| {
            if !bounds.may_hold_value[zone] {
                return 0..0;
            }
            let start = partition_point(count, |key| bounds.lower.is_valid(zone) && to_lower(key, zone).is_lt());
            start..partition_point(count, |key| bounds.upper.is_null(zone) || to_upper(key, zone).is_le()).max(start)
        };
        Ok((0..bounds.lower.len()).map(keys_of).collect())
    }

    /// Rules out the files whose partition no key is transformed into. Identity partitions are already bounds.
    fn check_partitions(&self, table: &Table, files: &[ScanFile], keep: &mut [bool]) -> Result<()> {
        for spec in table.metadata().partition_specs_iter() {
            for (index, field) in spec.fields().iter().enumerate() {
                let useless = matches!(field.transform, Transform::Identity | Transform::Void | Transform::Unknown);
                if field.source_id != self.field.id || useless {
                    continue;
                }
                // A key that cannot be transformed only costs the chance to skip.
                let Ok(transformed) = transform::apply(field.transform, &self.values) else { continue };
                let mut partitions: HashSet<_> = values::from_array(&transformed)?.into_iter().collect();
                partitions.extend(self.includes_null.then_some(None));
                for (file, keep) in files.iter().map(|file| &file.data.file).zip(&mut *keep) {
                    if file.spec_id == spec.spec_id() {
                        *keep &= file.partition.get(index).is_none_or(|value| partitions.contains(value));
                    }
                }
            }
        }
        Ok(())
    }
}

/// The first of `0..count` for which `before` is false.
fn partition_point(count: usize, before: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, count);
    while low < high {
        let middle = low + (high - low) / 2;
        if before(middle) { low = middle + 1 } else { high = middle }
    }
    low
}
