//! One Arrow type for each Iceberg type, and the way back.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef, TimeUnit};
use iceberg::spec::{ListType, MapType, NestedField, NestedFieldRef, PrimitiveType, StructType, Type};
use serac_core::types::{UTC, as_uuid, is_uuid, map_parts, map_type};
use serac_core::{ErrorKind, Result};

use crate::error::Redacted;

pub fn arrow_schema(fields: &[NestedFieldRef]) -> Result<SchemaRef> {
    Ok(Arc::new(Schema::new(arrow_fields(fields)?)))
}

pub fn arrow_fields(fields: &[NestedFieldRef]) -> Result<Fields> {
    fields.iter().map(|field| arrow_field(field)).collect()
}

pub fn arrow_field(field: &NestedField) -> Result<Field> {
    let data_type = arrow_type(&field.field_type).map_err(|error| error.context(format!("column `{}`", field.name)))?;
    let arrow = Field::new(&field.name, data_type, !field.required);
    Ok(if *field.field_type == Type::Primitive(PrimitiveType::Uuid) { as_uuid(arrow) } else { arrow })
}

pub fn arrow_type(iceberg: &Type) -> Result<DataType> {
    Ok(match iceberg {
        Type::Primitive(primitive) => arrow_primitive(primitive),
        Type::Struct(members) => DataType::Struct(arrow_fields(members.fields())?),
        // Arrow compares these names, and `item` is the one that DataFusion's functions give.
        Type::List(list) => DataType::List(Arc::new(arrow_field(&list.element_field)?.with_name("item"))),
        Type::Map(map) => map_type(arrow_field(&map.key_field)?, arrow_field(&map.value_field)?),
        // It only holds the column's place: reading or writing a value fails.
        Type::Variant(_) => DataType::Binary,
    })
}

pub(crate) fn arrow_primitive(primitive: &PrimitiveType) -> DataType {
    match primitive {
        PrimitiveType::Boolean => DataType::Boolean,
        PrimitiveType::Int => DataType::Int32,
        PrimitiveType::Long => DataType::Int64,
        PrimitiveType::Float => DataType::Float32,
        PrimitiveType::Double => DataType::Float64,
        PrimitiveType::Decimal { precision, scale } => DataType::Decimal128(*precision as u8, *scale as i8),
        PrimitiveType::Date => DataType::Date32,
        PrimitiveType::Time => DataType::Time64(TimeUnit::Microsecond),
        PrimitiveType::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
        PrimitiveType::Timestamptz => DataType::Timestamp(TimeUnit::Microsecond, Some(UTC.into())),
        PrimitiveType::TimestampNs => DataType::Timestamp(TimeUnit::Nanosecond, None),
        PrimitiveType::TimestamptzNs => DataType::Timestamp(TimeUnit::Nanosecond, Some(UTC.into())),
        PrimitiveType::String => DataType::Utf8,
        PrimitiveType::Uuid => DataType::FixedSizeBinary(16),
        PrimitiveType::Fixed(length) => DataType::FixedSizeBinary(*length as i32),
        PrimitiveType::Binary => DataType::Binary,
    }
}

/// Hands out field ids that a table has not used.
#[derive(Debug, Default)]
pub struct FieldIds {
    last: i32,
}

impl FieldIds {
    pub fn after(last: i32) -> Self {
        Self { last }
    }

    pub fn take(&mut self) -> i32 {
        self.last += 1;
        self.last
    }
}

/// An optional Iceberg field that can hold the values of an Arrow field.
pub fn iceberg_field(field: &Field, ids: &mut FieldIds) -> Result<NestedField> {
    let id = ids.take();
    let mut child = |field: &Field, name: &str| iceberg_field(&field.clone().with_name(name), ids);
    let field_type = match field.data_type() {
        DataType::Struct(members) => {
            let members = members.iter().map(|member| child(member, member.name()).map(Arc::new));
            Type::Struct(StructType::new(members.collect::<Result<_>>()?))
        }
        DataType::List(element) | DataType::LargeList(element) | DataType::FixedSizeList(element, _) => {
            Type::List(ListType::new(Arc::new(child(element, "element")?)))
        }
        DataType::Map(entries, _) => {
            let (key, value) = map_parts(entries)?;
            let key = NestedField { required: true, ..child(key, "key")? };
            Type::Map(MapType::new(Arc::new(key), Arc::new(child(value, "value")?)))
        }
        _ if is_uuid(field) => Type::Primitive(PrimitiveType::Uuid),
        other => Type::Primitive(iceberg_primitive(other).ok_or_else(|| {
            let name = field.name();
            ErrorKind::Unsupported.error(format!("`{name}` has type {other}, which no table can hold; add a CAST"))
        })?),
    };
    Ok(NestedField::optional(id, field.name(), field_type))
}

