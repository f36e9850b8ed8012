//! Arithmetic on dates, timestamps and intervals.

use super::arithmetic::{Operator, by_zero, decimal_operation, integers, negate};
use super::{Call, Definition};
use crate::expr::Expr;
use crate::time::{DAY, Date, HOUR, MINUTE, SECOND, Zone, add_months, in_range, join, split};
use crate::types::coercion::Want::*;
use crate::types::coercion::{Widening, common};
use crate::types::{Type, Unit};
use crate::value::{Interval, Value};
use crate::{Error, Result};

pub const FUNCTIONS: &[Definition] = &[
    ("timestampadd", |call| {
        let call = call.takes(&[Text, BigInt, AnyTimestamp])?;
        let step = step_of(&call)?;
        let result = call.type_of(2);
        let zone = zone_of(&result, call.zone());
        call.gives(result, move |row| Ok(add(row[2].integer(), times(step, row[1].integer())?, zone)?.into()))
    }),
    ("timestampdiff timediff", |call| {
        let call = call.takes(&[Text, Timestamp, Timestamp])?;
        let step = step_of(&call)?;
        let zone = call.zone();
        call.gives(Type::BigInt, move |row| {
            Ok(steps_between(zone.local(row[1].integer())?, zone.local(row[2].integer())?, step).into())
        })
    }),
    ("months_between", |call| {
        let call = call.takes_some(2, &[Timestamp, Timestamp, Boolean])?.defaulting(2, Expr::boolean(true));
        let zone = call.zone();
        call.gives(Type::Double, move |row| {
            let months = months_between(row[0].integer(), row[1].integer(), zone)?;
            Ok(if row[2].is_true() { (months * 1e8 + 0.5).floor() / 1e8 } else { months }.into())
        })
    }),
];

/// A timestamp with no zone is computed on as if it were in UTC.
pub(super) fn zone_of(data_type: &Type, session: Zone) -> Zone {
    if data_type.is_zoned() { session } else { Zone::UTC }
}

/// Months and days go by the calendar, and the rest by the clock.
pub(super) fn add(instant: i64, Interval { months, days, micros }: Interval, zone: Zone) -> Result<i64> {
    let mut moved = instant;
    if months != 0 {
        moved = zone.shifted(moved, |local| join(add_months(split(local).0, months.into())?, split(local).1))?;
    }
    if days != 0 {
        moved = zone.shifted(moved, |local| join(days.into(), local))?;
    }
    in_range(moved.checked_add(micros))
}

pub(super) fn as_interval(value: &Value<'_>, data_type: &Type) -> Interval {
    let span = value.integer();
    match data_type {
        Type::YearMonth(..) => Interval { months: span as i32, ..Interval::default() },
        Type::DayTime(..) => Interval { months: 0, days: (span / DAY) as i32, micros: span % DAY },
        _ => value.interval(),
    }
}

pub(super) fn times(step: Interval, count: i64) -> Result<Interval> {
    let part = |own: i32| in_range(i64::from(own).checked_mul(count).and_then(|product| product.try_into().ok()));
    Ok(Interval {
        months: part(step.months)?,
        days: part(step.days)?,
        micros: in_range(step.micros.checked_mul(count))?,
    })
}

fn step_of(call: &Call<'_>) -> Result<Interval> {
    let (months, days, micros) = match call.constant(0)?.text().to_ascii_lowercase().as_str() {
        "year" => (12, 0, 0),
        "quarter" => (3, 0, 0),
        "month" => (1, 0, 0),
        "week" => (0, 7, 0),
        "day" | "dayofyear" => (0, 1, 0),
        "hour" => (0, 0, HOUR),
        "minute" => (0, 0, MINUTE),
        "second" => (0, 0, SECOND),
        "millisecond" => (0, 0, 1000),
        "microsecond" => (0, 0, 1),
        other => return Err(call.invalid(format!("has no unit `{other}`"))),
    };
    Ok(Interval { months, days, micros })
}

