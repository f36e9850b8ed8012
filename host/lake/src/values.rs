//! Single values, between Iceberg's literals and bytes and Arrow's arrays.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BooleanArray, Decimal128Array, FixedSizeBinaryArray, Float32Array,
    Float64Array, Int32Array, Int64Array, ListArray, MapArray, StringArray, StructArray, UInt32Array, make_array,
    new_null_array,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{cast, concat, take};
use arrow::datatypes::{DataType, Decimal128Type, FieldRef, Float32Type, Float64Type, Int32Type, Int64Type};
use iceberg::spec::{Datum, Literal, NestedField, PrimitiveLiteral, PrimitiveType, Type};
use serac_core::types::map_parts;
use serac_core::{ErrorKind, Result};

use crate::error::Redacted;
use crate::types::{arrow_primitive, arrow_type};

/// An array of `values`. One that is not of the type becomes NULL.
pub fn to_array(values: &[Option<PrimitiveLiteral>], primitive: &PrimitiveType) -> Result<ArrayRef> {
    use PrimitiveLiteral as L;
    macro_rules! pick {
        ($($pattern:pat => $value:expr),+) => {
            values.iter().map(|value| match value { $(Some($pattern) => Some($value),)+ _ => None })
        };
    }
    let data_type = arrow_primitive(primitive);
    let stored: ArrayRef = match &data_type {
        DataType::Boolean => Arc::new(BooleanArray::from_iter(pick!(L::Boolean(v) => *v))),
        DataType::Int32 | DataType::Date32 => Arc::new(Int32Array::from_iter(pick!(L::Int(v) => *v))),
        DataType::Float32 => Arc::new(Float32Array::from_iter(pick!(L::Float(v) => v.0))),
        DataType::Float64 => Arc::new(Float64Array::from_iter(pick!(L::Double(v) => v.0, L::Float(v) => v.0.into()))),
        DataType::Decimal128(..) => {
            Arc::new(Decimal128Array::from_iter(pick!(L::Int128(v) => *v)).with_data_type(data_type.clone()))
        }
        DataType::Utf8 => Arc::new(StringArray::from_iter(pick!(L::String(v) => v))),
        DataType::Binary => Arc::new(BinaryArray::from_iter(pick!(L::Binary(v) => v))),
        DataType::FixedSizeBinary(size) => {
            let bytes = pick!(L::Binary(v) => v.clone(), L::UInt128(v) => v.to_be_bytes().to_vec());
            // A truncated bound is shorter than the type.
            let whole = bytes.map(|bytes| bytes.filter(|bytes| bytes.len() == *size as usize));
            Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(whole, *size)?)
        }
        _ => Arc::new(Int64Array::from_iter(pick!(L::Long(v) => *v, L::Int(v) => i64::from(*v)))),
    };
    Ok(cast(&stored, &data_type)?)
}

/// The values of an array whose type is the Arrow type of an Iceberg primitive. A UUID comes as its bytes.
pub fn from_array(array: &dyn Array) -> Result<Vec<Option<PrimitiveLiteral>>> {
    use PrimitiveLiteral as L;
    fn each<T>(values: impl IntoIterator<Item = Option<T>>, wrap: impl Fn(T) -> L) -> Vec<Option<L>> {
        values.into_iter().map(|value| value.map(&wrap)).collect()
    }
    Ok(match array.data_type() {
        DataType::Boolean => each(array.as_boolean(), L::Boolean),
        DataType::Int32 | DataType::Date32 => each(cast(array, &DataType::Int32)?.as_primitive::<Int32Type>(), L::Int),
        DataType::Int64 | DataType::Time64(_) | DataType::Timestamp(..) => {
            each(cast(array, &DataType::Int64)?.as_primitive::<Int64Type>(), L::Long)
        }
        DataType::Float32 => each(array.as_primitive::<Float32Type>(), |v| L::Float(v.into())),
        DataType::Float64 => each(array.as_primitive::<Float64Type>(), |v| L::Double(v.into())),
        DataType::Decimal128(..) => each(array.as_primitive::<Decimal128Type>(), L::Int128),
        DataType::Utf8 => each(array.as_string::<i32>(), |v| L::String(v.into())),
        DataType::Binary => each(array.as_binary::<i32>(), |v| L::Binary(v.into())),
        DataType::FixedSizeBinary(_) => each(array.as_fixed_size_binary(), |v| L::Binary(v.into())),
        other => return Err(ErrorKind::Unsupported.error(format!("{other} is not a primitive Iceberg type"))),
    })
}

/// Which of a field's two defaults is meant.
#[derive(Clone, Copy, Debug)]
pub enum DefaultKind {
    /// For rows that were written before the field was added.
    Initial,
    Write,
}

impl DefaultKind {
    pub fn of(self, field: &NestedField) -> Option<&Literal> {
        match self {
            Self::Initial => field.initial_default.as_ref(),
            Self::Write => field.write_default.as_ref(),
        }
    }
}

