//! Comparisons, and the operators on their results.

use std::sync::Arc;

use super::{Call, Definition};
use crate::Result;
use crate::cast::Cast;
use crate::expr::{Comparison, Constants, Expr, Kind, Nulls};
use crate::number::decimal::digit_count;
use crate::types::Type;
use crate::types::coercion::Want::*;
use crate::types::coercion::{Widening, common, common_of};
use crate::value::Value;

pub const FUNCTIONS: &[Definition] = &[
    ("= ==", |call| compare(call, Comparison::Equal)),
    ("<> !=", |call| Ok(compare(call, Comparison::Equal)?.negated())),
    ("<=> equal_null", |call| compare(call, Comparison::Same)),
    ("<", |call| compare(call, Comparison::Less)),
    ("<=", |call| compare(call, Comparison::LessOrEqual)),
    (">", |call| compare(call, Comparison::Greater)),
    (">=", |call| compare(call, Comparison::GreaterOrEqual)),
    ("and", |call| Ok(Expr::all(connected(call)?))),
    ("or", |call| Ok(Expr::any(connected(call)?))),
    ("not !", |call| Ok(call.takes(&[Boolean])?.argument(0)?.negated())),
    ("isnull", |call| Ok(call.takes(&[Any])?.argument(0)?.is_null())),
    ("isnotnull", |call| Ok(call.takes(&[Any])?.argument(0)?.is_null().negated())),
    ("isnan", |call| {
        call.takes(&[OneOf(&[Double, Float])])?.gives_for_all(Type::Boolean, |row| Ok(row[0].float().is_nan().into()))
    }),
    ("between", between),
    ("in", |call| is_among(call.counted(2..)?)),
    ("greatest", |call| extreme(call, |row| Ok(row.iter().rev().max().cloned().into()))),
    ("least", |call| extreme(call, |row| Ok(row.iter().filter_map(Value::present).min().cloned().into()))),
];

fn connected(call: Call<'_>) -> Result<Vec<Expr>> {
    Ok(call.takes_many(2, &[Boolean])?.arguments)
}

/// Beside a decimal, a whole number that is written out has only the digits that it shows.
pub(super) fn beside_decimal(operand: &Expr, other: &Type) -> Type {
    match (operand.as_literal(), operand.data_type()) {
        (Some(Value::Integer(number)), Type::SmallInt | Type::Int | Type::BigInt) if other.is_decimal() => {
            Type::decimal(digit_count((*number).into()), 0)
        }
        (_, own) => own.clone(),
    }
}

/// The two operands of a comparison, in one type.
pub fn comparable(left: &Expr, right: &Expr, cast: Cast) -> Option<[Expr; 2]> {
    let left_type = beside_decimal(left, right.data_type());
    let right_type = beside_decimal(right, left.data_type());
    let widening = if left_type.is_nested() { Widening::Tightest } else { Widening::Text };
    let shared = common(&left_type, &right_type, widening);
    let shared = shared.or_else(|| left_type.has_shape_of(&right_type).then(|| left_type.clone()))?;
    let is_mixed = [&left_type, &right_type].iter().any(|own| own.is_date_or_timestamp() && !own.has_nanoseconds());
    let convert = |operand: &Expr| match shared.has_nanoseconds() && is_mixed {
        true => in_nanoseconds(operand, &shared, cast),
        false => operand.converted(&shared, cast),
    };
    Some([convert(left), convert(right)])
}

/// Neither type of timestamp holds the other, since nanoseconds end in 2262. A decimal holds both.
fn in_nanoseconds(time: &Expr, fine: &Type, cast: Cast) -> Expr {
    let coarse = if fine.is_zoned() { Type::Timestamp } else { Type::TimestampNtz };
    let is_fine = time.data_type().has_nanoseconds() || *time.data_type() == Type::String;
    let (own, tick) = if is_fine { (fine, 1) } else { (&coarse, 1000) };
    Expr::by_row("nanoseconds", vec![time.converted(own, cast)], Type::Decimal(38, 0), Nulls::Strict, move |row| {
        Ok(Value::Decimal(row[0].unscaled() * tick))
    })
}

fn compare(call: Call<'_>, comparison: Comparison) -> Result<Expr> {
    let call = call.counted(2..=2)?;
    let left = whole_bound(&call.arguments[1], comparison.swapped(), &call.arguments[0]);
    let right = whole_bound(&call.arguments[0], comparison, &call.arguments[1]);
    let [left, right] = comparable(&left, &right, call.environment.cast()).ok_or_else(|| call.mismatch())?;
    call.ordering(left.data_type())?;
    Ok(left.compare(comparison, &right))
}

/// A written decimal that bounds a whole number is rounded to one, since no decimal may hold both.
fn whole_bound(value: &Expr, comparison: Comparison, bound: &Expr) -> Expr {
    let (true, Some(Value::Decimal(unscaled))) = (value.data_type().is_integral(), bound.as_literal()) else {
        return bound.clone();
    };
    let unit = 10i128.pow(bound.data_type().scale().unsigned_abs());
    let whole = match comparison {
        Comparison::Greater | Comparison::LessOrEqual => unscaled.div_euclid(unit),
        Comparison::GreaterOrEqual | Comparison::Less => -(-unscaled).div_euclid(unit),
        Comparison::Equal | Comparison::Same => return bound.clone(),
    };
    i64::try_from(whole).map_or_else(|_| bound.clone(), Expr::bigint)
}

fn between(call: Call<'_>) -> Result<Expr> {
    let call = call.counted(3..=3)?;
    call.arguments[0].bound(|value| {
        let test = |name, bound: &Expr| call.environment.call(name, vec![value.clone(), bound.clone()]);
        Ok(Expr::all([test(">=", &call.arguments[1])?, test("<=", &call.arguments[2])?]))
    })
}

/// The first argument is the value, and the others are the list.
fn is_among(call: Call<'_>) -> Result<Expr> {
    let types = || call.arguments.iter().map(Expr::data_type);
    let first = call.type_of(0);
    let shared = common_of(types(), Widening::Text);
    let shared = shared.or_else(|| types().all(|own| own.has_shape_of(&first)).then(|| first.clone()));
    let shared = shared.ok_or_else(|| call.mismatch())?;
    let call = call.ordering(&shared)?;
    let cast = call.environment.cast();
    let convert = |operand: &Expr| match shared.has_nanoseconds() {
        true if call.arguments.iter().any(|own| !own.data_type().has_nanoseconds()) => {
            in_nanoseconds(operand, &shared, cast)
        }
        _ => operand.converted(&shared, cast),
    };
    let value = convert(&call.arguments[0]);
    let (constants, others): (Vec<_>, Vec<_>) = call.arguments[1..].iter().map(convert).partition(Expr::is_constant);
    let constants = Arc::new(Constants(constants.iter().map(Expr::constant).collect::<Result<_>>()?));
    let listed = |value: &Expr| Expr::new(Kind::In(constants.clone()), vec![value.clone()], Type::Boolean);
    if others.is_empty() {
        return Ok(listed(&value));
    }
    value.bound(|value| {
        let listed = (!constants.0.is_empty()).then(|| listed(value));
        Ok(Expr::any(listed.into_iter().chain(others.iter().map(|item| value.equals(item)))))
    })
}

fn extreme(call: Call<'_>, kernel: for<'a> fn(&'a [Value<'a>]) -> Result<Value<'a>>) -> Result<Expr> {
    let count = call.len();
    let (call, shared) = call.counted(2..)?.unifying(0..count, Widening::Decimals)?;
    call.ordering(&shared)?.gives_for_all(shared, kernel)
}
