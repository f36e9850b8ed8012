//! Random arrays of every type, with data under their NULLs as Arrow allows.

use std::collections::HashMap;

use arrow::array::{Array, ArrayData, BinaryArray, BooleanArray, ListArray, MapArray, StructArray, make_array};
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::TimeUnit::{Microsecond, Nanosecond};
use rand::Rng;
use rand::rngs::StdRng;

use super::*;

/// Each with the name that a guest is given for it.
pub(super) fn primitive_fields() -> Vec<Field> {
    let uuid = HashMap::from([("ARROW:extension:name".into(), "arrow.uuid".into())]);
    let types = [
        ("boolean", DataType::Boolean),
        ("int", DataType::Int32),
        ("long", DataType::Int64),
        ("float", DataType::Float32),
        ("double", DataType::Float64),
        ("decimal(12,3)", DataType::Decimal128(12, 3)),
        ("date", DataType::Date32),
        ("time", DataType::Time64(Microsecond)),
        ("timestamp", DataType::Timestamp(Microsecond, None)),
        ("timestamptz", DataType::Timestamp(Microsecond, Some("+00:00".into()))),
        ("timestamp_ns", DataType::Timestamp(Nanosecond, None)),
        ("timestamptz_ns", DataType::Timestamp(Nanosecond, Some("Europe/Oslo".into()))),
        ("string", DataType::Utf8),
        ("binary", DataType::Binary),
        ("fixed[16]", DataType::FixedSizeBinary(16)),
        ("fixed[3]", DataType::FixedSizeBinary(3)),
    ];
    let fields = types.into_iter().map(|(name, data_type)| Field::new(name, data_type, true));
    fields.chain([Field::new("uuid", DataType::FixedSizeBinary(16), true).with_metadata(uuid)]).collect()
}

pub(super) fn all_fields() -> Vec<Field> {
    let with_id = |field: Field| field.with_metadata(HashMap::from([("PARQUET:field_id".into(), "7".into())]));
    let inner = Field::new_struct("inner", vec![with_id(Field::new("x", DataType::Int32, false))], false);
    let tags = Field::new_list("tags", Field::new("element", DataType::Utf8, false), true);
    let point = |name| Field::new_struct(name, vec![inner.clone(), tags.clone()], true);
    let nested = [
        point("point"),
        Field::new_list("list", Field::new_struct("element", primitive_fields(), true), true),
        Field::new_map("map", "key_value", Field::new("key", DataType::Utf8, false), point("value"), false, true),
    ];
    primitive_fields().into_iter().chain(nested).collect()
}

pub(super) fn random_array(field: &Field, rows: usize, random: &mut StdRng) -> ArrayRef {
    let nulls = (field.is_nullable() && random.random_bool(0.8))
        .then(|| (0..rows).map(|_| random.random_bool(0.7)).collect::<NullBuffer>());
    let lengths: Vec<usize> = (0..rows).map(|_| random.random_range(0..4)).collect();
    let offsets = OffsetBuffer::from_lengths(lengths.iter().copied());
    let total = lengths.iter().sum();
    let mut bytes = |count: usize| (0..count).map(|_| random.random()).collect::<Vec<u8>>();
    match field.data_type() {
        DataType::Boolean => Arc::new(BooleanArray::new(bytes(rows).iter().map(|byte| byte % 2 == 0).collect(), nulls)),
        DataType::Binary => Arc::new(BinaryArray::new(offsets, Buffer::from_vec(bytes(total)), nulls)),
        DataType::Utf8 => {
            let texts =
                std::iter::zip(lengths, bytes(rows)).map(|(count, byte)| char::from(byte).to_string().repeat(count));
            let (offsets, values, _) = StringArray::from_iter_values(texts).into_parts();
            Arc::new(StringArray::new(offsets, values, nulls))
        }
        DataType::Struct(fields) => {
            let children = fields.iter().map(|child| random_array(child, rows, random)).collect();
            Arc::new(StructArray::new(fields.clone(), children, nulls))
        }
        DataType::List(element) => {
            Arc::new(ListArray::new(element.clone(), offsets, random_array(element, total, random), nulls))
        }
        DataType::Map(entries, sorted) => {
            let (fields, mut columns, _) =
                StructArray::from(random_array(entries, total, random).to_data()).into_parts();
            let keys = lengths.iter().flat_map(|length| (0..*length).map(|key| format!("key {key}")));
            columns[0] = Arc::new(StringArray::from(keys.collect::<Vec<_>>()));
            let pairs = StructArray::new(fields, columns, None);
            Arc::new(MapArray::new(entries.clone(), offsets, pairs, nulls, *sorted))
        }
        other => {
            let values = match other {
                DataType::Decimal128(..) => (0..rows).map(|_| i128::from(random.random::<i32>())).collect(),
                DataType::Time64(_) => (0..rows).map(|_| i64::from(random.random::<u32>())).collect(),
                DataType::FixedSizeBinary(width) => Buffer::from_vec(bytes(rows * *width as usize)),
                _ => Buffer::from_vec(bytes(rows * other.primitive_width().unwrap())),
            };
            let data = ArrayData::builder(other.clone()).len(rows).nulls(nulls).add_buffer(values);
            make_array(data.align_buffers(true).build().unwrap())
        }
    }
}
