//! Partition and sort transforms.
//!
//! Dates and integer truncation are computed here: the `iceberg` crate puts some instants before 1970 in the
//! wrong day, and overflows on the lowest integers.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int32Array, Int64Array, new_null_array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Date32Type, Int32Type, Int64Type, TimeUnit};
use arrow::error::ArrowError;
use chrono::Datelike;
use iceberg::spec::{PrimitiveType, Transform, Type};
use serac_core::{ErrorKind, Result};

use crate::error::{Redacted, from_iceberg};

pub fn result_type(transform: Transform, source: &Type) -> Result<PrimitiveType> {
    match transform.result_type(source).map_err(from_iceberg)? {
        Type::Primitive(primitive) => Ok(primitive),
        other => Err(ErrorKind::Unsupported.error(format!("{transform} does not apply to {other}"))),
    }
}

pub fn apply(transform: Transform, values: &ArrayRef) -> Result<ArrayRef> {
    Ok(match (transform, values.data_type()) {
        (Transform::Identity, _) => values.clone(),
        (Transform::Void, data_type) => new_null_array(data_type, values.len()),
        (Transform::Bucket(0) | Transform::Truncate(0), _) | (Transform::Unknown, _) => {
            return Err(ErrorKind::Unsupported.error(format!("the transform {transform} is not supported")));
        }
        (Transform::Hour, _) => Arc::new(periods(values, 3600)?),
        (Transform::Day, _) => Arc::new(days(values)?.reinterpret_cast::<Date32Type>()),
        (Transform::Month, _) => Arc::new(months(values)?),
        (Transform::Year, _) => Arc::new(months(values)?.unary::<_, Int32Type>(|month| month.div_euclid(12))),
        (Transform::Truncate(width), DataType::Int32) => {
            let truncate = |v: i32| v.wrapping_sub(i64::from(v).rem_euclid(width.into()) as i32);
            Arc::new(values.as_primitive::<Int32Type>().unary::<_, Int32Type>(truncate))
        }
        (Transform::Truncate(width), DataType::Int64) => {
            let truncate = |v: i64| v.wrapping_sub(v.rem_euclid(width.into()));
            Arc::new(values.as_primitive::<Int64Type>().unary::<_, Int64Type>(truncate))
        }
        _ => iceberg::transform::create_transform_function(&transform)
            .map_err(from_iceberg)?
            .transform(values.clone())
            .map_err(from_iceberg)?,
    })
}

/// Whole periods since 1970, rounded down.
fn periods(timestamps: &ArrayRef, seconds: i64) -> Result<Int32Array> {
    let per_second = match timestamps.data_type() {
        DataType::Timestamp(TimeUnit::Microsecond, _) => 1_000_000,
        DataType::Timestamp(TimeUnit::Nanosecond, _) => 1_000_000_000,
        other => return Err(ErrorKind::Unsupported.error(format!("a time transform does not apply to {other}"))),
    };
    let ticks: Int64Array = cast(timestamps, &DataType::Int64)?.as_primitive().clone();
    Ok(ticks.try_unary(|tick| i32::try_from(tick.div_euclid(seconds * per_second)).map_err(|_| out_of_range()))?)
}

fn days(values: &ArrayRef) -> Result<Int32Array> {
    match values.as_primitive_opt::<Date32Type>() {
        Some(dates) => Ok(dates.reinterpret_cast()),
        None => periods(values, 86_400),
    }
}

fn months(values: &ArrayRef) -> Result<Int32Array> {
    Ok(days(values)?.try_unary(|day| {
        let date = Date32Type::to_naive_date_opt(day).ok_or_else(out_of_range)?;
        Ok::<_, ArrowError>((date.year() - 1970) * 12 + date.month0() as i32)
    })?)
}

fn out_of_range() -> ArrowError {
    ArrowError::ComputeError("a date is too far from 1970 to partition by".into())
}

#[cfg(test)]
mod tests {
    use arrow::array::TimestampMicrosecondArray;

    use super::*;

    fn transformed(transform: Transform, values: &ArrayRef) -> Vec<i32> {
        cast(&apply(transform, values).unwrap(), &DataType::Int32)
            .unwrap()
            .as_primitive::<Int32Type>()
            .values()
            .to_vec()
    }

    #[test]
    fn instants_before_1970_round_down() {
        let instants: ArrayRef = Arc::new(TimestampMicrosecondArray::from(vec![-86_400_500_000, -1, 0]));
        assert_eq!(transformed(Transform::Hour, &instants), [-25, -1, 0]);
        assert_eq!(transformed(Transform::Day, &instants), [-2, -1, 0]);
        assert_eq!(transformed(Transform::Month, &instants), [-1, -1, 0]);
        assert_eq!(transformed(Transform::Year, &instants), [-1, -1, 0]);
    }

    #[test]
    fn truncation_wraps_as_it_does_in_java() {
        let values: ArrayRef = Arc::new(Int32Array::from(vec![-1, 19, i32::MIN]));
        assert_eq!(transformed(Transform::Truncate(10), &values), [-10, 10, i32::MAX - 1]);
    }
}
