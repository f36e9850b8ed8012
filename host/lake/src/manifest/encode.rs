use std::collections::BTreeMap;

use apache_avro::types::Value;
use iceberg::spec::{
    DataContentType, FieldSummary, FormatVersion, ManifestContentType, ManifestFile, ManifestStatus, PartitionField,
    PrimitiveLiteral, PrimitiveType, Type,
};
use serac_core::{ErrorKind, Result, SnapshotId};
use serde_json::json;
use uuid::Uuid;

use super::record::{list, optional, record};
use super::{avro, schema};
use crate::error::{Redacted, from_iceberg};
use crate::metadata::folders::metadata_folder;
use crate::{ContentFile, Entry, Staging, Table, values};

/// Writes entries that share one partition spec, and are all data or all deletes, for the table's next snapshot.
pub(crate) async fn write_manifest(
    table: &Table,
    staging: &Staging,
    snapshot_id: SnapshotId,
    entries: &[Entry],
) -> Result<ManifestFile> {
    let first = &entries.first().ok_or_else(|| ErrorKind::Internal.error("a manifest needs an entry"))?.file;
    let is_data = first.content == DataContentType::Data;
    let version = table.metadata().format_version();
    let sequence_number = table.metadata().next_sequence_number();
    let spec = table.partition_spec(first.spec_id)?;
    table.check_computable(first.spec_id)?;
    let partition = table.partition_columns(first.spec_id)?;
    // Readers bind the spec to this schema, so it must still hold the spec's source columns.
    let schemas = table.schemas_newest_first();
    let bindable = schemas.iter().find(|schema| spec.partition_type(schema).is_ok()).unwrap_or(&schemas[0]);

    let metadata = [
        ("schema", json!(table.metadata().schema_json(bindable.schema_id())).to_string()),
        ("schema-id", bindable.schema_id().to_string()),
        ("partition-spec", json!(spec.fields()).to_string()),
        ("partition-spec-id", first.spec_id.to_string()),
        ("format-version", (version as u8).to_string()),
        ("content", if is_data { "data" } else { "deletes" }.to_string()),
    ];
    let records = entries.iter().map(|entry| encode(entry, &partition, version)).collect::<Result<_>>()?;
    let bytes = avro::write(&schema::entry(&partition, version)?, records, &metadata)?;
    let manifest_length = bytes.len() as i64;
    let manifest_path = format!("{}/{}-m0.avro", metadata_folder(table.metadata()), Uuid::new_v4());
    table.write_file(staging, &manifest_path, bytes).await?;

    let with_status = |status| entries.iter().filter(move |entry| entry.status == status);
    let files = |status| Some(with_status(status).count() as u32);
    let rows = |status| Some(with_status(status).map(|entry| entry.file.rows).sum());
    let oldest = entries.iter().filter(|entry| entry.is_live()).map(|entry| entry.sequence_number).min();
    Ok(ManifestFile {
        manifest_path,
        manifest_length,
        partition_spec_id: first.spec_id,
        content: if is_data { ManifestContentType::Data } else { ManifestContentType::Deletes },
        sequence_number,
        min_sequence_number: oldest.unwrap_or(sequence_number),
        added_snapshot_id: snapshot_id.0,
        added_files_count: files(ManifestStatus::Added),
        existing_files_count: files(ManifestStatus::Existing),
        deleted_files_count: files(ManifestStatus::Deleted),
        added_rows_count: rows(ManifestStatus::Added),
        existing_rows_count: rows(ManifestStatus::Existing),
        deleted_rows_count: rows(ManifestStatus::Deleted),
        partitions: partition.iter().enumerate().map(|(index, (_, of))| summary(entries, index, of)).collect(),
        key_metadata: None,
        first_row_id: None,
    })
}

/// `None` for several UUIDs, which Java's library orders as signed numbers and other readers do not.
fn summary(entries: &[Entry], index: usize, primitive: &PrimitiveType) -> Option<FieldSummary> {
    let all = || entries.iter().map(|entry| entry.file.partition.get(index).and_then(Option::as_ref));
    let ordered = || all().flatten().filter(|value| !value.is_nan());
    let bound = |value: Option<&PrimitiveLiteral>| value.map(|value| values::to_bytes(value).into());
    let summary = FieldSummary {
        contains_null: all().any(|value| value.is_none()),
        contains_nan: Some(all().flatten().any(PrimitiveLiteral::is_nan)),
        lower_bound: bound(ordered().reduce(|a, b| if b < a { b } else { a })),
        upper_bound: bound(ordered().reduce(|a, b| if b > a { b } else { a })),
    };
    (*primitive != PrimitiveType::Uuid || summary.lower_bound == summary.upper_bound).then_some(summary)
}

