//! Spark's type names, in both directions.

use arrow::datatypes::{DataType, Field, TimeUnit};
use serac_core::types::{UTC, as_uuid, is_uuid, map_parts, map_type};
use sqlparser::ast::{ArrayElemTypeDef, DataType as SqlType};

use crate::{Error, Result};

/// A nullable field of the type.
pub fn field(name: &str, sql: &SqlType) -> Result<Field> {
    let data_type = match sql {
        SqlType::Array(ArrayElemTypeDef::AngleBracket(element)) => DataType::List(field("item", element)?.into()),
        SqlType::Map(key, value) => map_type(field("key", key)?, field("value", value)?),
        SqlType::Struct(members, _) if !members.is_empty() => {
            let members = members.iter().map(|member| match &member.field_name {
                Some(name) => field(&name.value, &member.field_type),
                None => Err(Error::invalid(format!("each member of {sql} needs a name"))),
            });
            DataType::Struct(members.collect::<Result<_>>()?)
        }
        SqlType::Uuid => return Ok(as_uuid(Field::new(name, DataType::FixedSizeBinary(16), true))),
        other => primitive(&other.to_string().to_uppercase())
            .ok_or_else(|| Error::unsupported(format!("the type {other}")))?,
    };
    Ok(Field::new(name, data_type, true))
}

fn primitive(text: &str) -> Option<DataType> {
    let (name, arguments) = text.strip_suffix(')').and_then(|text| text.split_once('(')).unwrap_or((text, ""));
    let arguments = arguments.split_terminator(',').map(|number| number.trim().parse::<u16>().ok());
    let decimal = |precision: u16, scale: u16| {
        ((1..=38).contains(&precision) && scale <= precision)
            .then_some(DataType::Decimal128(precision as u8, scale as i8))
    };
    Some(match (name, &arguments.collect::<Option<Vec<_>>>()?[..]) {
        ("BOOLEAN" | "BOOL", []) => DataType::Boolean,
        ("TINYINT" | "BYTE", []) => DataType::Int8,
        ("SMALLINT" | "SHORT", []) => DataType::Int16,
        ("INT" | "INTEGER", []) => DataType::Int32,
        ("BIGINT" | "LONG", []) => DataType::Int64,
        ("FLOAT" | "REAL", []) => DataType::Float32,
        ("DOUBLE" | "DOUBLE PRECISION", []) => DataType::Float64,
        ("DECIMAL" | "DEC" | "NUMERIC", []) => decimal(10, 0)?,
        ("DECIMAL" | "DEC" | "NUMERIC", &[precision]) => decimal(precision, 0)?,
        ("DECIMAL" | "DEC" | "NUMERIC", &[precision, scale]) => decimal(precision, scale)?,
        ("STRING", []) | ("VARCHAR" | "CHAR", [] | [_]) => DataType::Utf8,
        ("BINARY", []) => DataType::Binary,
        ("FIXED", &[length]) if length > 0 => DataType::FixedSizeBinary(length.into()),
        ("DATE", []) => DataType::Date32,
        ("TIME", []) => DataType::Time64(TimeUnit::Microsecond),
        ("TIMESTAMP" | "TIMESTAMP_LTZ", []) => DataType::Timestamp(TimeUnit::Microsecond, Some(UTC.into())),
        ("TIMESTAMP_NTZ", []) => DataType::Timestamp(TimeUnit::Microsecond, None),
        ("TIMESTAMP_NS", []) => DataType::Timestamp(TimeUnit::Nanosecond, Some(UTC.into())),
        ("TIMESTAMP_NTZ_NS", []) => DataType::Timestamp(TimeUnit::Nanosecond, None),
        _ => return None,
    })
}

/// The field's type as a user would write it.
pub fn type_name(field: &Field) -> String {
    use DataType::*;
    match field.data_type() {
        _ if is_uuid(field) => "uuid".into(),
        Null => "void".into(),
        Int8 => "tinyint".into(),
        Int16 => "smallint".into(),
        Int32 => "int".into(),
        Int64 | UInt64 => "bigint".into(),
        Float32 => "float".into(),
        Float64 => "double".into(),
        Decimal128(precision, scale) => format!("decimal({precision},{scale})"),
        Utf8 | LargeUtf8 | Utf8View => "string".into(),
        FixedSizeBinary(length) => format!("fixed({length})"),
        Date32 => "date".into(),
        Time64(_) => "time".into(),
        Timestamp(unit, zone) => {
            let ntz = if zone.is_none() { "_ntz" } else { "" };
            let ns = if *unit == TimeUnit::Nanosecond { "_ns" } else { "" };
            format!("timestamp{ntz}{ns}")
        }
        List(element) | LargeList(element) => format!("array<{}>", type_name(element)),
        Struct(members) => {
            let members: Vec<_> = members.iter().map(|m| format!("{}:{}", quoted(m.name()), type_name(m))).collect();
            format!("struct<{}>", members.join(","))
        }
        Map(entries, _) => match map_parts(entries) {
            Ok((key, value)) => format!("map<{},{}>", type_name(key), type_name(value)),
            Err(_) => "map".into(),
        },
        other => other.to_string().to_lowercase(),
    }
}

/// A name as it must be written in a statement.
pub fn quoted(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_plain { name.to_string() } else { format!("`{}`", name.replace('`', "``")) }
}
