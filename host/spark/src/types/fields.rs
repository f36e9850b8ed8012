//! One Arrow field for each type, and the way back.

use std::collections::HashMap;

use arrow::datatypes::{DataType, Field, IntervalUnit, TimeUnit};
use serac_core::types::{UTC, as_uuid, is_uuid, map_parts, map_type};

use super::{Member, Type, Unit};
use crate::{Error, Result};

/// Holds an interval's first and last unit.
const UNITS_KEY: &str = "serac.units";

impl Type {
    pub fn of(field: &Field) -> Result<Self> {
        let units = || {
            let (first, last) = field.metadata().get(UNITS_KEY)?.split_once(' ')?;
            Self::interval(Unit::named(first)?, Unit::named(last)?)
        };
        Ok(match field.data_type() {
            _ if is_uuid(field) => Self::Uuid,
            DataType::Null => Self::Null,
            DataType::Boolean => Self::Boolean,
            DataType::Int8 => Self::TinyInt,
            DataType::Int16 => Self::SmallInt,
            DataType::Int32 => Self::Int,
            DataType::Int64 => Self::BigInt,
            DataType::Float32 => Self::Float,
            DataType::Float64 => Self::Double,
            DataType::Decimal128(precision, scale @ 0..) => Self::Decimal(*precision, *scale as u8),
            DataType::Utf8 => Self::String,
            DataType::Binary => Self::Binary,
            DataType::FixedSizeBinary(length) => Self::Fixed(*length),
            DataType::Date32 => Self::Date,
            DataType::Time64(TimeUnit::Microsecond) => Self::Time,
            DataType::Timestamp(TimeUnit::Microsecond, Some(_)) => Self::Timestamp,
            DataType::Timestamp(TimeUnit::Microsecond, None) => Self::TimestampNtz,
            DataType::Timestamp(TimeUnit::Nanosecond, Some(_)) => Self::TimestampNs,
            DataType::Timestamp(TimeUnit::Nanosecond, None) => Self::TimestampNtzNs,
            DataType::Interval(IntervalUnit::YearMonth) => units().unwrap_or(Self::YEAR_TO_MONTH),
            DataType::Duration(TimeUnit::Microsecond) => units().unwrap_or(Self::DAY_TO_SECOND),
            DataType::Interval(IntervalUnit::MonthDayNano) => Self::Interval,
            DataType::List(element) => Self::array(Self::of(element)?),
            DataType::Map(entries, _) => {
                let (key, value) = map_parts(entries)?;
                Self::map(Self::of(key)?, Self::of(value)?)
            }
            DataType::Struct(members) => {
                let member = |field: &Field| Ok(Member { name: field.name().clone(), data_type: Self::of(field)? });
                Self::Struct(members.iter().map(|field| member(field)).collect::<Result<_>>()?)
            }
            other => return Err(Error::unsupported(format!("the type {other}"))),
        })
    }

    /// It may be NULL, and so may each of its parts.
    pub fn field(&self, name: &str) -> Field {
        let field = Field::new(name, self.arrow(), true);
        match self {
            Self::Uuid => as_uuid(field),
            Self::YearMonth(first, last) | Self::DayTime(first, last) => {
                field.with_metadata(HashMap::from([(UNITS_KEY.into(), format!("{} {}", first.name(), last.name()))]))
            }
            _ => field,
        }
    }

    pub fn arrow(&self) -> DataType {
        match self {
            Self::Null => DataType::Null,
            Self::Boolean => DataType::Boolean,
            Self::TinyInt => DataType::Int8,
            Self::SmallInt => DataType::Int16,
            Self::Int => DataType::Int32,
            Self::BigInt => DataType::Int64,
            Self::Float => DataType::Float32,
            Self::Double => DataType::Float64,
            Self::Decimal(precision, scale) => DataType::Decimal128(*precision, *scale as i8),
            Self::String => DataType::Utf8,
            Self::Binary => DataType::Binary,
            Self::Fixed(length) => DataType::FixedSizeBinary(*length),
            Self::Uuid => DataType::FixedSizeBinary(16),
            Self::Date => DataType::Date32,
            Self::Time => DataType::Time64(TimeUnit::Microsecond),
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, Some(UTC.into())),
            Self::TimestampNtz => DataType::Timestamp(TimeUnit::Microsecond, None),
            Self::TimestampNs => DataType::Timestamp(TimeUnit::Nanosecond, Some(UTC.into())),
            Self::TimestampNtzNs => DataType::Timestamp(TimeUnit::Nanosecond, None),
            Self::YearMonth(..) => DataType::Interval(IntervalUnit::YearMonth),
            Self::DayTime(..) => DataType::Duration(TimeUnit::Microsecond),
            Self::Interval => DataType::Interval(IntervalUnit::MonthDayNano),
            Self::Array(element) => DataType::List(element.field("item").into()),
            Self::Map(key, value) => map_type(key.field("key"), value.field("value")),
            Self::Struct(members) => {
                DataType::Struct(members.iter().map(|member| member.data_type.field(&member.name)).collect())
            }
        }
    }
}

/// The field's type as a user would write it.
pub fn type_name(field: &Field) -> String {
    Type::of(field).map_or_else(|_| field.data_type().to_string().to_lowercase(), |known| known.to_string())
}
