//! The Parquet schema that the Iceberg specification prescribes. Arrow's own mapping differs for UUIDs and
//! small decimals.

use std::sync::Arc;

use iceberg::spec::{NestedField, NestedFieldRef, PrimitiveType, Type};
use parquet::basic::{LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::schema::types::{SchemaDescriptor, Type as Node, TypePtr};
use serac_core::{ErrorKind, Result};

use crate::error::{Redacted, from_iceberg, from_parquet};

pub(super) fn descriptor(fields: &[NestedFieldRef]) -> Result<SchemaDescriptor> {
    Ok(SchemaDescriptor::new(Arc::new(
        Node::group_type_builder("table").with_fields(members(fields)?).build().map_err(from_parquet)?,
    )))
}

fn members(fields: &[NestedFieldRef]) -> Result<Vec<TypePtr>> {
    fields.iter().map(|field| node(field, &field.name)).collect()
}

fn node(field: &NestedField, name: &str) -> Result<TypePtr> {
    let repetition = if field.required { Repetition::REQUIRED } else { Repetition::OPTIONAL };
    let group = |logical, children| {
        let builder = Node::group_type_builder(name).with_logical_type(logical).with_fields(children);
        builder.with_repetition(repetition).with_id(Some(field.id)).build()
    };
    let repeated = |name, children| {
        Node::group_type_builder(name).with_repetition(Repetition::REPEATED).with_fields(children).build().map(Arc::new)
    };
    Ok(Arc::new(match &*field.field_type {
        Type::Struct(inner) if !inner.fields().is_empty() => {
            group(None, members(inner.fields())?).map_err(from_parquet)?
        }
        Type::List(list) => group(
            Some(LogicalType::List),
            vec![repeated("list", vec![node(&list.element_field, "element")?]).map_err(from_parquet)?],
        )
        .map_err(from_parquet)?,
        Type::Map(map) => {
            let pair = vec![node(&map.key_field, "key")?, node(&map.value_field, "value")?];
            group(Some(LogicalType::Map), vec![repeated("key_value", pair).map_err(from_parquet)?])
                .map_err(from_parquet)?
        }
        Type::Primitive(primitive) => {
            let (physical, logical, length) = storage_of(primitive)?;
            let mut builder = Node::primitive_type_builder(name, physical).with_logical_type(logical);
            if let PrimitiveType::Decimal { precision, scale } = primitive {
                builder = builder.with_precision(*precision as i32).with_scale(*scale as i32);
            }
            builder
                .with_length(length.unwrap_or(-1))
                .with_repetition(repetition)
                .with_id(Some(field.id))
                .build()
                .map_err(from_parquet)?
        }
        other => return Err(ErrorKind::Unsupported.error(format!("cannot write `{name}`, of type {other}"))),
    }))
}

fn storage_of(primitive: &PrimitiveType) -> Result<(Physical, Option<LogicalType>, Option<i32>)> {
    let timestamp = |unit, is_adjusted_to_u_t_c| {
        (Physical::INT64, Some(LogicalType::Timestamp { is_adjusted_to_u_t_c, unit }), None)
    };
    Ok(match primitive {
        PrimitiveType::Boolean => (Physical::BOOLEAN, None, None),
        PrimitiveType::Int => (Physical::INT32, None, None),
        PrimitiveType::Long => (Physical::INT64, None, None),
        PrimitiveType::Float => (Physical::FLOAT, None, None),
        PrimitiveType::Double => (Physical::DOUBLE, None, None),
        PrimitiveType::Date => (Physical::INT32, Some(LogicalType::Date), None),
        PrimitiveType::Time => {
            (Physical::INT64, Some(LogicalType::Time { is_adjusted_to_u_t_c: false, unit: TimeUnit::MICROS }), None)
        }
        PrimitiveType::Timestamp => timestamp(TimeUnit::MICROS, false),
        PrimitiveType::Timestamptz => timestamp(TimeUnit::MICROS, true),
        PrimitiveType::TimestampNs => timestamp(TimeUnit::NANOS, false),
        PrimitiveType::TimestamptzNs => timestamp(TimeUnit::NANOS, true),
        PrimitiveType::String => (Physical::BYTE_ARRAY, Some(LogicalType::String), None),
        PrimitiveType::Binary => (Physical::BYTE_ARRAY, None, None),
        PrimitiveType::Uuid => (Physical::FIXED_LEN_BYTE_ARRAY, Some(LogicalType::Uuid), Some(16)),
        PrimitiveType::Fixed(length) => (Physical::FIXED_LEN_BYTE_ARRAY, None, Some(*length as i32)),
        PrimitiveType::Decimal { precision, scale } => {
            let logical = Some(LogicalType::Decimal { scale: *scale as i32, precision: *precision as i32 });
            match precision {
                ..=9 => (Physical::INT32, logical, None),
                10..=18 => (Physical::INT64, logical, None),
                _ => (
                    Physical::FIXED_LEN_BYTE_ARRAY,
                    logical,
                    Some(Type::decimal_required_bytes(*precision).map_err(from_iceberg)? as i32),
                ),
            }
        }
    })
}
