//! `round`, `bround`, `ceil` and `floor`.

use super::arithmetic::overflow;
use super::{Call, Definition};
use crate::Result;
use crate::expr::Expr;
use crate::number::decimal::{Rounding, rescale};
use crate::number::float;
use crate::types::Type;
use crate::types::coercion::Want::*;
use crate::value::Value;

pub const FUNCTIONS: &[Definition] = &[
    ("round", |call| round(call.takes_some(1, &[Numeric, Int])?, Rounding::HalfUp)),
    ("bround", |call| round(call.takes_some(1, &[Numeric, Int])?, Rounding::HalfEven)),
    ("ceil ceiling", |call| toward(call, Rounding::Ceiling)),
    ("floor", |call| toward(call, Rounding::Floor)),
];

fn round(call: Call<'_>, rounding: Rounding) -> Result<Expr> {
    let call = call.defaulting(1, Expr::int(0));
    let digits = call.constant(1)?.integer().clamp(-1000, 1000) as i32;
    let own = call.type_of(0);
    let (precision, scale) = own.digits();
    let whole = precision - scale + 1;
    let result = match own {
        Type::Decimal(..) if digits < 0 => Type::decimal(whole.max(1 - digits), 0),
        Type::Decimal(..) => Type::decimal(whole + scale.min(digits), scale.min(digits)),
        _ => own.clone(),
    };
    let kept = digits.min(own.scale());
    call.gives(result.clone(), move |row| {
        if let Value::Float(number) = row[0] {
            return Ok(float::round(number, digits, rounding).into());
        }
        let rounded = rescale(row[0].unscaled(), own.scale(), kept, rounding);
        let rounded = rounded.and_then(|short| rescale(short, kept, result.scale(), rounding)).ok_or_else(overflow)?;
        Ok(if own.is_decimal() {
            Value::Decimal(rounded)
        } else {
            i64::try_from(rounded).map_err(|_| overflow())?.into()
        })
    })
}

fn toward(call: Call<'_>, rounding: Rounding) -> Result<Expr> {
    if call.len() == 2 {
        let call = call.requiring(1, Int)?;
        if call.constant(1)?.is_null() {
            return Err(call.invalid("needs a scale that is not NULL"));
        }
        return round(call.converting(0, Decimal)?, rounding);
    }
    let call = call.takes(&[OneOf(&[Double, Decimal, BigInt])])?;
    match call.type_of(0) {
        Type::BigInt | Type::Decimal(_, 0) => call.argument(0),
        Type::Decimal(..) => round(call, rounding),
        _ => call.gives(Type::BigInt, move |row| {
            let number = row[0].float();
            Ok((if rounding == Rounding::Floor { number.floor() } else { number.ceil() } as i64).into())
        }),
    }
}
