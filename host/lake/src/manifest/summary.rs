//! Which partitions a manifest may hold, as its entry in the manifest list tells without its being read.

use std::collections::HashSet;

use iceberg::spec::{FieldSummary, ManifestFile, PartitionField, PrimitiveLiteral, PrimitiveType, Transform};

use crate::entry::Partition;
use crate::{ContentFile, Table, values};

/// The values that a manifest's files have for one partition field.
pub(crate) struct Span {
    pub field: PartitionField,
    /// The lowest and the highest, if they are known.
    pub ends: Option<(PrimitiveLiteral, PrimitiveLiteral)>,
    pub may_hold_null: bool,
}

impl Span {
    fn new(field: PartitionField, primitive: &PrimitiveType, summary: Option<&FieldSummary>) -> Self {
        // Writers disagree about the order of these.
        let is_ordered = !matches!(primitive, PrimitiveType::Float | PrimitiveType::Double | PrimitiveType::Uuid)
            && field.transform != Transform::Unknown;
        let ends = summary.filter(|_| is_ordered).and_then(|summary| {
            let lower = values::from_bytes(summary.lower_bound.as_ref()?, primitive)?;
            Some((lower, values::from_bytes(summary.upper_bound.as_ref()?, primitive)?))
        });
        let may_hold_null = summary.is_none_or(|summary| summary.contains_null);
        Self { field, ends: ends.filter(|(lower, upper)| lower <= upper), may_hold_null }
    }

    pub(crate) fn may_hold(&self, value: Option<&PrimitiveLiteral>) -> bool {
        match (value, &self.ends) {
            (None, _) => self.may_hold_null,
            (Some(value), Some((lower, upper))) if std::mem::discriminant(value) == std::mem::discriminant(lower) => {
                lower <= value && value <= upper
            }
            (Some(_), _) => true,
        }
    }
}

/// The partitions of some files.
pub(crate) struct Partitions<'a>(HashSet<(i32, &'a Partition)>);

impl<'a> Partitions<'a> {
    pub fn of(files: impl Iterator<Item = &'a ContentFile>) -> Self {
        Self(files.map(|file| (file.spec_id, &file.partition)).collect())
    }

    pub(crate) fn may_be_in(&self, manifest: &ManifestFile, table: &Table) -> bool {
        let spans = table.spans(manifest);
        let fits =
            |partition: &Partition| spans.iter().zip(partition).all(|(span, value)| span.may_hold(value.as_ref()));
        self.0.iter().any(|(spec_id, partition)| *spec_id == manifest.partition_spec_id && fits(partition))
    }
}

impl Table {
    /// One for each field of the manifest's spec, or none if that spec cannot be understood.
    pub(crate) fn spans(&self, manifest: &ManifestFile) -> Vec<Span> {
        let columns = self.partition_columns(manifest.partition_spec_id).unwrap_or_default();
        let summaries = manifest.partitions.as_ref().filter(|summaries| summaries.len() == columns.len());
        let span = |(index, (field, primitive))| Span::new(field, &primitive, summaries.map(|all| &all[index]));
        columns.into_iter().enumerate().map(span).collect()
    }
}
