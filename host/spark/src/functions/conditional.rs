//! Functions that choose among their arguments, and those that fail on purpose.

use super::{Call, Definition};
use crate::expr::{Expr, Function, Kind, Nulls};
use crate::types::Type;
use crate::types::coercion::Want::*;
use crate::types::coercion::Widening;
use crate::value::Value;
use crate::{Error, Result};

pub const FUNCTIONS: &[Definition] = &[
    ("when", case),
    ("if", |call| case(condition_first(call.counted(3..=3)?))),
    ("coalesce", |call| coalesce(call.counted(1..)?)),
    ("nvl ifnull", |call| coalesce(call.counted(2..=2)?)),
    ("zeroifnull", |call| coalesce(call.counted(1..=1)?.defaulting(1, Expr::int(0)))),
    ("nullif", |call| null_if(call.counted(2..=2)?)),
    ("nullifzero", |call| null_if(call.counted(1..=1)?.defaulting(1, Expr::int(0)))),
    ("nvl2", |call| {
        let mut call = call.counted(3..=3)?;
        call.arguments[0] = call.arguments[0].is_null().negated();
        case(call)
    }),
    ("nanvl", not_nan),
    ("raise_error", |call| Ok(raise(call.takes(&[Text])?.argument(0)?))),
    ("assert_true", |call| {
        let call = condition_first(call.counted(1..=2)?).requiring(0, Boolean)?;
        let complaint = Expr::text(format!("'{}' is not true!", call.arguments[0].abridged()));
        let call = call.defaulting(1, complaint).converting(1, Text)?;
        Ok(Expr::case([(call.arguments[0].clone(), Expr::null(Type::Null))], raise(call.argument(1)?)))
    }),
];

fn condition_first(call: Call<'_>) -> Call<'_> {
    if call.type_of(0) == Type::Null { call.casting(0, &Type::Boolean) } else { call }
}

/// The arguments are conditions and results in turn, and maybe one more result.
fn case(call: Call<'_>) -> Result<Expr> {
    let count = call.len() / 2 * 2;
    let call = call.counted(2..)?.defaulting(count, Expr::null(Type::Null));
    let call = (0..count).step_by(2).try_fold(call, |call, index| call.requiring(index, Boolean))?;
    let (call, result) = call.unifying((1..count).step_by(2).chain([count]), Widening::Text)?;
    Ok(Expr::new(Kind::Case, call.arguments, result))
}

fn coalesce(call: Call<'_>) -> Result<Expr> {
    let count = call.len();
    let (call, result) = call.unifying(0..count, Widening::Text)?;
    Ok(Expr::new(Kind::Coalesce, call.arguments, result))
}

fn null_if(call: Call<'_>) -> Result<Expr> {
    call.arguments[0].bound(|value| {
        let is_equal = call.environment.call("=", vec![value.clone(), call.arguments[1].clone()])?;
        Ok(Expr::case([(is_equal, Expr::null(call.type_of(0)))], value.clone()))
    })
}

fn not_nan(call: Call<'_>) -> Result<Expr> {
    let call = call.counted(2..=2)?;
    let is_single = call.type_of(0) == Type::Float && matches!(call.type_of(1), Type::Float | Type::Null);
    let call = call.takes(&[if is_single { Float } else { Double }; 2])?;
    call.arguments[0].bound(|value| {
        let is_nan = call.environment.call("isnan", vec![value.clone()])?;
        Ok(Expr::case([(is_nan, call.arguments[1].clone())], value.clone()))
    })
}

fn raise(message: Expr) -> Expr {
    let fail = Function::of_rows(
        "raise_error",
        Type::Null,
        Nulls::Seen,
        Box::new(|row| -> Result<Value<'_>> { Err(Error::bad_value(row[0].present().map_or("null", Value::text))) }),
    );
    fail.call(vec![message], Type::Null)
}