/// How many whole steps lie between two local times.
fn steps_between(start: i64, end: i64, step: Interval) -> i64 {
    if step.months == 0 {
        return ((i128::from(end) - i128::from(start)) / i128::from(i64::from(step.days) * DAY + step.micros)) as i64;
    }
    let (start_day, start_time) = split(start);
    let (end_day, end_time) = split(end);
    let last_whole_day = end_day - i64::from(end_day > start_day && end_time < start_time)
        + i64::from(end_day < start_day && end_time > start_time);
    let place = |Date { year, month, day }: Date| (year * 12 + month) * 32 + day;
    (place(Date::of(last_whole_day)) - place(Date::of(start_day))) / 32 / i64::from(step.months)
}

fn months_between(later: i64, earlier: i64, zone: Zone) -> Result<f64> {
    let [a, b] = [later, earlier].map(|instant| Date::of(zone.date_of(instant)));
    let months = ((a.year - b.year) * 12 + a.month - b.month) as f64;
    if a.day == b.day || (a.day == a.days_in_month() && b.day == b.days_in_month()) {
        return Ok(months);
    }
    let seconds = |instant: i64, date: Date| Ok::<_, Error>((instant - zone.start_of(date.days())?) / SECOND);
    let apart = (a.day - b.day) * 86_400 + seconds(later, a)? - seconds(earlier, b)?;
    Ok(months + apart as f64 / (31.0 * 86_400.0))
}

fn is_interval(data_type: &Type) -> bool {
    data_type.is_span() || *data_type == Type::Interval
}

/// For an operator that has an operand that is no number.
pub(super) fn operate(mut call: Call<'_>, operator: Operator) -> Result<Expr> {
    let rank = |own: Type| match own {
        _ if operator == Operator::Multiply => u8::from(!is_interval(&own)),
        Type::Null => 3,
        _ if own.is_numeric() || is_interval(&own) => 2,
        _ => u8::from(own == Type::String),
    };
    if matches!(operator, Operator::Add | Operator::Multiply) && rank(call.type_of(0)) > rank(call.type_of(1)) {
        call.arguments.swap(0, 1);
    }
    let left = call.type_of(0);
    let right = call.type_of(1);
    let shared = common(&left, &right, Widening::Tightest);
    match (operator, shared) {
        (Operator::Multiply | Operator::Divide, _) if is_interval(&left) => scaled(call, operator),
        (Operator::Subtract, _) if left == Type::Null && right == Type::Interval => Err(call.mismatch()),
        (Operator::Quotient, Some(span)) if span.is_span() => {
            call.casting(0, &span).casting(1, &span).gives(Type::BigInt, |row| {
                Ok(integers(Operator::Quotient, row[0].integer(), row[1].integer(), &Type::BigInt)?.into())
            })
        }
        (Operator::Add | Operator::Subtract, Some(shared)) if is_interval(&shared) => {
            of_intervals(call, operator, shared)
        }
        (Operator::Add, _) if right == Type::Null => moved(call.casting(1, &Type::DAY_TO_SECOND), operator),
        (Operator::Add | Operator::Subtract, _) if is_interval(&right) => moved(call, operator),
        (Operator::Add | Operator::Subtract, _) if left == Type::Date && right.is_integral() => {
            let name = if operator == Operator::Add { "date_add" } else { "date_sub" };
            call.environment.call(name, call.arguments)
        }
        (Operator::Subtract, _) => difference(call),
        _ => Err(call.mismatch()),
    }
}

fn of_intervals(call: Call<'_>, operator: Operator, shared: Type) -> Result<Expr> {
    call.casting(0, &shared).casting(1, &shared).gives(shared, move |row| {
        let apply = |a: i64, b: i64| integers(operator, a, b, &Type::BigInt);
        let (Value::Interval(a), Value::Interval(b)) = (&row[0], &row[1]) else {
            return Ok(apply(row[0].integer(), row[1].integer())?.into());
        };
        let part = |a: i32, b: i32| in_range(apply(a.into(), b.into())?.try_into().ok());
        let micros = apply(a.micros, b.micros)?;
        Ok(Value::Interval(Interval { months: part(a.months, b.months)?, days: part(a.days, b.days)?, micros }))
    })
}

