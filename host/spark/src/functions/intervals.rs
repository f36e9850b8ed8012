//! Functions that make intervals, and take them apart.

use super::time_arithmetic::as_interval;
use super::timestamps::{SECONDS, with_seconds};
use super::{Call, Definition};
use crate::Result;
use crate::expr::Expr;
use crate::time::{DAY, HOUR, MINUTE, in_range};
use crate::types::coercion::Want::*;
use crate::types::{Type, Unit};
use crate::value::{self, Value};

pub const FUNCTIONS: &[Definition] = &[
    ("make_ym_interval", |call| {
        call.takes_some(0, &[Int, Int])?.gives(Type::YEAR_TO_MONTH, |row| Ok(total::<i64>(row, &[12, 1])?.into()))
    }),
    ("make_dt_interval", |call| {
        with_seconds(call.takes_some(0, &[Int, Int, Int, Any])?, 3, 18)?
            .gives(Type::DAY_TO_SECOND, |row| Ok(total::<i64>(row, &[DAY, HOUR, MINUTE, 1])?.into()))
    }),
    ("make_interval try_make_interval", |call| {
        with_seconds(call.takes_some(0, &[Int, Int, Int, Int, Int, Int, Any])?, 6, 18)?.gives(Type::Interval, |row| {
            let from = |index: usize| row.get(index..).unwrap_or_default();
            Ok(Value::Interval(value::Interval {
                months: total(row, &[12, 1])?,
                days: total(from(2), &[7, 1])?,
                micros: total(from(4), &[HOUR, MINUTE, 1])?,
            }))
        })
    }),
];

fn total<T: TryFrom<i128>>(counts: &[Value<'_>], sizes: &[i64]) -> Result<T> {
    let sum: i128 = counts.iter().zip(sizes).map(|(count, size)| count.unscaled() * i128::from(*size)).sum();
    in_range(sum.try_into().ok())
}

/// The call's name is that of the unit.
pub(super) fn extract(call: Call<'_>) -> Result<Expr> {
    let own = call.type_of(0);
    let is_within = |unit: &Unit| match own {
        Type::YearMonth(first, last) | Type::DayTime(first, last) => (first..=last).contains(unit),
        _ => true,
    };
    let unit =
        Unit::named(call.name).filter(is_within).ok_or_else(|| call.invalid(format!("is no part of an {own}")))?;
    let result = match unit {
        Unit::Year | Unit::Day => Type::Int,
        Unit::Second => SECONDS,
        _ => Type::TinyInt,
    };
    call.gives(result, move |row| {
        let value::Interval { months, days, micros } = as_interval(&row[0], &own);
        Ok(Value::Integer(match unit {
            Unit::Year => i64::from(months) / 12,
            Unit::Month => i64::from(months) % 12,
            Unit::Day => i64::from(days) + micros / DAY,
            Unit::Hour => micros / HOUR % 24,
            Unit::Minute => micros / MINUTE % 60,
            Unit::Second => micros % MINUTE,
        }))
    })
}
