use std::sync::Arc;

use apache_avro::types::Value;
use iceberg::spec::{
    DataContentType, ManifestFile, ManifestStatus, PartitionField, PrimitiveLiteral, PrimitiveType, Transform,
};
use serac_core::{Result, SnapshotId};
use serde_json::Value as Json;

use super::avro;
use super::record::{Record, bytes, long, missing, unwrapped};
use crate::error::{corrupt, from_iceberg};
use crate::{ContentFile, Entry, values};

const MICROS_PER_DAY: i64 = 86_400_000_000;

pub(super) fn entries(
    bytes: &[u8],
    manifest: &ManifestFile,
    partition: &[(PartitionField, PrimitiveType)],
) -> Result<Vec<Arc<Entry>>> {
    let container = avro::read(bytes)?;
    let indexes = partition_indexes(&container.schema.json, partition)?;
    let mut next_row_id = manifest.first_row_id.map(|id| id as i64);
    let mut entries = Vec::with_capacity(container.records.len());
    for record in container.records {
        let mut record = Record::new(record)?;
        let status = ManifestStatus::try_from(record.required_long("status")? as i32).map_err(from_iceberg)?;
        let mut file = content_file(Record::new(record.take("data_file"))?, &indexes, partition)?;
        file.spec_id = manifest.partition_spec_id;
        if let (Some(next), None, false) = (&mut next_row_id, file.first_row_id, status == ManifestStatus::Deleted) {
            file.first_row_id = Some(*next);
            *next = next.saturating_add_unsigned(file.rows);
        }
        let inherited =
            (status == ManifestStatus::Added || manifest.sequence_number == 0).then_some(manifest.sequence_number);
        let sequence_number = record.long("sequence_number").or(inherited);
        entries.push(Arc::new(Entry {
            status,
            snapshot_id: SnapshotId(record.long("snapshot_id").unwrap_or(manifest.added_snapshot_id)),
            sequence_number: match sequence_number {
                None if status != ManifestStatus::Deleted => return Err(missing("sequence_number")),
                number => number.unwrap_or(0),
            },
            file_sequence_number: record.long("file_sequence_number").or(inherited),
            file,
        }));
    }
    let counts = [manifest.added_files_count, manifest.existing_files_count];
    let live = entries.iter().filter(|entry| entry.is_live()).count() as u64;
    // A file that ends between two blocks is valid Avro.
    if counts.iter().flatten().map(|count| u64::from(*count)).sum::<u64>() > live {
        return Err(corrupt("it has fewer entries than the manifest list says"));
    }
    Ok(entries)
}

fn content_file(
    mut record: Record,
    indexes: &[usize],
    partition: &[(PartitionField, PrimitiveType)],
) -> Result<ContentFile> {
    let stored = match record.take("partition") {
        Value::Null if indexes.is_empty() => Vec::new(),
        stored => Record::new(stored)?.0,
    };
    let partition = indexes.iter().zip(partition).map(|(index, (field, primitive))| {
        let value = stored.get(*index).map_or(Value::Null, |(_, value)| unwrapped(value.clone()));
        match field.transform {
            Transform::Void => None,
            _ => partition_value(value, primitive),
        }
    });
    let unsigned = |value: i64| u64::try_from(value).map_err(|_| corrupt("a count is negative"));
    Ok(ContentFile {
        content: DataContentType::try_from(record.long("content").unwrap_or(0) as i32).map_err(from_iceberg)?,
        path: record.string("file_path").ok_or_else(|| missing("file_path"))?,
        format: record.string("file_format").ok_or_else(|| missing("file_format"))?.to_uppercase(),
        spec_id: 0,
        partition: partition.collect(),
        rows: unsigned(record.required_long("record_count")?)?,
        size: unsigned(record.required_long("file_size_in_bytes")?)?,
        column_sizes: record.by_field_id("column_sizes", long),
        value_counts: record.by_field_id("value_counts", long),
        null_counts: record.by_field_id("null_value_counts", long),
        nan_counts: record.by_field_id("nan_value_counts", long),
        lower_bounds: record.by_field_id("lower_bounds", bytes),
        upper_bounds: record.by_field_id("upper_bounds", bytes),
        key_metadata: bytes(record.take("key_metadata")),
        split_offsets: record.items("split_offsets").filter_map(long).collect(),
        equality_ids: record.items("equality_ids").filter_map(long).map(|id| id as i32).collect(),
        sort_order_id: record.long("sort_order_id").map(|id| id as i32),
        first_row_id: record.long("first_row_id"),
        referenced_data_file: record.string("referenced_data_file"),
        content_offset: record.long("content_offset"),
        content_size: record.long("content_size_in_bytes"),
    })
}

/// Where each of the spec's fields stands in the manifest's partition record.
fn partition_indexes(schema: &Json, partition: &[(PartitionField, PrimitiveType)]) -> Result<Vec<usize>> {
    fn member<'a>(record: &'a Json, name: &str) -> Option<&'a Json> {
        let member = &record["fields"].as_array()?.iter().find(|field| field["name"] == name)?["type"];
        // Some writers make a record optional.
        member.as_array().map_or(Some(member), |union| union.iter().find(|choice| choice.is_object()))
    }
    let stored = member(schema, "data_file").and_then(|file| member(file, "partition")?["fields"].as_array());
    let stored = stored.map_or(&[][..], Vec::as_slice);
    let stored_index = |(index, (field, _)): (usize, &(PartitionField, PrimitiveType))| {
        let by_id = stored.iter().position(|stored| stored["field-id"] == field.field_id);
        // The earliest writers did not keep partition field ids stable.
        by_id.or((stored.len() == partition.len()).then_some(index)).ok_or_else(|| missing(&field.name))
    };
    partition.iter().enumerate().map(stored_index).collect()
}

/// The value in the field's present type, which may be wider than the one it was written in.
///
/// One of another type stays as it is stored, since it still says which deletes go with which files. That is so for an
/// unknown transform, and for the files from before a replacement that gave a column another type.
fn partition_value(value: Value, primitive: &PrimitiveType) -> Option<PrimitiveLiteral> {
    use {PrimitiveLiteral as L, PrimitiveType as T};
    Some(match (value, primitive) {
        (Value::Int(v), T::Long) => L::Long(v.into()),
        (Value::Int(days), T::Timestamp) => L::Long(i64::from(days).saturating_mul(MICROS_PER_DAY)),
        (Value::Int(days), T::TimestampNs) => L::Long(i64::from(days).saturating_mul(MICROS_PER_DAY * 1000)),
        (Value::Float(v), T::Double) => L::Double(f64::from(v).into()),
        (Value::String(v), T::Uuid) => {
            v.parse::<uuid::Uuid>().map_or(L::String(v), |id| L::Binary(id.as_bytes().into()))
        }
        (Value::Bytes(v) | Value::Fixed(_, v), T::Decimal { .. }) => {
            values::from_bytes(&v, primitive).unwrap_or(L::Binary(v))
        }
        (Value::Null, _) => return None,
        (Value::Boolean(v), _) => L::Boolean(v),
        (Value::Int(v), _) => L::Int(v),
        (Value::Long(v), _) => L::Long(v),
        (Value::Float(v), _) => L::Float(v.into()),
        (Value::Double(v), _) => L::Double(v.into()),
        (Value::String(v), _) => L::String(v),
        (Value::Bytes(v) | Value::Fixed(_, v), _) => L::Binary(v),
        (other, _) => L::String(format!("{other:?}")),
    })
}
