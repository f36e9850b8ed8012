//! An array out of values. A number that its type cannot hold is an error here.

use std::borrow::Borrow;
use std::sync::Arc;

use arrow::array::{ArrayData, ArrayRef, BooleanBufferBuilder, NullArray, NullBufferBuilder, make_array};
use arrow::buffer::{Buffer, MutableBuffer};
use arrow::datatypes::{DataType, IntervalMonthDayNano};

use super::Value;
use crate::types::Type;
use crate::{Error, Result};

const MAX_VALUE_BYTES: i128 = 1 << 30;
const MAX_VALUE_ELEMENTS: i128 = 1 << 25;
const MAX_BATCH_ELEMENTS: usize = 1 << 28;

/// For a function to call before it makes a long text.
pub fn check_bytes(bytes: i128) -> Result<()> {
    if bytes > MAX_VALUE_BYTES {
        return Err(Error::limit("value_bytes", format!("a value would have {bytes} bytes, and the limit is 1 GiB")));
    }
    Ok(())
}

/// For a function to call before it makes a long array.
pub fn check_elements(count: i128) -> Result<()> {
    if count > MAX_VALUE_ELEMENTS {
        let message = format!("an array would have {count} elements, and the limit is {MAX_VALUE_ELEMENTS}");
        return Err(Error::limit("array_elements", message));
    }
    Ok(())
}

pub struct Builder {
    data_type: Type,
    nulls: NullBufferBuilder,
    /// Values of a fixed size, or offsets.
    values: MutableBuffer,
    truths: BooleanBufferBuilder,
    bytes: Vec<u8>,
    parts: Vec<Builder>,
    /// The least that a decimal cannot hold.
    decimal_limit: u128,
}

impl Builder {
    pub fn new(data_type: &Type, rows: usize) -> Self {
        let mut values = MutableBuffer::new(rows * 8);
        if matches!(data_type, Type::String | Type::Binary | Type::Array(_) | Type::Map(..)) {
            values.push(0i32);
        }
        Self {
            data_type: data_type.clone(),
            nulls: NullBufferBuilder::new(rows),
            values,
            truths: BooleanBufferBuilder::new(0),
            bytes: Vec::new(),
            parts: data_type.parts().into_iter().map(|part| Self::new(part, rows)).collect(),
            decimal_limit: 10u128.pow(data_type.digits().0 as u32),
        }
    }

    pub fn collect<'a>(data_type: &Type, values: impl IntoIterator<Item = impl Borrow<Value<'a>>>) -> Result<ArrayRef> {
        let mut values = values.into_iter();
        let mut builder = Self::new(data_type, values.size_hint().0);
        values.try_for_each(|value| builder.push(value.borrow()))?;
        builder.finish()
    }

    /// If a value that is not nested fails, nothing has been added.
    #[inline]
    pub fn push(&mut self, value: &Value<'_>) -> Result<()> {
        match &self.data_type {
            Type::Null => {}
            Type::Boolean => self.truths.append(value.is_true()),
            Type::TinyInt => self.values.push(self.narrow::<i8>(value)?),
            Type::SmallInt => self.values.push(self.narrow::<i16>(value)?),
            Type::Int | Type::Date | Type::YearMonth(..) => self.values.push(self.narrow::<i32>(value)?),
            Type::Float => self.values.push(value.float() as f32),
            Type::Double => self.values.push(value.float()),
            Type::Decimal(..) if value.unscaled().unsigned_abs() >= self.decimal_limit => return Err(self.overflow()),
            Type::Decimal(..) => self.values.push(value.unscaled()),
            Type::String | Type::Binary => {
                self.bytes.extend_from_slice(value.bytes());
                self.push_offset(self.bytes.len(), i32::MAX as usize)?;
            }
            Type::Fixed(_) | Type::Uuid | Type::Interval | Type::Array(_) | Type::Map(..) | Type::Struct(_) => {
                self.push_compound(value)?
            }
            _ => self.values.push(value.integer()),
        }
        self.nulls.append(!value.is_null());
        Ok(())
    }

    fn push_compound(&mut self, value: &Value<'_>) -> Result<()> {
        match &self.data_type {
            Type::Array(_) => value.list().iter().try_for_each(|element| self.parts[0].push(element))?,
            Type::Map(..) => {
                for (key, value) in value.entries() {
                    self.parts[0].push(key)?;
                    self.parts[1].push(value)?;
                }
            }
            Type::Struct(_) => {
                let members = value.list().iter().chain(std::iter::repeat(&Value::Null));
                return self.parts.iter_mut().zip(members).try_for_each(|(part, member)| part.push(member));
            }
            Type::Interval => {
                let interval = value.interval();
                let too_long = || Error::unsupported("an interval with more than 292 years in hours and seconds");
                let nanoseconds = interval.micros.checked_mul(1000).ok_or_else(too_long)?;
                self.values.push(IntervalMonthDayNano::new(interval.months, interval.days, nanoseconds));
                return Ok(());
            }
            other => {
                let length = if let Type::Fixed(length) = other { *length as usize } else { 16 };
                match value.present().map(Value::bytes) {
                    Some(bytes) if bytes.len() != length => {
                        return Err(Error::bad_value(format!("{} bytes do not fit {other}", bytes.len())));
                    }
                    Some(bytes) => self.values.extend_from_slice(bytes),
                    None => self.values.extend_zeros(length),
                }
                return Ok(());
            }
        }
        self.push_offset(self.parts[0].nulls.len(), MAX_BATCH_ELEMENTS)
    }

    fn push_offset(&mut self, offset: usize, most: usize) -> Result<()> {
        if offset > most {
            return Err(Error::limit(
                "batch_bytes",
                "the values that are computed for one batch of rows are too large",
            ));
        }
        self.values.push(offset as i32);
        Ok(())
    }

    fn narrow<T: TryFrom<i64>>(&self, value: &Value<'_>) -> Result<T> {
        T::try_from(value.integer()).map_err(|_| self.overflow())
    }

    fn overflow(&self) -> Error {
        Error::bad_value(format!("overflow: a result does not fit {}", self.data_type))
    }

    pub fn finish(mut self) -> Result<ArrayRef> {
        let rows = self.nulls.len();
        let arrow_type = self.data_type.arrow();
        let parts = self.parts.into_iter().map(|part| Ok(part.finish()?.to_data()));
        let mut parts = parts.collect::<Result<Vec<_>>>()?;
        let buffers = match &arrow_type {
            DataType::Null => return Ok(Arc::new(NullArray::new(rows))),
            DataType::Boolean => vec![self.truths.finish().into_inner()],
            DataType::Utf8 | DataType::Binary => vec![self.values.into(), Buffer::from_vec(self.bytes)],
            DataType::Struct(_) => Vec::new(),
            _ => vec![self.values.into()],
        };
        if let DataType::Map(entries, _) = &arrow_type {
            let pairs = ArrayData::builder(entries.data_type().clone()).len(parts[0].len());
            parts = vec![pairs.child_data(parts).build()?];
        }
        let data = ArrayData::builder(arrow_type).len(rows).nulls(self.nulls.finish()).buffers(buffers);
        Ok(make_array(data.child_data(parts).build()?))
    }
}
