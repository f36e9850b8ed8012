//! Functions of dates.

use super::{Call, Definition};
use crate::expr::Expr;
use crate::time::{self, MONTHS, WEEKDAYS, add_months, week_of_year, weekday};
use crate::types::Type;
use crate::types::coercion::Want::*;
use crate::value::Value;
use crate::{Error, Result};

pub const FUNCTIONS: &[Definition] = &[
    ("year", |call| part(call, |days| time::Date::of(days).year)),
    ("quarter", |call| part(call, |days| time::Date::of(days).quarter())),
    ("month", |call| part(call, |days| time::Date::of(days).month)),
    ("day dayofmonth", |call| part(call, |days| time::Date::of(days).day)),
    ("dayofyear", |call| part(call, |days| time::Date::of(days).day_of_year())),
    ("dayofweek", |call| part(call, |days| (weekday(days) + 1) % 7 + 1)),
    ("weekday", |call| part(call, weekday)),
    ("weekofyear", |call| part(call, |days| week_of_year(days).1)),
    ("unix_date", |call| part(call.expecting(0, Date)?, |days| days)),
    ("date_from_unix_date", |call| call.takes(&[Int])?.gives(Type::Date, |row| Ok(row[0].clone()))),
    ("dayname", |call| {
        call.takes(&[Date])?.gives(Type::String, |row| Ok(WEEKDAYS[weekday(row[0].integer()) as usize][..3].into()))
    }),
    ("monthname", |call| {
        call.takes(&[Date])?
            .gives(Type::String, |row| Ok(MONTHS[time::Date::of(row[0].integer()).month as usize - 1][..3].into()))
    }),
    ("date_add dateadd", |call| shift(call, 1)),
    ("date_sub", |call| shift(call, -1)),
    ("datediff date_diff", |call| {
        call.takes(&[Date, Date])?.gives(Type::Int, |row| Ok((row[0].integer() - row[1].integer()).into()))
    }),
    ("add_months", |call| {
        call.takes(&[Date, Int])?.gives(Type::Date, |row| Ok(add_months(row[0].integer(), row[1].integer())?.into()))
    }),
    ("last_day", |call| {
        call.takes(&[Date])?.gives(Type::Date, |row| {
            let date = time::Date::of(row[0].integer());
            Ok((row[0].integer() + date.days_in_month() - date.day).into())
        })
    }),
    ("next_day", |call| {
        call.takes(&[Date, Text])?.gives(Type::Date, |row| {
            let name = row[1].text();
            let is_named =
                |long: &&str| [&long[..2], &long[..3], long].iter().any(|own| own.eq_ignore_ascii_case(name));
            let wanted = WEEKDAYS
                .iter()
                .position(is_named)
                .ok_or_else(|| Error::bad_value(format!("'{name}' is no day of the week")))?;
            let next = row[0].integer() + 1;
            Ok((next + (wanted as i64 - weekday(next)).rem_euclid(7)).into())
        })
    }),
    ("trunc", |call| {
        call.takes(&[Date, Text])?.gives(Type::Date, |row| Ok(truncated(row[0].integer(), row[1].text()).into()))
    }),
    ("make_date", |call| call.takes(&[Int; 3])?.gives(Type::Date, |row| Ok(date_of(row)?.into()))),
];

pub(super) fn part(call: Call<'_>, of_days: fn(i64) -> i64) -> Result<Expr> {
    call.takes(&[Date])?.gives(Type::Int, move |row| Ok(of_days(row[0].integer()).into()))
}

fn shift(call: Call<'_>, sign: i64) -> Result<Expr> {
    let call = call.counted(2..=2)?;
    if !matches!(call.type_of(1), Type::TinyInt | Type::SmallInt | Type::Int | Type::String | Type::Null) {
        return Err(call.mismatch());
    }
    // Spark lets the number of days wrap round, also in ANSI mode.
    call.takes(&[Date, Int])?
        .gives(Type::Date, move |row| Ok(Type::Date.wrapped(row[0].integer() + sign * row[1].integer()).into()))
}

/// The start of the year, quarter, month or week.
pub(super) fn truncated(days: i64, unit: &str) -> Option<i64> {
    let date = time::Date::of(days);
    let month = match unit.to_ascii_lowercase().as_str() {
        "year" | "yyyy" | "yy" => 1,
        "quarter" => date.quarter() * 3 - 2,
        "month" | "mon" | "mm" => date.month,
        "week" => return Some(days - weekday(days)),
        _ => return None,
    };
    Some(time::Date { month, day: 1, ..date }.days())
}

/// Of a year, a month and a day.
pub(super) fn date_of(parts: &[Value<'_>]) -> Result<i64> {
    let [year, month, day] = [0, 1, 2].map(|index| parts[index].integer());
    let date = time::Date::new(year, month, day);
    date.map(time::Date::days).ok_or_else(|| Error::bad_value(format!("there is no date {year}-{month}-{day}")))
}
