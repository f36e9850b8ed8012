//! From the SDK's arrays to Arrow's.

use arrow_buffer::Buffer;
use arrow_data::ArrayData;
use arrow_schema::DataType;
use arrow_schema::TimeUnit::{Microsecond, Nanosecond};

use crate::{ArrayBuf, Field, Result, Type};

pub(super) fn field(field: &Field) -> arrow_schema::Field {
    arrow_schema::Field::new(field.name(), data_type(field.data_type()), !field.is_required())
}

pub(super) fn data_type(data_type: &Type) -> DataType {
    let utc = || Some("+00:00".into());
    match data_type {
        Type::Boolean => DataType::Boolean,
        Type::Int => DataType::Int32,
        Type::Long => DataType::Int64,
        Type::Float => DataType::Float32,
        Type::Double => DataType::Float64,
        Type::Decimal { precision, scale } => DataType::Decimal128(*precision, scale.cast_signed()),
        Type::Date => DataType::Date32,
        Type::Time => DataType::Time64(Microsecond),
        Type::Timestamp => DataType::Timestamp(Microsecond, None),
        Type::TimestampTz => DataType::Timestamp(Microsecond, utc()),
        Type::TimestampNs => DataType::Timestamp(Nanosecond, None),
        Type::TimestampTzNs => DataType::Timestamp(Nanosecond, utc()),
        Type::String => DataType::Utf8,
        Type::Uuid => DataType::FixedSizeBinary(16),
        Type::Fixed(width) => i32::try_from(*width).map_or(DataType::Null, DataType::FixedSizeBinary),
        Type::Binary => DataType::Binary,
        Type::Struct(fields) => DataType::Struct(fields.iter().map(field).collect()),
        Type::List(element) => DataType::List(field(element).into()),
        Type::Map(pair) => {
            let entries = arrow_schema::Field::new_struct("key_value", pair.each_ref().map(field).to_vec(), false);
            DataType::Map(entries.into(), false)
        }
        Type::Other(_) => DataType::Null,
    }
}

/// The buffers are copied, since Arrow needs them aligned.
pub(super) fn data(array: &ArrayBuf) -> Result<ArrayData> {
    let copy = |bytes: &[u8]| Buffer::from_slice_ref(bytes);
    let buffers = match array.field.data_type() {
        Type::String => vec![copy(&array.offsets), copy(array.text.as_bytes())],
        Type::Binary => vec![copy(&array.offsets), copy(&array.values)],
        Type::List(_) | Type::Map(_) => vec![copy(&array.offsets)],
        Type::Struct(_) => Vec::new(),
        _ => vec![copy(&array.values)],
    };
    let data_type = data_type(array.field.data_type());
    let mut children = array.children.iter().map(data).collect::<Result<Vec<_>>>()?;
    if let DataType::Map(entries, _) = &data_type {
        let (pairs, length) = (entries.data_type().clone(), array.children[0].length);
        children = vec![ArrayData::try_new(pairs, length, None, 0, Vec::new(), children)?];
    }
    let validity = (!array.validity.is_empty()).then(|| copy(&array.validity));
    Ok(ArrayData::try_new(data_type, array.length, validity, 0, buffers, children)?)
}
