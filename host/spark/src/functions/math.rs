//! Functions of real numbers.

use std::f64::consts::{E, LN_2, PI};

use super::{Call, Definition};
use crate::Result;
use crate::expr::Expr;
use crate::types::Type;
use crate::types::coercion::Want::*;
use crate::value::Value;

pub const FUNCTIONS: &[Definition] = &[
    ("e", |call| call.takes(&[]).map(|_| Expr::literal(E, Type::Double))),
    ("pi", |call| call.takes(&[]).map(|_| Expr::literal(PI, Type::Double))),
    ("sqrt", |call| unary(call, f64::sqrt)),
    ("cbrt", |call| unary(call, libm::cbrt)),
    ("exp", |call| unary(call, libm::exp)),
    ("expm1", |call| unary(call, libm::expm1)),
    ("sin", |call| unary(call, libm::sin)),
    ("cos", |call| unary(call, libm::cos)),
    ("tan", |call| unary(call, libm::tan)),
    ("cot", |call| unary(call, |x| 1.0 / libm::tan(x))),
    ("sec", |call| unary(call, |x| 1.0 / libm::cos(x))),
    ("csc", |call| unary(call, |x| 1.0 / libm::sin(x))),
    ("asin", |call| unary(call, libm::asin)),
    ("acos", |call| unary(call, libm::acos)),
    ("atan", |call| unary(call, libm::atan)),
    ("sinh", |call| unary(call, libm::sinh)),
    ("cosh", |call| unary(call, libm::cosh)),
    ("tanh", |call| unary(call, libm::tanh)),
    ("asinh", |call| unary(call, inverse_sinh)),
    ("acosh", |call| unary(call, inverse_cosh)),
    ("atanh", |call| unary(call, |x| 0.5 * (libm::log1p(x) - libm::log1p(-x)))),
    ("degrees", |call| unary(call, f64::to_degrees)),
    ("radians", |call| unary(call, f64::to_radians)),
    ("rint", |call| unary(call, f64::round_ties_even)),
    ("ln", |call| logarithm(call, 0.0, libm::log)),
    ("log10", |call| logarithm(call, 0.0, libm::log10)),
    ("log2", |call| logarithm(call, 0.0, |x| libm::log(x) / LN_2)),
    ("log1p", |call| logarithm(call, -1.0, libm::log1p)),
    ("log", |call| match call.len() {
        1 => logarithm(call, 0.0, libm::log),
        _ => binary(call, |base, x| (!(base <= 0.0 || x <= 0.0)).then(|| libm::log(x) / libm::log(base))),
    }),
    // C gives 1 for these, and Java gives NaN.
    ("pow power", |call| {
        binary(call, |x, y| Some(if x.abs() == 1.0 && !y.is_finite() { f64::NAN } else { libm::pow(x, y) }))
    }),
    ("atan2", |call| binary(call, |y, x| Some(libm::atan2(y + 0.0, x + 0.0)))),
    ("hypot", |call| binary(call, |x, y| Some(libm::hypot(x, y)))),
    ("sign signum", |call| {
        call.takes(&[OneOf(&[Double, YearMonth, DayTime])])?.gives(Type::Double, |row| {
            let number = as_double(&row[0]);
            Ok(if number == 0.0 { number } else { number.signum() }.into())
        })
    }),
    ("factorial", |call| {
        call.takes(&[Int])?.gives(Type::BigInt, |row| {
            let n = row[0].integer();
            Ok((0..=20).contains(&n).then(|| (1..=n).product::<i64>()).into())
        })
    }),
    ("width_bucket", width_bucket),
];

fn as_double(value: &Value<'_>) -> f64 {
    if let Value::Float(number) = value { *number } else { value.integer() as f64 }
}

/// These two use Spark's formulas, which differ from C's for small numbers. The square of a large one would overflow.
fn inverse_sinh(x: f64) -> f64 {
    if x.abs() >= f64::MAX.sqrt() {
        return x.signum() * (LN_2 + libm::log(x.abs()));
    }
    libm::log(x + (x * x + 1.0).sqrt())
}

fn inverse_cosh(x: f64) -> f64 {
    match x {
        ..1.0 => f64::NAN,
        _ if x >= f64::MAX.sqrt() => LN_2 + libm::log(x),
        _ => libm::log(x + (x * x - 1.0).sqrt()),
    }
}

fn unary(call: Call<'_>, function: fn(f64) -> f64) -> Result<Expr> {
    call.takes(&[Double])?.gives(Type::Double, move |row| Ok(function(row[0].float()).into()))
}

fn binary(call: Call<'_>, function: fn(f64, f64) -> Option<f64>) -> Result<Expr> {
    call.takes(&[Double, Double])?.gives(Type::Double, move |row| Ok(function(row[0].float(), row[1].float()).into()))
}

fn logarithm(call: Call<'_>, asymptote: f64, function: fn(f64) -> f64) -> Result<Expr> {
    call.takes(&[Double])?.gives(Type::Double, move |row| {
        Ok(if row[0].float() <= asymptote { Value::Null } else { function(row[0].float()).into() })
    })
}

fn width_bucket(call: Call<'_>) -> Result<Expr> {
    let kind = [YearMonth, DayTime].into_iter().find(|kind| kind.accepts(&call.type_of(0))).unwrap_or(Double);
    call.takes(&[kind, kind, kind, BigInt])?.gives(Type::BigInt, |row| {
        let [value, first, last] = [0, 1, 2].map(|index| as_double(&row[index]));
        let count = row[3].integer();
        if count <= 0 || count == i64::MAX || value.is_nan() || first == last || !first.is_finite() || !last.is_finite()
        {
            return Ok(Value::Null);
        }
        let direction = (last - first).signum();
        Ok(Value::Integer(match value * direction {
            place if place < first * direction => 0,
            place if place >= last * direction => count + 1,
            _ => ((count as f64 * (value - first) / (last - first)) as i64).saturating_add(1),
        }))
    })
}
