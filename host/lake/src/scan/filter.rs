//! Ruling out manifests, files, row groups and pages by what is known of their values.

use std::fmt::Debug;
use std::sync::Arc;

use arrow::array::ArrayRef;
use iceberg::spec::{ManifestFile, NestedFieldRef};
use serac_core::Result;

use super::zones::{FileZones, ManifestZones};
use super::{KeyColumn, KeyRows, KeySet, ScanFile};
use crate::Table;

/// A test that every wanted row passes. It may keep more than is wanted, and never less.
#[derive(Clone, Debug)]
pub enum Filter {
    Keys(Arc<KeySet>),
    /// Only an index can test this.
    Rows(Arc<KeyRows>),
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

impl Filter {
    pub const EVERYTHING: Self = Self::All(Vec::new());
    pub const NOTHING: Self = Self::Any(Vec::new());

    /// Keeps the rows that equal some row of these columns, which have one length.
    pub fn keys(key: &[KeyColumn]) -> Self {
        let together = KeyRows::new(key).map(|rows| Self::Rows(Arc::new(rows)));
        Self::All(key.iter().map(Self::among).chain(together).collect())
    }

    /// Keeps the rows that have one of these values. It uses no index, and so builds none.
    pub fn among(column: &KeyColumn) -> Self {
        if has_usable_bounds(&column.field) { Self::Keys(Arc::new(KeySet::new(column))) } else { Self::EVERYTHING }
    }

    /// Sorts the keys that are cheap to sort, which a scan would otherwise wait for.
    pub fn prepare(&self) {
        self.required_keys().for_each(|keys| keys.prepare());
    }

    /// The indexes in `files` of those that may hold a wanted row.
    pub fn files(&self, table: &Table, files: &[ScanFile]) -> Result<Vec<usize>> {
        let keep = self.evaluate(&FileZones::new(table, files), &|keys| keys.keep_files(table, files))?;
        Ok((0..files.len()).filter(|index| keep[*index]).collect())
    }

    /// The manifests of the partitions that may hold a wanted row.
    pub(super) fn manifests(&self, table: &Table, manifests: Vec<ManifestFile>) -> Result<Vec<ManifestFile>> {
        let zones = ManifestZones(manifests.iter().map(|manifest| table.spans(manifest)).collect());
        let keep = self.evaluate(&zones, &|keys| keys.keep_manifests(&zones))?;
        Ok(manifests.into_iter().zip(keep).filter_map(|(manifest, keep)| keep.then_some(manifest)).collect())
    }

    pub(super) fn keep(&self, zones: &dyn Zones) -> Result<Vec<bool>> {
        self.evaluate(zones, &|keys| keys.keep(zones))
    }

    fn evaluate(&self, zones: &dyn Zones, by_keys: &dyn Fn(&KeySet) -> Result<Vec<bool>>) -> Result<Vec<bool>> {
        let combine = |filters: &[Self], start: bool, merge: fn(bool, bool) -> bool| {
            filters.iter().try_fold(vec![start; zones.count()], |so_far, filter| {
                Ok(so_far.into_iter().zip(filter.evaluate(zones, by_keys)?).map(|(a, b)| merge(a, b)).collect())
            })
        };
        match self {
            Self::Keys(keys) => by_keys(keys),
            Self::Rows(_) => Ok(vec![true; zones.count()]),
            Self::Bounds(test) => Ok(test.keep(zones)),
            Self::All(filters) => combine(filters, true, |a, b| a && b),
            Self::Any(filters) => combine(filters, false, |a, b| a || b),
        }
    }

    pub(super) fn fields(&self) -> Vec<NestedFieldRef> {
        match self {
            Self::Keys(keys) => vec![keys.field.clone()],
            Self::Rows(_) => Vec::new(),
            Self::Bounds(test) => test.fields(),
            Self::All(filters) | Self::Any(filters) => filters.iter().flat_map(Self::fields).collect(),
        }
    }

    /// The key sets that every wanted row is in.
    pub(super) fn required_keys(&self) -> impl Iterator<Item = &KeySet> {
        self.conjuncts().into_iter().filter_map(|test| if let Self::Keys(keys) = test { Some(&**keys) } else { None })
    }

    pub(super) fn required_rows(&self) -> Option<&Arc<KeyRows>> {
        self.conjuncts().into_iter().find_map(|test| if let Self::Rows(rows) = test { Some(rows) } else { None })
    }

    /// Tests that every wanted row passes.
    fn conjuncts(&self) -> Vec<&Self> {
        match self {
            Self::All(filters) => filters.iter().flat_map(Self::conjuncts).collect(),
            Self::Any(filters) if filters.len() == 1 => filters[0].conjuncts(),
            other => vec![other],
        }
    }
}

/// Bounds leave NaN out and writers disagree about -0.0, so floating-point columns are never used to skip rows.
pub(super) fn has_usable_bounds(field: &NestedFieldRef) -> bool {
    field.field_type.is_primitive() && !field.field_type.is_floating_type()
}
