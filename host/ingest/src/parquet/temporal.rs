//! Converts dates, times and timestamps by way of 128-bit nanoseconds, which hold them all.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, StringArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, TimeUnit};
use chrono::{DateTime, NaiveDateTime};
use serac_core::Result;

use super::calendar::Calendar;
use super::convert::Origin;
use super::schema::Leaf;
use crate::scalars::TOO_FINE;

const SECOND: i128 = 1_000_000_000;
const DAY: i128 = 86_400 * SECOND;
/// 1970-01-01, as INT96 counts days.
const EPOCH_DAY_NUMBER: i128 = 2_440_588;

/// Whether some timestamp is finer than a microsecond.
pub(super) fn has_nanoseconds(values: &ArrayRef) -> bool {
    nanoseconds(values).into_iter().flatten().any(|time| time % 1000 != 0)
}

pub(super) fn convert(values: &ArrayRef, from: &Leaf, to: &DataType, origin: &Origin) -> Result<ArrayRef> {
    let is_date = *to == DataType::Date32;
    let is_int96 = values.as_fixed_size_binary_opt().is_some();
    if !is_int96 && from.calendar == Calendar::Proleptic && tick(&from.data_type) == tick(to) {
        // At most the name of the zone differs.
        let ticks = cast(values, &DataType::Int64);
        return ticks.and_then(|ticks| cast(&ticks, to)).map_err(|error| origin.place.error(error));
    }
    let tick = tick(to);
    let ticks: Int64Array = each(values, from, origin, |time| {
        let ticks = time / tick;
        if ticks * tick != time {
            return Err(if is_date { "has a time of day, which a DATE would lose" } else { TOO_FINE });
        }
        let ticks = i64::try_from(ticks).ok().filter(|ticks| !is_date || i32::try_from(*ticks).is_ok());
        ticks.ok_or("is out of range for the column's type")
    })?;
    cast(&ticks, to).map_err(|error| origin.place.error(error))
}

pub(super) fn to_text(values: &ArrayRef, from: &Leaf, origin: &Origin) -> Result<ArrayRef> {
    let texts: StringArray =
        each(values, from, origin, |time| written(time, &from.data_type).ok_or("is too far from today to be text"))?;
    Ok(Arc::new(texts))
}

/// Gives `convert` each value in the proleptic calendar. Its error is the reason to refuse the value.
fn each<T, A: FromIterator<Option<T>>>(
    values: &ArrayRef,
    from: &Leaf,
    origin: &Origin,
    convert: impl Fn(i128) -> std::result::Result<T, &'static str>,
) -> Result<A> {
    let one = |(index, stored): (usize, Option<i128>)| {
        let Some(stored) = stored else { return Ok(None) };
        let refuse = |time: i128, reason: &str| {
            let shown = written(time, &from.data_type).unwrap_or_else(|| format!("{time} nanoseconds"));
            origin.error(index, format!("{shown:?} {reason}"))
        };
        let day = stored.div_euclid(DAY);
        let proleptic_day = from.calendar.proleptic_day(day as i64).map_err(|reason| refuse(stored, reason))?;
        let time = stored + (i128::from(proleptic_day) - day) * DAY;
        convert(time).map(Some).map_err(|reason| refuse(time, reason))
    };
    nanoseconds(values).into_iter().enumerate().map(one).collect()
}

/// Since 1970, or for a time since midnight.
fn nanoseconds(values: &ArrayRef) -> Vec<Option<i128>> {
    if let Some(int96) = values.as_fixed_size_binary_opt() {
        return int96.iter().map(|bytes| bytes.map(from_int96)).collect();
    }
    let tick = tick(values.data_type());
    let data = values.to_data();
    let scaled = |(index, ticks): (usize, i64)| values.is_valid(index).then_some(i128::from(ticks) * tick);
    match values.data_type() {
        DataType::Date32 | DataType::Time32(_) => {
            data.buffer::<i32>(0)[..values.len()].iter().copied().map(i64::from).enumerate().map(scaled).collect()
        }
        _ => data.buffer::<i64>(0)[..values.len()].iter().copied().enumerate().map(scaled).collect(),
    }
}

/// Eight bytes for the nanoseconds of the day, and four for the day.
fn from_int96(bytes: &[u8]) -> i128 {
    let time = bytes.first_chunk().copied().map_or(0, i64::from_le_bytes);
    let day = bytes.last_chunk().copied().map_or(0, i32::from_le_bytes);
    (i128::from(day) - EPOCH_DAY_NUMBER) * DAY + i128::from(time)
}

/// The nanoseconds in the unit that the type counts.
fn tick(data_type: &DataType) -> i128 {
    let unit = match data_type {
        DataType::Time32(unit) | DataType::Time64(unit) | DataType::Timestamp(unit, _) => unit,
        DataType::Date64 => &TimeUnit::Millisecond,
        _ => return DAY,
    };
    match unit {
        TimeUnit::Second => SECOND,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1000,
        TimeUnit::Nanosecond => 1,
    }
}

/// In ISO 8601.
fn written(time: i128, data_type: &DataType) -> Option<String> {
    let seconds = i64::try_from(time.div_euclid(SECOND)).ok()?;
    let moment: NaiveDateTime = DateTime::from_timestamp(seconds, time.rem_euclid(SECOND) as u32)?.naive_utc();
    Some(match data_type {
        DataType::Date32 | DataType::Date64 if time % DAY == 0 => moment.date().to_string(),
        DataType::Time32(_) | DataType::Time64(_) if (0..DAY).contains(&time) => moment.time().to_string(),
        DataType::Timestamp(_, Some(_)) => format!("{moment:?}Z"),
        _ => format!("{moment:?}"),
    })
}