fn encode(entry: &Entry, partition: &[(PartitionField, PrimitiveType)], version: FormatVersion) -> Result<Value> {
    // A new entry inherits its numbers from the manifest list.
    let carried = |number: Option<i64>| optional(number.filter(|_| entry.status != ManifestStatus::Added));
    Ok(record(vec![
        ("status", Value::Int(entry.status as i32)),
        ("snapshot_id", optional(Some(entry.snapshot_id.0))),
        ("sequence_number", carried(Some(entry.sequence_number))),
        ("file_sequence_number", carried(entry.file_sequence_number)),
        ("data_file", encode_file(&entry.file, partition, version)?),
    ]))
}

fn encode_file(
    file: &ContentFile,
    partition: &[(PartitionField, PrimitiveType)],
    version: FormatVersion,
) -> Result<Value> {
    let partition = partition.iter().zip(&file.partition).map(|((field, primitive), value)| {
        let value = value.as_ref().map(|value| partition_value(value, primitive)).transpose()?;
        Ok((avro::valid_name(&field.name), optional(value)))
    });
    let mut fields = vec![
        ("content", Value::Int(file.content as i32)),
        ("file_path", file.path.as_str().into()),
        ("file_format", file.format.as_str().into()),
        ("partition", Value::Record(partition.collect::<Result<_>>()?)),
        ("record_count", Value::Long(file.rows as i64)),
        ("file_size_in_bytes", Value::Long(file.size as i64)),
        ("column_sizes", by_field_id(&file.column_sizes)),
        ("value_counts", by_field_id(&file.value_counts)),
        ("null_value_counts", by_field_id(&file.null_counts)),
        ("nan_value_counts", by_field_id(&file.nan_counts)),
        ("lower_bounds", by_field_id(&file.lower_bounds)),
        ("upper_bounds", by_field_id(&file.upper_bounds)),
        ("key_metadata", optional(file.key_metadata.clone())),
        ("split_offsets", list(file.split_offsets.iter().copied())),
        ("equality_ids", list(file.equality_ids.iter().copied())),
        ("sort_order_id", optional(file.sort_order_id)),
        ("referenced_data_file", optional(file.referenced_data_file.clone())),
    ];
    if version >= FormatVersion::V3 {
        fields.push(("first_row_id", optional(file.first_row_id)));
        fields.push(("content_offset", optional(file.content_offset)));
        fields.push(("content_size_in_bytes", optional(file.content_size)));
    }
    Ok(record(fields))
}

fn partition_value(value: &PrimitiveLiteral, primitive: &PrimitiveType) -> Result<Value> {
    Ok(match (value, primitive) {
        (PrimitiveLiteral::Boolean(v), _) => Value::Boolean(*v),
        (PrimitiveLiteral::Int(v), _) => Value::Int(*v),
        (PrimitiveLiteral::Long(v), _) => Value::Long(*v),
        (PrimitiveLiteral::Float(v), _) => Value::Float(v.0),
        (PrimitiveLiteral::Double(v), _) => Value::Double(v.0),
        (PrimitiveLiteral::String(v), _) => Value::String(v.clone()),
        (PrimitiveLiteral::Binary(v), PrimitiveType::Binary) => Value::Bytes(v.clone()),
        (PrimitiveLiteral::Binary(v), _) => Value::Fixed(v.len(), v.clone()),
        (PrimitiveLiteral::Int128(v), PrimitiveType::Decimal { precision, .. }) => {
            let size = Type::decimal_required_bytes(*precision).map_err(from_iceberg)? as usize;
            if values::to_bytes(value).len() > size {
                return Err(ErrorKind::BadValue.error(format!("a partition value does not fit {primitive}")));
            }
            Value::Fixed(size, v.to_be_bytes()[16 - size..].into())
        }
        _ => return Err(ErrorKind::Internal.error(format!("{value:?} is not a partition value of type {primitive}"))),
    })
}

fn by_field_id(map: &BTreeMap<i32, impl Clone + Into<Value>>) -> Value {
    list(map.iter().map(|(id, value)| record(vec![("key", Value::Int(*id)), ("value", value.clone().into())])))
}
