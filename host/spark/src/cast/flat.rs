//! Casts of one value that is neither nested nor NULL, to anything but text.

use uuid::Uuid;

use crate::number::decimal::{self, Rounding, Written};
use crate::number::float;
use crate::time::interval::{Amounts, cast_span};
use crate::time::text::{parse_date, parse_time, parse_timestamp, trimmed};
use crate::time::{SECOND, Zone, join, split};
use crate::types::{Type, Unit};
use crate::value::Value;

/// `None` if the value does not convert.
pub fn convert<'a>(value: &'a Value<'a>, from: &Type, to: &Type, zone: Zone) -> Option<Value<'a>> {
    match (from, to) {
        _ if from == to => Some(value.clone()),
        (Type::String, Type::Uuid) => Some(Uuid::parse_str(value.text().trim()).ok()?.as_bytes().to_vec().into()),
        (_, Type::Binary) => Some(value.bytes().into()),
        (_, Type::Uuid) => (value.bytes().len() == 16).then(|| value.bytes().into()),
        (_, Type::Fixed(length)) => (value.bytes().len() == *length as usize).then(|| value.bytes().into()),
        (Type::String, _) => from_text(value.text(), to, zone),
        (Type::Boolean, _) => number(&Value::Integer(value.is_true().into()), &Type::Int, to),
        (_, Type::Boolean) => Some((value.unscaled() != 0 || value.float() != 0.0).into()),
        _ if from.is_date_or_timestamp() && to.is_date_or_timestamp() => moment(value.integer(), from, to, zone),
        (_, Type::Timestamp | Type::TimestampNs) => from_seconds(value, from, to),
        (Type::Timestamp | Type::TimestampNs | Type::Time, _) => {
            to_seconds(micros_of(value.integer(), from).0, from, to)
        }
        (_, Type::YearMonth(_, last) | Type::DayTime(_, last)) => to_span(value, from, to, *last),
        (Type::DayTime(_, Unit::Second), Type::Decimal(..)) => number(value, &Type::Decimal(38, 6), to),
        (Type::YearMonth(_, last) | Type::DayTime(_, last), _) => {
            number(&(value.integer() / last.size()).into(), &Type::BigInt, to)
        }
        _ => number(value, from, to),
    }
}

fn whole(number: i128, to: &Type) -> Option<Value<'static>> {
    let number = i64::try_from(number).ok()?;
    (to.wrapped(number) == number).then_some(number.into())
}

fn exact(digits: i128, to: &Type) -> Option<Value<'static>> {
    decimal::fits(digits, to.digits().0).then_some(Value::Decimal(digits))
}

