//! Values out of an array.

use arrow::array::{Array, AsArray, BinaryArray, BooleanArray, FixedSizeBinaryArray, StringArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, DurationMicrosecondType, Float32Type, Float64Type, Int8Type, Int16Type,
    Int32Type, Int64Type, IntervalMonthDayNano, IntervalMonthDayNanoType, IntervalUnit, IntervalYearMonthType,
    Time64MicrosecondType, TimeUnit, TimestampMicrosecondType, TimestampNanosecondType,
};

use super::{Interval, Value};
use crate::{Error, Result};

pub struct Reader<'a> {
    nulls: Option<&'a NullBuffer>,
    data: Data<'a>,
}

enum Data<'a> {
    Null,
    Boolean(&'a BooleanArray),
    Int8(&'a [i8]),
    Int16(&'a [i16]),
    Int32(&'a [i32]),
    Int64(&'a [i64]),
    Float32(&'a [f32]),
    Float64(&'a [f64]),
    Decimal(&'a [i128]),
    Text(&'a StringArray),
    Binary(&'a BinaryArray),
    Fixed(&'a FixedSizeBinaryArray),
    Interval(&'a [IntervalMonthDayNano]),
    List(&'a [i32], Box<Reader<'a>>),
    Map(&'a [i32], Box<[Reader<'a>; 2]>),
    Struct(Vec<Reader<'a>>),
}

impl<'a> Reader<'a> {
    pub fn new(array: &'a dyn Array) -> Result<Self> {
        use TimeUnit::{Microsecond, Nanosecond};
        let data = match array.data_type() {
            DataType::Null => Data::Null,
            DataType::Boolean => Data::Boolean(array.as_boolean()),
            DataType::Int8 => Data::Int8(array.as_primitive::<Int8Type>().values()),
            DataType::Int16 => Data::Int16(array.as_primitive::<Int16Type>().values()),
            DataType::Int32 => Data::Int32(array.as_primitive::<Int32Type>().values()),
            DataType::Int64 => Data::Int64(array.as_primitive::<Int64Type>().values()),
            DataType::Float32 => Data::Float32(array.as_primitive::<Float32Type>().values()),
            DataType::Float64 => Data::Float64(array.as_primitive::<Float64Type>().values()),
            DataType::Decimal128(..) => Data::Decimal(array.as_primitive::<Decimal128Type>().values()),
            DataType::Utf8 => Data::Text(array.as_string()),
            DataType::Binary => Data::Binary(array.as_binary()),
            DataType::FixedSizeBinary(_) => Data::Fixed(array.as_fixed_size_binary()),
            DataType::Date32 => Data::Int32(array.as_primitive::<Date32Type>().values()),
            DataType::Time64(Microsecond) => Data::Int64(array.as_primitive::<Time64MicrosecondType>().values()),
            DataType::Timestamp(Microsecond, _) => {
                Data::Int64(array.as_primitive::<TimestampMicrosecondType>().values())
            }
            DataType::Timestamp(Nanosecond, _) => Data::Int64(array.as_primitive::<TimestampNanosecondType>().values()),
            DataType::Duration(Microsecond) => Data::Int64(array.as_primitive::<DurationMicrosecondType>().values()),
            DataType::Interval(IntervalUnit::YearMonth) => {
                Data::Int32(array.as_primitive::<IntervalYearMonthType>().values())
            }
            DataType::Interval(IntervalUnit::MonthDayNano) => {
                Data::Interval(array.as_primitive::<IntervalMonthDayNanoType>().values())
            }
            DataType::List(_) => {
                let list = array.as_list::<i32>();
                Data::List(list.value_offsets(), Box::new(Self::new(list.values())?))
            }
            DataType::Map(..) => {
                let map = array.as_map();
                Data::Map(map.value_offsets(), Box::new([Self::new(map.keys())?, Self::new(map.values())?]))
            }
            DataType::Struct(_) => Data::Struct(Self::each(array.as_struct().columns())?),
            other => return Err(Error::unsupported(format!("the type {other}"))),
        };
        Ok(Self { nulls: array.nulls(), data })
    }

    pub fn each(arrays: &'a [arrow::array::ArrayRef]) -> Result<Vec<Self>> {
        arrays.iter().map(|array| Self::new(array)).collect()
    }

    #[inline]
    pub fn get(&self, row: usize) -> Value<'a> {
        if self.nulls.is_some_and(|nulls| nulls.is_null(row)) {
            return Value::Null;
        }
        match &self.data {
            Data::Null => Value::Null,
            Data::Boolean(values) => values.value(row).into(),
            Data::Int8(values) => Value::Integer(values[row].into()),
            Data::Int16(values) => Value::Integer(values[row].into()),
            Data::Int32(values) => Value::Integer(values[row].into()),
            Data::Int64(values) => Value::Integer(values[row]),
            Data::Float32(values) => Value::Float(values[row].into()),
            Data::Float64(values) => Value::Float(values[row]),
            Data::Decimal(values) => Value::Decimal(values[row]),
            Data::Text(values) => values.value(row).into(),
            Data::Binary(values) => values.value(row).into(),
            Data::Fixed(values) => values.value(row).into(),
            _ => self.compound(row),
        }
    }

    fn compound(&self, row: usize) -> Value<'a> {
        let range = |offsets: &[i32]| offsets[row] as usize..offsets[row + 1] as usize;
        match &self.data {
            Data::Interval(values) => {
                let IntervalMonthDayNano { months, days, nanoseconds } = values[row];
                Value::Interval(Interval { months, days, micros: nanoseconds / 1000 })
            }
            Data::List(offsets, elements) => range(offsets).map(|index| elements.get(index)).collect(),
            Data::Map(offsets, parts) => {
                Value::Map(range(offsets).map(|index| (parts[0].get(index), parts[1].get(index))).collect())
            }
            Data::Struct(members) => members.iter().map(|member| member.get(row)).collect(),
            _ => Value::Null,
        }
    }
}