fn iceberg_primitive(data_type: &DataType) -> Option<PrimitiveType> {
    use DataType::*;
    Some(match data_type {
        Boolean => PrimitiveType::Boolean,
        Int8 | Int16 | Int32 | UInt8 | UInt16 => PrimitiveType::Int,
        Int64 | UInt32 | UInt64 => PrimitiveType::Long,
        Float16 | Float32 => PrimitiveType::Float,
        Float64 => PrimitiveType::Double,
        Decimal32(precision, scale) | Decimal64(precision, scale) | Decimal128(precision, scale) => {
            let precision = (i32::from(*precision) - i32::from((*scale).min(0))).min(38);
            PrimitiveType::Decimal { precision: precision as u32, scale: (*scale).max(0) as u32 }
        }
        Date32 | Date64 => PrimitiveType::Date,
        Time32(_) | Time64(_) => PrimitiveType::Time,
        Timestamp(TimeUnit::Nanosecond, None) => PrimitiveType::TimestampNs,
        Timestamp(TimeUnit::Nanosecond, Some(_)) => PrimitiveType::TimestamptzNs,
        Timestamp(_, None) => PrimitiveType::Timestamp,
        Timestamp(_, Some(_)) => PrimitiveType::Timestamptz,
        Utf8 | LargeUtf8 | Utf8View => PrimitiveType::String,
        Binary | LargeBinary | BinaryView => PrimitiveType::Binary,
        FixedSizeBinary(length) => PrimitiveType::Fixed(u64::try_from(*length).ok()?),
        Dictionary(_, values) => return iceberg_primitive(values),
        _ => return None,
    })
}

/// The direct children of a type: a struct's members, a list's element, or a map's key and value.
pub fn children(parent: &Type) -> Vec<&NestedFieldRef> {
    match parent {
        Type::Struct(members) => members.fields().iter().collect(),
        Type::List(list) => vec![&list.element_field],
        Type::Map(map) => vec![&map.key_field, &map.value_field],
        Type::Primitive(_) | Type::Variant(_) => Vec::new(),
    }
}

/// The field itself or a part of it, if it has a type whose values Serac cannot read.
pub(crate) fn opaque_part(field: &NestedFieldRef) -> Option<&NestedFieldRef> {
    match &*field.field_type {
        Type::Variant(_) => Some(field),
        other => children(other).into_iter().find_map(opaque_part),
    }
}

/// `field` with each direct child replaced.
pub fn with_children(
    field: &NestedField,
    mut replace: impl FnMut(&NestedField) -> Result<NestedField>,
) -> Result<NestedField> {
    let mut replace = |child: &NestedFieldRef| replace(child).map(Arc::new);
    let field_type = match &*field.field_type {
        Type::Struct(members) => {
            Type::Struct(StructType::new(members.fields().iter().map(replace).collect::<Result<_>>()?))
        }
        Type::List(list) => Type::List(ListType::new(replace(&list.element_field)?)),
        Type::Map(map) => Type::Map(MapType::new(replace(&map.key_field)?, replace(&map.value_field)?)),
        leaf => leaf.clone(),
    };
    Ok(NestedField { field_type: Box::new(field_type), ..field.clone() })
}

/// The indexes that lead from `fields`, through structs only, to the field with this id.
pub fn struct_path(fields: &[NestedFieldRef], id: i32) -> Option<Vec<usize>> {
    fields.iter().enumerate().find_map(|(index, field)| match &*field.field_type {
        _ if field.id == id => Some(vec![index]),
        Type::Struct(members) => Some([vec![index], struct_path(members.fields(), id)?].concat()),
        _ => None,
    })
}