/// A column of `rows` copies of a default or a partition value. Members that a struct leaves out take their defaults.
pub fn repeated(value: Option<&Literal>, field: &NestedField, rows: usize, kind: DefaultKind) -> Result<ArrayRef> {
    let data_type = arrow_type(&field.field_type)?;
    let all = |values: Vec<Option<&Literal>>, field: &NestedField| -> Result<ArrayRef> {
        let mut parts = vec![new_null_array(&arrow_type(&field.field_type)?, 0)];
        for value in values {
            parts.push(repeated(value, field, 1, kind)?);
        }
        Ok(concat(&parts.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
    };
    let one: ArrayRef = match (value, &*field.field_type, &data_type) {
        (None, ..) => return Ok(new_null_array(&data_type, rows)),
        (Some(Literal::Primitive(value)), Type::Primitive(primitive), _) => {
            to_array(&[Some(value.clone())], primitive)?
        }
        (Some(Literal::Struct(given)), Type::Struct(members), DataType::Struct(fields)) => {
            let members = members.fields().iter().zip(given.iter());
            let members = members.map(|(member, value)| repeated(value.or(kind.of(member)), member, 1, kind));
            Arc::new(StructArray::try_new_with_length(fields.clone(), members.collect::<Result<_>>()?, None, 1)?)
        }
        (Some(Literal::List(items)), Type::List(list), DataType::List(element)) => {
            let elements = all(items.iter().map(Option::as_ref).collect(), &list.element_field)?;
            Arc::new(ListArray::try_new(element.clone(), OffsetBuffer::from_lengths([items.len()]), elements, None)?)
        }
        (Some(Literal::Map(pairs)), Type::Map(map), DataType::Map(entries, _)) => {
            let pairs: Vec<_> = pairs.clone().into_iter().collect();
            let keys = all(pairs.iter().map(|(key, _)| Some(key)).collect(), &map.key_field)?;
            let values = all(pairs.iter().map(|(_, value)| value.as_ref()).collect(), &map.value_field)?;
            let (key, value) = map_parts(entries)?;
            let both = StructArray::try_new(vec![key.clone(), value.clone()].into(), vec![keys, values], None)?;
            Arc::new(MapArray::try_new(entries.clone(), OffsetBuffer::from_lengths([pairs.len()]), both, None, false)?)
        }
        _ => return Err(ErrorKind::CorruptTable.error(format!("the default of `{}` is not of its type", field.name))),
    };
    Ok(take(&one, &UInt32Array::from_value(0, rows), None)?)
}

/// Reads a bound from a manifest. One that was written for a narrower type of the column may be unreadable.
pub fn from_bytes(bytes: &[u8], primitive: &PrimitiveType) -> Option<PrimitiveLiteral> {
    Datum::try_from_bytes(bytes, primitive.clone()).ok().map(|datum| datum.literal().clone())
}

/// Iceberg's single-value serialization.
pub(crate) fn to_bytes(value: &PrimitiveLiteral) -> Vec<u8> {
    match value {
        PrimitiveLiteral::Boolean(v) => vec![u8::from(*v)],
        PrimitiveLiteral::Int(v) => v.to_le_bytes().into(),
        PrimitiveLiteral::Long(v) => v.to_le_bytes().into(),
        PrimitiveLiteral::Float(v) => v.0.to_le_bytes().into(),
        PrimitiveLiteral::Double(v) => v.0.to_le_bytes().into(),
        PrimitiveLiteral::String(v) => v.as_bytes().into(),
        PrimitiveLiteral::Binary(v) => v.clone(),
        PrimitiveLiteral::UInt128(v) => v.to_be_bytes().into(),
        PrimitiveLiteral::Int128(v) => {
            let sign_bits = if *v < 0 { v.leading_ones() } else { v.leading_zeros() };
            v.to_be_bytes()[(sign_bits as usize - 1) / 8..].into()
        }
        PrimitiveLiteral::AboveMax | PrimitiveLiteral::BelowMin => Vec::new(),
    }
}

/// The values at the end of a path through structs. They are NULL where a struct on the way is.
pub fn member(column: &ArrayRef, path: &[usize]) -> Result<ArrayRef> {
    let mut array = column.clone();
    for index in path {
        let parent = array.as_struct();
        array = with_nulls(parent.column(*index), parent.nulls())?;
    }
    Ok(array)
}

/// Makes optional members NULL wherever their struct is, so that a member can be read without its parents.
pub(crate) fn with_nulls_pushed_down(array: &StructArray, outer: Option<&NullBuffer>) -> Result<StructArray> {
    let nulls = NullBuffer::union(outer, array.nulls());
    if nulls.is_none() {
        return Ok(array.clone());
    }
    let masked = |(index, field): (usize, &FieldRef)| match array.column(index) {
        column if !field.is_nullable() || column.data_type().is_null() => Ok(column.clone()),
        column => match column.as_struct_opt() {
            Some(inner) => Ok(Arc::new(with_nulls_pushed_down(inner, nulls.as_ref())?) as ArrayRef),
            None => with_nulls(column, nulls.as_ref()),
        },
    };
    let members = array.fields().iter().enumerate().map(masked).collect::<Result<_>>()?;
    Ok(StructArray::try_new_with_length(array.fields().clone(), members, nulls, array.len())?)
}

fn with_nulls(array: &ArrayRef, more: Option<&NullBuffer>) -> Result<ArrayRef> {
    Ok(make_array(array.to_data().into_builder().nulls(NullBuffer::union(more, array.nulls())).build()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_take_the_fewest_bytes_that_keep_their_sign() {
        let bytes = |value| to_bytes(&PrimitiveLiteral::Int128(value));
        assert_eq!([bytes(0), bytes(-1), bytes(127), bytes(-128)], [[0], [0xff], [0x7f], [0x80]]);
        assert_eq!([bytes(128), bytes(-129)], [[0, 0x80], [0xff, 0x7f]]);
    }
}