/// A point in time, plus or minus an interval.
fn moved(call: Call<'_>, operator: Operator) -> Result<Expr> {
    let step_type = call.type_of(1);
    let is_of_months = matches!(step_type, Type::YearMonth(..));
    let session = call.zone();
    let own = match call.type_of(0) {
        Type::String if !is_of_months => {
            return Ok(moved(call.casting(0, &Type::Timestamp), operator)?.cast(&Type::String, session));
        }
        Type::Date if matches!(step_type, Type::DayTime(_, last) if last != Unit::Day) => Type::Timestamp,
        Type::Time if matches!(step_type, Type::DayTime(..)) => Type::Time,
        own if own.is_date_or_timestamp() => own,
        _ => return Err(call.mismatch()),
    };
    let zone = zone_of(&own, session);
    call.casting(0, &own).gives(own.clone(), move |row| {
        let step = if operator == Operator::Add { row[1].clone() } else { negate(&row[1])? };
        let start = row[0].integer();
        let interval = as_interval(&step, &step_type);
        let end = match own {
            Type::Date if interval.micros != 0 => {
                return Err(Error::bad_value("an interval with hours, minutes or seconds cannot be added to a date"));
            }
            Type::Date => add_months(start, interval.months.into())? + i64::from(interval.days),
            Type::Time => in_range(start.checked_add(step.integer()).filter(|time| (0..DAY).contains(time)))?,
            Type::TimestampNs | Type::TimestampNtzNs => {
                let nanos = i128::from(add(start.div_euclid(1000), interval, zone)?) * 1000
                    + i128::from(start.rem_euclid(1000));
                in_range(nanos.try_into().ok())?
            }
            _ => add(start, interval, zone)?,
        };
        Ok(end.into())
    })
}

fn difference(call: Call<'_>) -> Result<Expr> {
    let shared = match common(&call.type_of(0), &call.type_of(1), Widening::Text) {
        Some(Type::TimestampNs) => Type::Timestamp,
        Some(Type::TimestampNtzNs) => Type::TimestampNtz,
        Some(shared) if shared.is_date_or_timestamp() || shared == Type::Time => shared,
        _ => return Err(call.mismatch()),
    };
    let zone = zone_of(&shared, call.zone());
    let (result, tick) = match shared {
        Type::Date => (Type::DAYS, DAY),
        Type::Time => (Type::DayTime(Unit::Hour, Unit::Second), 1),
        _ => (Type::DAY_TO_SECOND, 1),
    };
    call.casting(0, &shared).casting(1, &shared).gives(result, move |row| {
        let ticks = zone.local(row[0].integer())?.checked_sub(zone.local(row[1].integer())?);
        Ok(in_range(ticks.and_then(|ticks| ticks.checked_mul(tick)))?.into())
    })
}

/// An interval, multiplied or divided by a number.
fn scaled(call: Call<'_>, operator: Operator) -> Result<Expr> {
    let result = match call.type_of(0) {
        Type::YearMonth(..) => Type::YEAR_TO_MONTH,
        Type::DayTime(..) => Type::DAY_TO_SECOND,
        _ => Type::Interval,
    };
    let call = call.converting(1, if result == Type::Interval { Double } else { Numeric })?;
    let exactly = decimal_operation(operator, 0, call.type_of(1).scale(), 0);
    call.gives(result, move |row| {
        let Value::Float(factor) = row[1] else {
            return Ok(in_range(i64::try_from(exactly(row[0].unscaled(), row[1].unscaled())?).ok())?.into());
        };
        if operator == Operator::Divide && factor == 0.0 {
            return Err(by_zero());
        }
        let apply = |part: i64| if operator == Operator::Divide { part as f64 / factor } else { part as f64 * factor };
        let whole =
            |number: f64| in_range((number >= i64::MIN as f64 && number < i64::MAX as f64).then_some(number as i64));
        let Value::Interval(Interval { months, days, micros }) = row[0] else {
            return Ok(whole(apply(row[0].integer()).round())?.into());
        };
        let small = |number: f64| in_range(whole(number)?.try_into().ok());
        let days = apply(days.into());
        let micros = whole((apply(micros) + DAY as f64 * days.fract() + 0.5).floor())?;
        Ok(Value::Interval(Interval { months: small(apply(months.into()))?, days: small(days)?, micros }))
    })
}
