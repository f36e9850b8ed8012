//! Arithmetic as in Spark's ANSI mode: overflow and division by zero are errors, and `/` keeps the fraction.

use arrow::array::Datum;
use arrow::compute::kernels::numeric;
use arrow::datatypes::i256;

use super::comparison::beside_decimal;
use super::{Call, Definition, time_arithmetic};
use crate::expr::Expr;
use crate::number::decimal::{self, Rounding, ten_to};
use crate::time::in_range;
use crate::types::coercion::Want::*;
use crate::types::coercion::{Widening, common};
use crate::types::{MAX_PRECISION, Type};
use crate::value::{Interval, Value};
use crate::{Error, Result};

/// The fewest fraction digits that Spark leaves a decimal result with.
const MIN_SCALE: i32 = 6;

pub const FUNCTIONS: &[Definition] = &[
    ("+ try_add", |call| operate(call, Operator::Add)),
    ("- try_subtract", |call| operate(call, Operator::Subtract)),
    ("* try_multiply", |call| operate(call, Operator::Multiply)),
    ("/ try_divide", |call| operate(call, Operator::Divide)),
    ("% mod try_mod", |call| operate(call, Operator::Remainder)),
    ("pmod", |call| operate(call, Operator::Modulo)),
    ("div", |call| operate(call, Operator::Quotient)),
    ("positive", |call| signed(call)?.argument(0)),
    ("negative", |call| {
        let call = signed(call)?;
        let result = call.type_of(0);
        call.gives(result, |row| negate(&row[0]))
    }),
    ("abs", |call| {
        let call = signed(call)?.requiring(0, OneOf(&[Numeric, YearMonth, DayTime]))?;
        let result = call.type_of(0);
        call.gives(result, |row| match &row[0] {
            Value::Float(number) => Ok(number.abs().into()),
            exact if exact.unscaled() < 0 => negate(exact),
            other => Ok(other.clone()),
        })
    }),
];

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// It has the sign of the dividend.
    Remainder,
    Modulo,
    Quotient,
}

fn signed(call: Call<'_>) -> Result<Call<'_>> {
    call.takes(&[OneOf(&[Numeric, DayTime, YearMonth, Interval])])
}

pub(super) fn negate<'a>(value: &Value<'_>) -> Result<Value<'a>> {
    Ok(match value {
        Value::Float(number) => (-number).into(),
        Value::Decimal(digits) => Value::Decimal(-digits),
        Value::Interval(Interval { months, days, micros }) => Value::Interval(Interval {
            months: in_range(months.checked_neg())?,
            days: in_range(days.checked_neg())?,
            micros: in_range(micros.checked_neg())?,
        }),
        other => other.integer().checked_neg().ok_or_else(overflow)?.into(),
    })
}

pub(super) fn overflow() -> Error {
    Error::bad_value("arithmetic overflow")
}

pub(super) fn by_zero() -> Error {
    Error::bad_value("division by zero")
}

fn operate(call: Call<'_>, operator: Operator) -> Result<Expr> {
    let call = call.counted(2..=2)?;
    let is_of_numbers = call.type_of(0).is_numeric() && call.type_of(1).is_numeric();
    // Unless both are numbers, Spark also gives NULL for a failure within an operand.
    if call.is_try() && !is_of_numbers {
        return Ok(by_types(call, operator)?.or_null());
    }
    by_types(call, operator)
}

fn by_types(call: Call<'_>, operator: Operator) -> Result<Expr> {
    let is_plain = |own: &Type| own.is_numeric() || matches!(own, Type::Null | Type::String);
    if !is_plain(&call.type_of(0)) || !is_plain(&call.type_of(1)) {
        return time_arithmetic::operate(call, operator);
    }
    let left = beside_decimal(&call.arguments[0], &call.type_of(1));
    let right = beside_decimal(&call.arguments[1], &call.type_of(0));
    let written = common(&left, &right, Widening::Text);
    // Beside a whole number, text must be one too, even for `/`.
    let call = match written {
        Some(Type::BigInt) => call.casting(0, &Type::BigInt).casting(1, &Type::BigInt),
        _ => call,
    };
    let shared = match (written, operator) {
        (Some(Type::Decimal(..)), Operator::Divide) if left == Type::Null => Type::Double,
        (Some(Type::Decimal(..)), _) => {
            let exact = |own: &Type, other: &Type| if *own == Type::Null { other.digits() } else { own.digits() };
            return decimals(call, operator, exact(&left, &right), exact(&right, &left));
        }
        (Some(Type::String) | None, _) => return Err(call.mismatch()),
        (Some(shared), Operator::Quotient) if shared.is_floating() => return Err(call.mismatch()),
        (_, Operator::Quotient) => Type::BigInt,
        (Some(Type::Null), _) | (_, Operator::Divide) => Type::Double,
        (Some(shared), _) => shared,
    };
    let call = call.casting(0, &shared).casting(1, &shared);
    let of_arrays = match operator {
        _ if call.is_try() => None,
        Operator::Add => Some(numeric::add as fn(&dyn Datum, &dyn Datum) -> _),
        Operator::Subtract => Some(numeric::sub as _),
        Operator::Multiply => Some(numeric::mul as _),
        _ => None,
    };
    match of_arrays {
        Some(kernel) => call.gives_arrays(shared, move |operands, _| Ok(kernel(&operands[0], &operands[1])?)),
        None if shared.is_floating() => {
            let is_single = shared == Type::Float;
            call.gives(shared, move |row| Ok(floats(operator, row[0].float(), row[1].float(), is_single)?.into()))
        }
        None => {
            let own = shared.clone();
            call.gives(shared, move |row| Ok(integers(operator, row[0].integer(), row[1].integer(), &own)?.into()))
        }
    }
}

