//! `partitions`: what a snapshot holds in each partition. Also the `partition` column that it shares with `files`.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array, Int64Array, StructArray, TimestampMicrosecondArray};
use serac_core::types::UTC;
use serac_lake::spec::{
    DataContentType, NestedField, PartitionField, PrimitiveLiteral, PrimitiveType, SnapshotRef, Type,
};
use serac_lake::types::arrow_field;
use serac_lake::{ContentFile, Entry, Table, values};
use serac_spark::Result;

use super::Columns;

/// Each partition field that a table has ever had, by its id.
pub(super) struct PartitionFields<'a> {
    table: &'a Table,
    fields: BTreeMap<i32, (PartitionField, PrimitiveType)>,
}

impl<'a> PartitionFields<'a> {
    pub fn of(table: &'a Table) -> Result<Self> {
        let mut fields = BTreeMap::new();
        for spec in table.metadata().partition_specs_iter() {
            let columns = table.partition_columns(spec.spec_id())?;
            fields.extend(columns.into_iter().map(|column| (column.0.field_id, column)));
        }
        Ok(Self { table, fields })
    }

    /// A struct with a member for each field, if there are any.
    pub fn column(&self, files: &[&ContentFile]) -> Result<Option<ArrayRef>> {
        if self.fields.is_empty() {
            return Ok(None);
        }
        let mut members = Vec::new();
        let mut arrays = Vec::new();
        for (id, (field, primitive)) in &self.fields {
            members.push(arrow_field(&NestedField::optional(*id, &field.name, Type::Primitive(primitive.clone())))?);
            let literals: Vec<_> = files.iter().map(|file| self.value(file, *id).flatten().cloned()).collect();
            arrays.push(values::to_array(&literals, primitive)?);
        }
        Ok(Some(Arc::new(StructArray::try_new(members.into(), arrays, None)?)))
    }

    /// The outer `None` means that the file's spec lacks the field.
    fn value<'f>(&self, file: &'f ContentFile, id: i32) -> Option<Option<&'f PrimitiveLiteral>> {
        let spec = self.table.partition_spec(file.spec_id).ok()?;
        let index = spec.fields().iter().position(|field| field.field_id == id)?;
        file.partition.get(index).map(Option::as_ref)
    }
}

struct Partition<'a> {
    files: Vec<&'a ContentFile>,
    /// One of the files that came last.
    newest: &'a ContentFile,
    /// Unless all snapshots that added its files have expired.
    last_update: Option<&'a SnapshotRef>,
}

pub(super) fn columns(table: &Table, entries: &[Arc<Entry>]) -> Result<Columns> {
    use DataContentType::{Data, EqualityDeletes, PositionDeletes};
    let fields = PartitionFields::of(table)?;
    let partitions = grouped(&fields, entries);
    let sums = |content, measure: fn(&ContentFile) -> u64| {
        partitions.iter().map(move |partition| {
            let files = partition.files.iter().filter(|file| file.content == content);
            files.fold(0u64, |sum, file| sum.saturating_add(measure(file)))
        })
    };
    let longs =
        |content, measure| Arc::new(Int64Array::from_iter(sums(content, measure).map(|sum| sum.try_into().ok())));
    let counts = |content| Arc::new(Int32Array::from_iter(sums(content, |_| 1).map(|sum| sum.try_into().ok())));
    let updates = || partitions.iter().map(|partition| partition.last_update);
    let times = updates().map(|update| Some(update?.timestamp_ms().saturating_mul(1000)));

    let mut columns = Columns::new();
    let newest: Vec<_> = partitions.iter().map(|partition| partition.newest).collect();
    if let Some(values) = fields.column(&newest)? {
        columns.push(("partition", values));
        columns.push(("spec_id", Arc::new(Int32Array::from_iter_values(newest.iter().map(|file| file.spec_id)))));
    }
    let measures: Columns = vec![
        ("record_count", longs(Data, |file| file.rows)),
        ("file_count", counts(Data)),
        ("total_data_file_size_in_bytes", longs(Data, |file| file.size)),
        ("position_delete_record_count", longs(PositionDeletes, |file| file.rows)),
        ("position_delete_file_count", counts(PositionDeletes)),
        ("equality_delete_record_count", longs(EqualityDeletes, |file| file.rows)),
        ("equality_delete_file_count", counts(EqualityDeletes)),
        ("last_updated_at", Arc::new(TimestampMicrosecondArray::from_iter(times).with_timezone(UTC))),
        (
            "last_updated_snapshot_id",
            Arc::new(Int64Array::from_iter(updates().map(|update| Some(update?.snapshot_id())))),
        ),
    ];
    columns.extend(measures);
    Ok(columns)
}

/// A NULL value, and a field that a file's spec lacks, make different partitions.
fn grouped<'a>(fields: &PartitionFields<'a>, entries: &'a [Arc<Entry>]) -> Vec<Partition<'a>> {
    let mut indexes = HashMap::new();
    let mut partitions = Vec::new();
    for entry in entries {
        let file = &entry.file;
        let key: Vec<_> = fields.fields.keys().map(|id| fields.value(file, *id)).collect();
        let index = *indexes.entry(key).or_insert_with(|| {
            partitions.push(Partition { files: Vec::new(), newest: file, last_update: None });
            partitions.len() - 1
        });
        let partition = &mut partitions[index];
        partition.files.push(file);
        let added_by = fields.table.snapshot(entry.snapshot_id);
        let order = |snapshot: &SnapshotRef| (snapshot.timestamp_ms(), snapshot.sequence_number());
        if added_by.map(order) > partition.last_update.map(order) {
            partition.newest = file;
            partition.last_update = added_by;
        }
    }
    partitions
}