fn number(value: &Value<'_>, from: &Type, to: &Type) -> Option<Value<'static>> {
    match (value, to) {
        (Value::Float(number), Type::Double) => Some((*number).into()),
        (Value::Float(number), Type::Float) => Some(f64::from(*number as f32).into()),
        (Value::Float(number), Type::Decimal(..)) if !number.is_finite() => Some(Value::Null),
        (Value::Float(number), Type::Decimal(..)) => {
            exact(decimal::from_double(*number, to.scale(), Rounding::HalfUp)?, to)
        }
        // The greatest long is no double, so Java takes the double above it for that long.
        (Value::Float(number), _) => {
            (number.abs() <= i64::MAX as f64).then_some(i128::from(*number as i64)).and_then(|number| whole(number, to))
        }
        (_, Type::Double) => Some(decimal::to_double(value.unscaled(), from.scale()).into()),
        (_, Type::Float) => {
            let nearest: f32 = format!("{}e-{}", value.unscaled(), from.scale()).parse().ok()?;
            Some(f64::from(nearest).into())
        }
        (_, Type::Decimal(..)) => {
            exact(decimal::rescale(value.unscaled(), from.scale(), to.scale(), Rounding::HalfUp)?, to)
        }
        _ => whole(decimal::rescale(value.unscaled(), from.scale(), 0, Rounding::Down)?, to),
    }
}

fn from_text(text: &str, to: &Type, zone: Zone) -> Option<Value<'static>> {
    Some(match to {
        Type::Boolean => match trimmed(text).to_ascii_lowercase().as_str() {
            "t" | "true" | "y" | "yes" | "1" => true.into(),
            "f" | "false" | "n" | "no" | "0" => false.into(),
            _ => return None,
        },
        Type::Float => f64::from(float::parse::<f32>(text)?).into(),
        Type::Double => float::parse::<f64>(text)?.into(),
        Type::Decimal(..) => exact(Written::parse(trimmed(text))?.at_scale(to.scale(), Rounding::HalfUp)?, to)?,
        Type::Date => parse_date(text)?.into(),
        Type::Time => parse_time(text)?.into(),
        Type::YearMonth(first, last) | Type::DayTime(first, last) => cast_span(text, *first, *last)?.into(),
        Type::Interval => Value::Interval(Amounts::parse(text)?.interval),
        _ if to.is_timestamp() => {
            let (micros, nanos) = parse_timestamp(text, to.is_zoned().then_some(zone))?;
            ticks(micros, nanos, to)?
        }
        _ => whole(trimmed(text).parse::<i64>().ok()?.into(), to)?,
    })
}

/// A timestamp's microseconds, and its nanoseconds beyond them.
pub(super) fn micros_of(ticks: i64, data_type: &Type) -> (i64, i64) {
    if data_type.has_nanoseconds() { (ticks.div_euclid(1000), ticks.rem_euclid(1000)) } else { (ticks, 0) }
}

fn ticks(micros: i64, nanos: i64, to: &Type) -> Option<Value<'static>> {
    whole(if to.has_nanoseconds() { i128::from(micros) * 1000 + i128::from(nanos) } else { micros.into() }, to)
}

fn moment(value: i64, from: &Type, to: &Type, zone: Zone) -> Option<Value<'static>> {
    let (micros, nanos) = if *from == Type::Date { (join(value, 0).ok()?, 0) } else { micros_of(value, from) };
    let converted = match (from.is_zoned(), to.is_zoned()) {
        (true, false) => zone.local(micros).ok()?,
        (false, true) => zone.instant(micros).ok()?,
        _ => micros,
    };
    if *to == Type::Date { Some(split(converted).0.into()) } else { ticks(converted, nanos, to) }
}

/// Between timestamps and numbers, Spark counts seconds.
fn from_seconds(value: &Value<'_>, from: &Type, to: &Type) -> Option<Value<'static>> {
    let micros = match value {
        Value::Float(seconds) => number(&(seconds * SECOND as f64).into(), &Type::Double, &Type::BigInt)?.integer(),
        Value::Integer(seconds) => seconds.saturating_mul(SECOND),
        _ => decimal::rescale(value.unscaled(), from.scale(), 6, Rounding::Down)?.try_into().ok()?,
    };
    ticks(micros, 0, to)
}

fn to_seconds(micros: i64, from: &Type, to: &Type) -> Option<Value<'static>> {
    match to {
        _ if to.is_integral() => whole(micros.div_euclid(SECOND).into(), to),
        _ if *from == Type::Time => number(&micros.into(), &Type::Decimal(38, 6), to),
        _ => number(&(micros as f64 / SECOND as f64).into(), &Type::Double, to),
    }
}

fn to_span(value: &Value<'_>, from: &Type, to: &Type, last: Unit) -> Option<Value<'static>> {
    if from.is_span() {
        let span = value.integer();
        return Some((if last == Unit::Second { span } else { span - span % last.size() }).into());
    }
    let scaled = arrow::datatypes::i256::from_i128(value.unscaled()).checked_mul(last.size().into())?;
    whole(decimal::divide(scaled, decimal::ten_to(from.scale()), Rounding::HalfUp).to_i128()?, to)
}
