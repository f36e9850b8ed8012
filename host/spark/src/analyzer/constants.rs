//! The values of constant arguments, each an array of one.

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Field, Int64Type, TimeUnit, TimestampMicrosecondType};
use chrono::{DateTime, Utc};
use serac_core::types::UTC;

use crate::semantics::cast::cast;
use crate::{Error, Result};

fn converted(value: &ArrayRef, to: DataType) -> Result<ArrayRef> {
    cast(value, &Field::new("", value.data_type().clone(), true), &Field::new("", to, true), false)
}

pub fn text_of(value: &ArrayRef) -> Result<String> {
    Ok(converted(value, DataType::Utf8)?.as_string::<i32>().value(0).to_string())
}

pub fn integer_of(value: &ArrayRef) -> Result<i64> {
    Ok(converted(value, DataType::Int64)?.as_primitive::<Int64Type>().value(0))
}

pub fn time_of(value: &ArrayRef) -> Result<DateTime<Utc>> {
    let time = converted(value, DataType::Timestamp(TimeUnit::Microsecond, Some(UTC.into())))?;
    let micros = time.as_primitive::<TimestampMicrosecondType>().value(0);
    DateTime::from_timestamp_micros(micros).ok_or_else(|| Error::invalid("the time is out of range"))
}
