//! The Avro schemas of a manifest and a manifest list, with the field ids that the Iceberg specification gives.

use iceberg::spec::{FormatVersion, PartitionField, PrimitiveType, Type};
use serac_core::Result;
use serde_json::{Value as Json, json};

use super::avro::valid_name;
use crate::error::from_iceberg;

pub(super) fn entry(partition: &[(PartitionField, PrimitiveType)], version: FormatVersion) -> Result<Json> {
    let partition = partition
        .iter()
        .map(|(field, primitive)| {
            Ok(optional(field.field_id, &valid_name(&field.name), primitive_type(primitive, field.field_id)?))
        })
        .collect::<Result<_>>()?;
    let mut file = vec![
        required(134, "content", json!("int")),
        required(100, "file_path", json!("string")),
        required(101, "file_format", json!("string")),
        required(102, "partition", record("r102", partition)),
        required(103, "record_count", json!("long")),
        required(104, "file_size_in_bytes", json!("long")),
        optional(108, "column_sizes", by_field_id(117, 118, "long")),
        optional(109, "value_counts", by_field_id(119, 120, "long")),
        optional(110, "null_value_counts", by_field_id(121, 122, "long")),
        optional(137, "nan_value_counts", by_field_id(138, 139, "long")),
        optional(125, "lower_bounds", by_field_id(126, 127, "bytes")),
        optional(128, "upper_bounds", by_field_id(129, 130, "bytes")),
        optional(131, "key_metadata", json!("bytes")),
        optional(132, "split_offsets", json!({"type": "array", "items": "long", "element-id": 133})),
        optional(135, "equality_ids", json!({"type": "array", "items": "int", "element-id": 136})),
        optional(140, "sort_order_id", json!("int")),
        optional(143, "referenced_data_file", json!("string")),
    ];
    if version >= FormatVersion::V3 {
        file.push(optional(142, "first_row_id", json!("long")));
        file.push(optional(144, "content_offset", json!("long")));
        file.push(optional(145, "content_size_in_bytes", json!("long")));
    }
    let entry = vec![
        required(0, "status", json!("int")),
        optional(1, "snapshot_id", json!("long")),
        optional(3, "sequence_number", json!("long")),
        optional(4, "file_sequence_number", json!("long")),
        required(2, "data_file", record("r2", file)),
    ];
    Ok(record("manifest_entry", entry))
}

pub(super) fn listed_manifest(version: FormatVersion) -> Json {
    let summary = vec![
        required(509, "contains_null", json!("boolean")),
        optional(518, "contains_nan", json!("boolean")),
        optional(510, "lower_bound", json!("bytes")),
        optional(511, "upper_bound", json!("bytes")),
    ];
    let mut manifest = vec![
        required(500, "manifest_path", json!("string")),
        required(501, "manifest_length", json!("long")),
        required(502, "partition_spec_id", json!("int")),
        required(517, "content", json!("int")),
        required(515, "sequence_number", json!("long")),
        required(516, "min_sequence_number", json!("long")),
        required(503, "added_snapshot_id", json!("long")),
        required(504, "added_files_count", json!("int")),
        required(505, "existing_files_count", json!("int")),
        required(506, "deleted_files_count", json!("int")),
        required(512, "added_rows_count", json!("long")),
        required(513, "existing_rows_count", json!("long")),
        required(514, "deleted_rows_count", json!("long")),
        optional(507, "partitions", json!({"type": "array", "items": record("r508", summary), "element-id": 508})),
        optional(519, "key_metadata", json!("bytes")),
    ];
    if version >= FormatVersion::V3 {
        manifest.push(optional(520, "first_row_id", json!("long")));
    }
    record("manifest_file", manifest)
}

fn record(name: &str, fields: Vec<Json>) -> Json {
    json!({"type": "record", "name": name, "fields": fields})
}

fn required(id: i32, name: &str, field_type: Json) -> Json {
    json!({"name": name, "type": field_type, "field-id": id})
}

fn optional(id: i32, name: &str, field_type: Json) -> Json {
    json!({"name": name, "type": ["null", field_type], "default": null, "field-id": id})
}

fn by_field_id(key_id: i32, value_id: i32, value_type: &str) -> Json {
    let pair = vec![required(key_id, "key", json!("int")), required(value_id, "value", json!(value_type))];
    json!({"type": "array", "logicalType": "map", "items": record(&format!("k{key_id}_v{value_id}"), pair)})
}

fn primitive_type(primitive: &PrimitiveType, id: i32) -> Result<Json> {
    let timestamp = |unit: &str, utc: bool| json!({"type": "long", "logicalType": unit, "adjust-to-utc": utc});
    // Avro allows a name to be defined once.
    let name = format!("fixed_{id}");
    Ok(match primitive {
        PrimitiveType::Boolean => json!("boolean"),
        PrimitiveType::Int => json!("int"),
        PrimitiveType::Long => json!("long"),
        PrimitiveType::Float => json!("float"),
        PrimitiveType::Double => json!("double"),
        PrimitiveType::String => json!("string"),
        PrimitiveType::Binary => json!("bytes"),
        PrimitiveType::Date => json!({"type": "int", "logicalType": "date"}),
        PrimitiveType::Time => json!({"type": "long", "logicalType": "time-micros"}),
        PrimitiveType::Timestamp => timestamp("timestamp-micros", false),
        PrimitiveType::Timestamptz => timestamp("timestamp-micros", true),
        PrimitiveType::TimestampNs => timestamp("timestamp-nanos", false),
        PrimitiveType::TimestamptzNs => timestamp("timestamp-nanos", true),
        PrimitiveType::Uuid => json!({"type": "fixed", "name": name, "size": 16, "logicalType": "uuid"}),
        PrimitiveType::Fixed(size) => json!({"type": "fixed", "name": name, "size": size}),
        PrimitiveType::Decimal { precision, scale } => json!({
            "type": "fixed", "name": name, "size": Type::decimal_required_bytes(*precision).map_err(from_iceberg)?,
            "logicalType": "decimal", "precision": precision, "scale": scale,
        }),
    })
}
