//! Percentiles. All are exact, also those that may be approximate.

use super::collections::rows;
use super::{Aggregate, Definition, Modifiers, State};
use crate::expr::Expr;
use crate::functions::Call;
use crate::number::decimal;
use crate::types::Type;
use crate::types::coercion::Want::{self, *};
use crate::value::Value;
use crate::{Error, Result};

const QUANTITY: Want = OneOf(&[Numeric, YearMonth, DayTime]);

pub const FUNCTIONS: &[Definition] = &[
    ("median", |call, _| {
        percentile(call.takes(&[QUANTITY])?.defaulting(1, Expr::literal(0.5, Type::Double)), Method::Between, false)
    }),
    ("percentile", |call, _| percentile(call.takes_some(2, &[QUANTITY, Any, Integral])?, Method::Between, false)),
    ("percentile_cont", |call, modifiers| within_group(call, modifiers, Method::Between)),
    ("percentile_disc", |call, modifiers| within_group(call, modifiers, Method::Discrete)),
    ("percentile_approx approx_percentile", |call, _| {
        let mut call =
            call.takes_some(2, &[OneOf(&[Numeric, Date, AnyTimestamp, YearMonth, DayTime]), Any, Integral])?;
        if call.len() == 3 && !(1..=i32::MAX.into()).contains(&call.constant(2)?.integer()) {
            return Err(call.invalid("needs an accuracy above 0"));
        }
        call.arguments.truncate(2);
        percentile(call, Method::OwnType, false)
    }),
];

#[derive(Clone, Copy, Eq, PartialEq)]
enum Method {
    /// It may lie between two of the values.
    Between,
    /// One of the values, as a double.
    Discrete,
    OwnType,
}

fn within_group(mut call: Call<'_>, modifiers: &mut Modifiers, method: Method) -> Result<Aggregate> {
    let Ok([(value, descends, _)]) = <[_; 1]>::try_from(std::mem::take(&mut modifiers.order)) else {
        return Err(call.invalid("needs WITHIN GROUP (ORDER BY value)"));
    };
    call.arguments.insert(0, value);
    percentile(call.takes(&[QUANTITY, Any])?, method, descends)
}

/// The arguments are the value, the percentage or an array of them, and maybe each value's frequency.
fn percentile(call: Call<'_>, method: Method, descends: bool) -> Result<Aggregate> {
    let is_list = Array.accepts(&call.type_of(1));
    let call = if is_list { call.casting(1, &Type::array(Type::Double)) } else { call.converting(1, Double)? };
    let given = call.constant(1)?;
    let shares: Vec<_> =
        if is_list { given.list() } else { std::slice::from_ref(&given) }.iter().map(Value::float).collect();
    if given.is_null() || shares.iter().any(|share| !(0.0..=1.0).contains(share)) {
        return Err(call.invalid("needs percentages from 0 to 1"));
    }
    let own = call.type_of(0);
    let result = match &own {
        _ if method == Method::OwnType => own.clone(),
        Type::YearMonth(..) => Type::YEAR_TO_MONTH,
        Type::DayTime(..) => Type::DAY_TO_SECOND,
        _ => Type::Double,
    };
    let frequency = call.arguments.get(2).cloned().unwrap_or(Expr::bigint(1));
    let arguments = vec![call.arguments[0].clone(), frequency, call.arguments[1].clone(), Expr::boolean(descends)];
    let fold = rows(&arguments[..2], false);
    let add = fold.add.clone();
    let fold = super::Fold { add: std::sync::Arc::new(move |state, row| add(state, &row[..2])), ..fold };
    let finish = move |state: &State| {
        let ranked = ranked(state, descends)?;
        let mut found = shares.iter().map(|share| at(&ranked, *share, method, &own));
        Ok(match ranked.is_empty() || shares.is_empty() {
            true => Value::Null,
            false if is_list => found.collect(),
            false => found.next().into(),
        })
    };
    fold.finishing(if is_list { Type::array(result) } else { result }, finish).of(call.other(call.name, arguments))
}

/// The values in order, each with how many there are up to and with it.
fn ranked(state: &State, descends: bool) -> Result<Vec<(&State, i64)>> {
    let mut all: Vec<_> = state.list().iter().map(|row| (&row.list()[0], row.list()[1].integer())).collect();
    all.retain(|(value, frequency)| !value.is_null() && *frequency != 0);
    all.sort_by(|(a, _), (b, _)| if descends { b.cmp(a) } else { a.cmp(b) });
    let mut total = 0i64;
    for (_, frequency) in &mut all {
        let sum = total.checked_add(*frequency).filter(|_| *frequency > 0);
        total = sum.ok_or_else(|| Error::bad_value("a frequency is negative, or too large"))?;
        *frequency = total;
    }
    Ok(all)
}

fn at(ranked: &[(&State, i64)], share: f64, method: Method, own: &Type) -> State {
    let total = ranked.last().map_or(0, |(_, total)| *total) as f64;
    let value =
        |index: f64| ranked[ranked.partition_point(|(_, count)| *count as f64 <= index).min(ranked.len() - 1)].0;
    let number = |value: &State| {
        if own.is_floating() { value.float() } else { decimal::to_double(value.unscaled(), own.scale()) }
    };
    let position = if method == Method::Between { (total - 1.0) * share } else { (total * share).ceil() - 1.0 };
    let [lower, higher] = [position.floor(), position.ceil()];
    let found = match value(lower) {
        only if method == Method::OwnType => return as_nearest_double(only, own),
        only if only == value(higher) => number(only),
        below => (higher - position) * number(below) + (position - lower) * number(value(higher)),
    };
    if own.is_span() { (found as i64).into() } else { found.into() }
}

/// Spark's approximate percentiles keep their values as doubles.
fn as_nearest_double(value: &State, own: &Type) -> State {
    match value {
        Value::Integer(number) => (*number as f64 as i64).into(),
        Value::Decimal(digits) => {
            let nearest = decimal::to_double(*digits, own.scale());
            let digits = decimal::from_double(nearest, own.scale(), decimal::Rounding::HalfUp);
            digits.filter(|digits| decimal::fits(*digits, own.digits().0)).map(Value::Decimal).into()
        }
        other => other.clone(),
    }
}
