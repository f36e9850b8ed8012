//! Functions that write and read dates and times by a pattern.

use super::{Call, Definition};
use crate::Result;
use crate::cast::Cast;
use crate::expr::Expr;
use crate::time::{DAY, Pattern, Purpose, SECOND, Zone};
use crate::types::Type;
use crate::types::coercion::Want::*;

const DEFAULT_PATTERN: &str = "yyyy-MM-dd HH:mm:ss";

pub const FUNCTIONS: &[Definition] = &[
    ("date_format", |call| format(call.takes(&[Timestamp, Text])?, 1)),
    ("from_unixtime", |call| {
        format(call.takes_some(1, &[BigInt, Text])?.defaulting(1, Expr::text(DEFAULT_PATTERN)), SECOND)
    }),
    ("to_timestamp to_timestamp_ltz try_to_timestamp", |call| parse(call, Type::Timestamp)),
    ("to_timestamp_ntz", |call| parse(call, Type::TimestampNtz)),
    ("to_date try_to_date", |call| parse(call, Type::Date)),
    ("to_time try_to_time", |call| parse(call, Type::Time)),
    ("to_unix_timestamp", unix_timestamp),
    ("unix_timestamp", |call| {
        if call.len() > 0 {
            return unix_timestamp(call);
        }
        let now = Expr::literal(call.environment.clock.read(), Type::Timestamp);
        unix_timestamp(call.defaulting(0, now))
    }),
];

/// The first argument counts units of this many microseconds.
pub(super) fn format(call: Call<'_>, unit: i64) -> Result<Expr> {
    let zone = call.zone();
    let pattern = call.compiled(1, |text| Pattern::new(text, Purpose::Format))?;
    call.gives(Type::String, move |row| {
        // Spark lets this wrap round, also in ANSI mode.
        let instant = row[0].integer().wrapping_mul(unit);
        Ok(pattern.with(&row[1], |pattern| pattern.format(instant, zone))?.into())
    })
}

fn parse(call: Call<'_>, result: Type) -> Result<Expr> {
    let zone = call.zone();
    let cast = Cast { is_try: call.is_try(), ..call.environment.cast() };
    let source = match result {
        Type::Time => Text,
        Type::Timestamp => OneOf(&[Text, Date, AnyTimestamp, Numeric]),
        _ => OneOf(&[Text, Date, AnyTimestamp]),
    };
    let call = call.takes_some(1, &[source, Text])?;
    if call.len() == 1 {
        return Ok(call.argument(0)?.converted(&result, cast));
    }
    let read = if result == Type::Date { Type::Timestamp } else { result.clone() };
    if call.type_of(0).is_date_or_timestamp() {
        return Ok(call.argument(0)?.converted(&result, cast));
    }
    let call = call.converting(0, Text)?;
    let pattern = call.compiled(1, |text| Pattern::new(text, Purpose::Parse))?;
    let is_time = result == Type::Time;
    let zone: Option<Zone> = read.is_zoned().then_some(zone);
    let parsed = call.gives(read, move |row| {
        let micros = pattern.with(&row[1], |pattern| pattern.parse(row[0].text(), zone))?;
        Ok(if is_time { micros.rem_euclid(DAY) } else { micros }.into())
    })?;
    Ok(parsed.converted(&result, cast))
}

fn unix_timestamp(call: Call<'_>) -> Result<Expr> {
    let call = call.counted(1..=2)?.defaulting(1, Expr::text(DEFAULT_PATTERN));
    let call = call.takes(&[OneOf(&[Text, Date, AnyTimestamp]), Text])?;
    let instant = match call.type_of(0) {
        // Spark takes the local time for one in UTC here.
        Type::TimestampNtz => call.arguments[0].clone(),
        _ => parse(call.other("to_timestamp", call.arguments.clone()), Type::Timestamp)?,
    };
    call.other("unix_timestamp", vec![instant]).gives(Type::BigInt, |row| Ok((row[0].integer() / SECOND).into()))
}