pub(super) fn integers(operator: Operator, a: i64, b: i64, data_type: &Type) -> Result<i64> {
    let result = match operator {
        Operator::Add => a.checked_add(b),
        Operator::Subtract => a.checked_sub(b),
        Operator::Multiply => a.checked_mul(b),
        _ if b == 0 => return Err(by_zero()),
        Operator::Divide | Operator::Quotient => a.checked_div(b),
        Operator::Modulo if a.wrapping_rem(b) < 0 => {
            let sum = a.wrapping_rem(b).wrapping_add(b);
            // Java adds bytes and shorts as ints.
            Some(if data_type.bits() < 32 { sum } else { data_type.wrapped(sum) }.wrapping_rem(b))
        }
        Operator::Remainder | Operator::Modulo => Some(a.wrapping_rem(b)),
    };
    result.ok_or_else(overflow)
}

fn floats(operator: Operator, a: f64, b: f64, is_single: bool) -> Result<f64> {
    Ok(match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        _ if b == 0.0 => return Err(by_zero()),
        Operator::Divide | Operator::Quotient => a / b,
        Operator::Modulo if a % b < 0.0 && is_single => f64::from((a % b + b) as f32) % b,
        Operator::Modulo if a % b < 0.0 => (a % b + b) % b,
        Operator::Remainder | Operator::Modulo => a % b,
    })
}

fn decimals(call: Call<'_>, operator: Operator, (p1, s1): (i32, i32), (p2, s2): (i32, i32)) -> Result<Expr> {
    let (whole, scale) = match operator {
        Operator::Add | Operator::Subtract => ((p1 - s1).max(p2 - s2) + 1, s1.max(s2)),
        Operator::Multiply => (p1 - s1 + p2 - s2 + 1, s1 + s2),
        Operator::Divide => (p1 - s1 + s2, MIN_SCALE.max(s1 + p2 + 1)),
        Operator::Remainder | Operator::Modulo => ((p1 - s1).min(p2 - s2), s1.max(s2)),
        Operator::Quotient => (p1 - s1 + s2, 0),
    };
    let room = i32::from(MAX_PRECISION) - whole;
    let result = Type::decimal(whole + scale, if scale <= room { scale } else { room.max(scale.min(MIN_SCALE)) });
    let compute = decimal_operation(operator, s1, s2, result.scale());
    let call = call.casting(0, &Type::decimal(p1, s1)).casting(1, &Type::decimal(p2, s2));
    match operator {
        // Spark keeps the low bits of a quotient that no long holds.
        Operator::Quotient => {
            call.gives(Type::BigInt, move |row| Ok((compute(row[0].unscaled(), row[1].unscaled())? as i64).into()))
        }
        _ => call.gives(result, move |row| compute(row[0].unscaled(), row[1].unscaled()).map(Value::Decimal)),
    }
}

/// For operands and a result of these scales. It computes in 256 bits, and rounds half away from zero.
pub fn decimal_operation(operator: Operator, s1: i32, s2: i32, scale: i32) -> impl Fn(i128, i128) -> Result<i128> {
    let shared = s1.max(s2);
    // The result is `combine(a * left_factor, b * right_factor) / reduction`.
    let (left_factor, right_factor, reduction) = match operator {
        Operator::Multiply => (i256::ONE, i256::ONE, ten_to(s1 + s2 - scale)),
        Operator::Divide | Operator::Quotient => (ten_to(scale + s2 - s1), ten_to(s1 - s2 - scale), i256::ONE),
        _ => (ten_to(shared - s1), ten_to(shared - s2), ten_to(shared - scale)),
    };
    let scaled = |digits, factor| {
        if factor == i256::ONE { Some(i256::from_i128(digits)) } else { i256::from_i128(digits).checked_mul(factor) }
    };
    move |a, b| {
        if b == 0 && !matches!(operator, Operator::Add | Operator::Subtract | Operator::Multiply) {
            return Err(by_zero());
        }
        let exact = scaled(a, left_factor).zip(scaled(b, right_factor)).and_then(|(a, b)| match operator {
            Operator::Add => a.checked_add(b),
            Operator::Subtract => a.checked_sub(b),
            Operator::Multiply => a.checked_mul(b),
            Operator::Divide => Some(decimal::divide(a, b, Rounding::HalfUp)),
            Operator::Quotient => a.checked_div(b),
            Operator::Modulo if (a % b).is_negative() => (a % b + b).checked_rem(b),
            Operator::Remainder | Operator::Modulo => a.checked_rem(b),
        });
        exact.and_then(|exact| decimal::divide(exact, reduction, Rounding::HalfUp).to_i128()).ok_or_else(overflow)
    }
}

/// A number of months or microseconds, divided and rounded.
pub fn divide_span(span: i128, divisor: i128) -> Result<i64> {
    let quotient = decimal_operation(Operator::Divide, 0, 0, 0)(span, divisor)?;
    in_range(quotient.try_into().ok())
}
