//! Functions that make timestamps and times, and take them apart.

use super::dates::{self, date_of, truncated};
use super::time_arithmetic::zone_of;
use super::{Call, Definition, intervals};
use crate::expr::Expr;
use crate::number::decimal::{Rounding, rescale};
use crate::time::{DAY, HOUR, MINUTE, SECOND, Zone, in_range, join, split, week_of_year, weekday};
use crate::types::Type;
use crate::types::coercion::Want::*;
use crate::value::Value;
use crate::{Error, Result};

pub(super) const SECONDS: Type = Type::Decimal(8, 6);

pub const FUNCTIONS: &[Definition] = &[
    ("hour", |call| clock(call, Type::Int, |time| time / HOUR)),
    ("minute", |call| clock(call, Type::Int, |time| time / MINUTE % 60)),
    ("second", |call| clock(call, Type::Int, |time| time / SECOND % 60)),
    ("extract date_part datepart", extract),
    ("date_trunc", |call| {
        let zone = call.zone();
        call.takes(&[Text, Timestamp])?.gives(Type::Timestamp, move |row| {
            let instant = row[1].integer();
            let unit = row[0].text().to_ascii_lowercase();
            let day = zone.date_of(instant);
            Ok(match (clock_unit(&unit), unit.as_str()) {
                (Some(size), _) => {
                    Some(zone.shifted(instant, |local| in_range(local.checked_sub(local.rem_euclid(size))))?)
                }
                (_, "day" | "dd") => Some(zone.start_of(day)?),
                _ => truncated(day, &unit).map(|day| zone.start_of(day)).transpose()?,
            }
            .into())
        })
    }),
    ("unix_seconds", |call| since_epoch(call, SECOND)),
    ("unix_millis", |call| since_epoch(call, 1000)),
    ("unix_micros", |call| since_epoch(call, 1)),
    ("timestamp_millis", |call| from_epoch(call.takes(&[Integral])?, 3)),
    ("timestamp_micros", |call| from_epoch(call.takes(&[Integral])?, 0)),
    ("timestamp_seconds", |call| from_epoch(call.expects(1, &[Numeric])?, 6)),
    ("from_utc_timestamp", |call| rezoned(call, Zone::local)),
    ("to_utc_timestamp", |call| rezoned(call, Zone::instant)),
    ("convert_timezone", |mut call| {
        if call.len() == 2 {
            call.arguments.insert(0, Expr::text(call.zone().to_string()));
        }
        let call = call.takes(&[Text, Text, TimestampNtz])?;
        let from = call.compiled(0, Zone::named)?;
        let to = call.compiled(1, Zone::named)?;
        call.gives(Type::TimestampNtz, move |row| {
            let instant = from.with(&row[0], |zone| zone.instant(row[2].integer()))?;
            Ok(to.with(&row[1], |zone| zone.local(instant))?.into())
        })
    }),
    ("make_timestamp make_timestamp_ltz try_make_timestamp try_make_timestamp_ltz", |call| make(call, Type::Timestamp)),
    ("make_timestamp_ntz try_make_timestamp_ntz", |call| make(call, Type::TimestampNtz)),
    ("make_time", |call| {
        with_seconds(call.takes(&[Int, Int, Any])?, 2, 16)?
            .gives(Type::Time, |row| Ok(time_of(row, MINUTE - 1)?.into()))
    }),
    ("time_trunc", |call| {
        call.takes(&[Text, Time])?
            .gives(Type::Time, |row| Ok((row[1].integer() - row[1].integer() % unit_of(&row[0])?).into()))
    }),
    ("time_diff", |call| {
        call.takes(&[Text, Time, Time])?
            .gives(Type::BigInt, |row| Ok(((row[2].integer() - row[1].integer()) / unit_of(&row[0])?).into()))
    }),
];

fn clock_unit(name: &str) -> Option<i64> {
    let units = [("hour", HOUR), ("minute", MINUTE), ("second", SECOND), ("millisecond", 1000), ("microsecond", 1)];
    units.into_iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, size)| size)
}

fn unit_of(name: &Value<'_>) -> Result<i64> {
    clock_unit(name.text()).ok_or_else(|| Error::bad_value(format!("'{}' is no unit of a time", name.text())))
}

fn clock(call: Call<'_>, result: Type, of_time: fn(i64) -> i64) -> Result<Expr> {
    let call = call.takes(&[OneOf(&[AnyTimestamp, Time])])?;
    let zone = zone_of(&call.type_of(0), call.zone());
    call.gives(result, move |row| {
        let instant = row[0].integer();
        Ok(of_time((split(instant).1 + zone.offset_at(instant)).rem_euclid(DAY)).into())
    })
}

