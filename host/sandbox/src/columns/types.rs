use arrow::datatypes::{DataType, Field, FieldRef, TimeUnit};

/// The interface's name for a field's type, if it has one.
pub(crate) fn field_type_name(field: &Field) -> Option<String> {
    match field.data_type() {
        DataType::FixedSizeBinary(16) if field.extension_type_name() == Some("arrow.uuid") => Some("uuid".into()),
        other => type_name(other),
    }
}

/// Types of no width have no name: a guest could claim billions of such values without sending a byte.
pub(super) fn type_name(data_type: &DataType) -> Option<String> {
    let name = match data_type {
        DataType::Boolean => "boolean",
        DataType::Int32 => "int",
        DataType::Int64 => "long",
        DataType::Float32 => "float",
        DataType::Float64 => "double",
        DataType::Decimal128(precision @ 1..=38, scale @ 0..=38) => {
            return Some(format!("decimal({precision},{scale})"));
        }
        DataType::Date32 => "date",
        DataType::Time64(TimeUnit::Microsecond) => "time",
        DataType::Timestamp(TimeUnit::Microsecond, None) => "timestamp",
        DataType::Timestamp(TimeUnit::Microsecond, Some(_)) => "timestamptz",
        DataType::Timestamp(TimeUnit::Nanosecond, None) => "timestamp_ns",
        DataType::Timestamp(TimeUnit::Nanosecond, Some(_)) => "timestamptz_ns",
        DataType::Utf8 => "string",
        DataType::Binary => "binary",
        DataType::FixedSizeBinary(width @ 1..) => return Some(format!("fixed[{width}]")),
        DataType::Struct(fields) if !fields.is_empty() => "struct",
        DataType::List(_) => "list",
        DataType::Map(..) if !children(data_type).is_empty() => "map",
        _ => return None,
    };
    Some(name.into())
}

/// The fields that follow this one in a flattened schema. Arrow's struct of map entries is not among them.
pub(crate) fn children(data_type: &DataType) -> &[FieldRef] {
    match data_type {
        DataType::Struct(fields) => fields,
        DataType::List(element) => std::slice::from_ref(element),
        // A sorted map is left out, because nothing would make a guest keep it sorted.
        DataType::Map(entries, false) => match entries.data_type() {
            DataType::Struct(pair) if pair.len() == 2 => pair,
            _ => &[],
        },
        _ => &[],
    }
}

/// The bytes that one value takes, for types whose values all take the same.
pub(super) fn value_width(data_type: &DataType) -> Option<usize> {
    match data_type {
        DataType::FixedSizeBinary(width) => usize::try_from(*width).ok(),
        other => other.primitive_width(),
    }
}