fn extract(call: Call<'_>) -> Result<Expr> {
    let call = call.counted(2..=2)?.expecting(0, Text)?;
    let field = call.constant(0)?;
    if field.is_null() {
        return Ok(Expr::null(Type::Double));
    }
    let name = match field.text().to_ascii_lowercase().as_str() {
        "year" | "y" | "years" | "yr" | "yrs" => "year",
        "yearofweek" => "yearofweek",
        "quarter" | "qtr" => "quarter",
        "month" | "mon" | "mons" | "months" => "month",
        "week" | "w" | "weeks" => "weekofyear",
        "day" | "d" | "days" => "day",
        "dayofweek" | "dow" => "dayofweek",
        "dayofweek_iso" | "dow_iso" => "dayofweek_iso",
        "doy" => "dayofyear",
        "hour" | "h" | "hours" | "hr" | "hrs" => "hour",
        "minute" | "m" | "min" | "mins" | "minutes" => "minute",
        "second" | "s" | "sec" | "seconds" | "secs" => "second",
        other => return Err(call.invalid(format!("has no field `{other}`"))),
    };
    let part = call.other(name, vec![call.arguments[1].clone()]);
    match name {
        _ if part.type_of(0).is_span() || part.type_of(0) == Type::Interval => intervals::extract(part),
        "yearofweek" => dates::part(part, |days| week_of_year(days).0),
        "dayofweek_iso" => dates::part(part, |days| weekday(days) + 1),
        "second" => clock(part, SECONDS, |time| time % MINUTE),
        _ => call.environment.call(name, part.arguments),
    }
}

fn since_epoch(call: Call<'_>, unit: i64) -> Result<Expr> {
    let call = call.expects(1, &[Timestamp])?;
    call.gives(Type::BigInt, move |row| Ok(row[0].integer().div_euclid(unit).into()))
}

/// A unit has this many digits of microseconds.
fn from_epoch(call: Call<'_>, digits: i32) -> Result<Expr> {
    let scale = call.type_of(0).scale();
    call.gives(Type::Timestamp, move |row| {
        if let Value::Float(seconds) = row[0] {
            return Ok(seconds.is_finite().then_some((seconds * SECOND as f64) as i64).into());
        }
        let [low, high] = [Rounding::Floor, Rounding::Ceiling].map(|to| rescale(row[0].unscaled(), scale, digits, to));
        if low != high {
            return Err(Error::bad_value("a timestamp has no more than six digits after the second"));
        }
        Ok(in_range(low.and_then(|micros| i64::try_from(micros).ok()))?.into())
    })
}

fn rezoned(call: Call<'_>, change: fn(Zone, i64) -> Result<i64>) -> Result<Expr> {
    let call = call.takes(&[Timestamp, Text])?;
    let zone = call.compiled(1, Zone::named)?;
    call.gives(Type::Timestamp, move |row| Ok(zone.with(&row[1], |zone| change(*zone, row[0].integer()))?.into()))
}

/// Makes an argument a number of microseconds, by way of a decimal.
pub(super) fn with_seconds(call: Call<'_>, index: usize, precision: u8) -> Result<Call<'_>> {
    let own = call.type_of(index);
    if !own.is_numeric() && !matches!(own, Type::String | Type::Null) {
        return Err(call.mismatch());
    }
    Ok(call.casting(index, &Type::Decimal(precision, 6)))
}

/// Of an hour, a minute and seconds.
fn time_of(parts: &[Value<'_>], most_micros: i64) -> Result<i64> {
    let [hour, minute, micros] = [0, 1, 2].map(|index| parts[index].unscaled() as i64);
    let is_time = (0..24).contains(&hour) && (0..60).contains(&minute) && (0..=most_micros).contains(&micros);
    let unfit = || Error::bad_value(format!("there is no time {hour}:{minute}:{}", micros / SECOND));
    is_time.then(|| hour * HOUR + minute * MINUTE + micros).ok_or_else(unfit)
}

fn make(call: Call<'_>, result: Type) -> Result<Expr> {
    let zones = usize::from(result.is_zoned());
    let zone = Expr::text(zone_of(&result, call.zone()).to_string());
    let call = match call.len() {
        ..=3 => {
            let required = if call.name.ends_with("timestamp") { 1 } else { 2 };
            let call = call.expects(required, &[Date, Time, Text][..2 + zones])?;
            call.defaulting(1, Expr::literal(0i64, Type::Time)).defaulting(2, zone)
        }
        _ => with_seconds(call.takes_some(6, &[Int, Int, Int, Int, Int, Any, Text][..6 + zones])?, 5, 16)?
            .defaulting(6, zone),
    };
    let zone = call.compiled(call.len() - 1, Zone::named)?;
    call.gives(result, move |row| {
        // The `try_` forms fail on an unknown zone too.
        let zone = zone.with(&row[row.len() - 1], |zone| Ok(*zone)).map_err(|error| Error::invalid(&error.message))?;
        let local = match row {
            [date, time, _] => join(date.integer(), time.integer())?,
            // A 60th second is the start of the next minute.
            _ => join(date_of(row)?, time_of(&row[3..], MINUTE)?)?,
        };
        Ok(zone.instant(local)?.into())
    })
}
