//! Counts, sums and means. Exact ones are kept in 128 bits, so the order of the rows cannot cause an overflow.

use arrow::array::{ArrayRef, AsArray, Decimal128Array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type};

use super::{Aggregate, Definition, Fold, Order, State, parts};
use crate::expr::Expr;
use crate::functions::{Call, Operator, decimal_operation, divide_span, xxhash64};
use crate::number::decimal;
use crate::types::Type;
use crate::types::coercion::Want::{self, *};
use crate::value::Value;
use crate::{Error, Result};

const SUMMABLE: Want = OneOf(&[Numeric, YearMonth, DayTime]);
pub(super) const WIDE: Type = Type::Decimal(38, 0);

pub const FUNCTIONS: &[Definition] = &[
    ("count", |call, _| count().of(call.counted(1..)?)),
    ("regr_count", |call, _| count().of(call.takes(&[Numeric, Numeric])?)),
    ("count_if", |call, _| {
        let call = call.takes(&[Boolean])?;
        let add = |state: &mut State, row: &[Value<'_>]| add_count(state, row[0].is_true().into());
        Fold { add: std::sync::Arc::new(add), ..count() }.of(call)
    }),
    ("sum try_sum", |call, _| {
        let call = call.takes(&[SUMMABLE])?;
        let result = match call.type_of(0) {
            Type::Float | Type::Double => return float_sum().of(call.casting(0, &Type::Double)),
            Type::Decimal(precision, scale) => Type::decimal(i32::from(precision) + 10, scale.into()),
            own if own.is_integral() => Type::BigInt,
            span => span,
        };
        exact_sum(result, call.is_try()).of(call)
    }),
    ("avg mean try_avg", |call, _| mean(call.takes(&[SUMMABLE])?)),
    ("regr_avgy regr_avgx", |call, _| {
        let mut call = call.takes(&[Numeric, Numeric])?;
        if call.name == "regr_avgx" {
            call.arguments.reverse();
        }
        let value = Expr::case(
            [(call.arguments[1].is_null().negated(), call.arguments[0].clone())],
            Expr::null(call.type_of(0)),
        );
        mean(call.other("avg", vec![value]))
    }),
    ("approx_count_distinct", |call, _| estimate_distinct(call.takes_some(1, &[Any, Double])?)),
];

fn add_count(state: &mut State, more: i64) -> Result<()> {
    *state = (state.integer() + more).into();
    Ok(())
}

pub(super) fn count() -> Fold {
    let add = |state: &mut State, row: &[Value<'_>]| add_count(state, (!row.iter().any(Value::is_null)).into());
    Fold::new(Type::BigInt, Value::Integer(0), add, |state, other| add_count(state, other.integer()))
}

fn float_sum() -> Fold {
    let add = |state: &mut State, other: &Value<'_>| {
        *state = (state.float() + other.float()).into();
        Ok(())
    };
    Fold::combining(Type::Double, add)
        .finishing(Type::Double, |sum| Ok(sum.present().map(|sum| sum.float() + 0.0).into()))
        .depending(Order::ByRounding)
}

pub(super) fn whole_sum() -> Fold {
    exact_sum(Type::BigInt, false)
}

/// The digits of integers or decimals, whatever their scale.
pub fn unscaled(values: &ArrayRef) -> Result<Decimal128Array> {
    match values.as_primitive_opt() {
        Some(decimals) => Ok(Decimal128Array::clone(decimals)),
        None => Ok(cast(values, &DataType::Int64)?.as_primitive::<Int64Type>().unary(i128::from)),
    }
}

pub(super) fn overflow() -> Error {
    Error::bad_value("arithmetic overflow in sum")
}

/// The state is a sum and a count. The sum is NULL once it has overflowed.
fn totals(sum_type: Type) -> Fold {
    fn add(state: &mut State, more: &Value<'_>, count: i64) {
        let [sum, counted] = &mut parts(state)[..] else { return };
        *counted = (counted.integer() + count).into();
        *sum = match &*sum {
            Value::Float(sum) => (sum + more.float()).into(),
            Value::Decimal(sum) if !more.is_null() => {
                let total = sum.checked_add(more.unscaled()).filter(|total| total.unsigned_abs() < 10u128.pow(38));
                total.map_or(Value::Null, Value::Decimal)
            }
            _ => Value::Null,
        };
    }
    let zero = if sum_type == WIDE { Value::Decimal(0) } else { Value::Float(0.0) };
    let add_row = |state: &mut State, row: &[Value<'_>]| {
        row[0].present().into_iter().for_each(|value| add(state, value, 1));
        Ok(())
    };
    let merge = |state: &mut State, other: &Value<'_>| {
        add(state, &other.list()[0], other.list()[1].integer());
        Ok(())
    };
    Fold::new(
        Type::structure([("sum", sum_type), ("count", Type::BigInt)]),
        Value::List(vec![zero, Value::Integer(0)]),
        add_row,
        merge,
    )
}

/// `finish` gets a sum and a count above 0, and gives `None` for an overflow.
fn exactly(result: Type, is_try: bool, finish: impl Fn(i128, i128) -> Option<i128> + Send + Sync + 'static) -> Fold {
    let totals = Fold { adds_digits: !result.is_span(), ..totals(WIDE) };
    totals.finishing(result.clone(), move |state| {
        let [sum, count] = [0, 1].map(|index| &state.list()[index]);
        if count.integer() == 0 {
            return Ok(Value::Null);
        }
        let typed = |number: i128| match result {
            Type::Decimal(precision, _) => decimal::fits(number, precision.into()).then_some(Value::Decimal(number)),
            _ => i64::try_from(number).ok().filter(|number| result.wrapped(*number) == *number).map(Value::Integer),
        };
        let value = sum.present().and_then(|sum| finish(sum.unscaled(), count.unscaled())).and_then(typed);
        value.or(is_try.then_some(Value::Null)).ok_or_else(overflow)
    })
}

pub(super) fn exact_sum(result: Type, is_try: bool) -> Fold {
    exactly(result, is_try, |sum, _| Some(sum))
}

fn mean(call: Call<'_>) -> Result<Aggregate> {
    let is_try = call.is_try();
    // Spark adds intervals in their own type, so their sum must fit it.
    let of_spans = |result: Type| {
        exactly(result.clone(), is_try, move |sum, count| {
            i64::try_from(sum).ok().filter(|sum| result.wrapped(*sum) == *sum)?;
            divide_span(sum, count).ok().map(i128::from)
        })
    };
    let fold = match call.type_of(0) {
        Type::YearMonth(..) => of_spans(Type::YEAR_TO_MONTH),
        Type::DayTime(..) => of_spans(Type::DAY_TO_SECOND),
        Type::Decimal(precision, scale) => {
            let result = Type::decimal(i32::from(precision) + 4, i32::from(scale) + 4);
            let finer = result.scale();
            let divide = decimal_operation(Operator::Divide, scale.into(), 0, finer);
            exactly(result, is_try, move |sum, count| divide(sum, count).ok())
        }
        _ => {
            let fold = totals(Type::Double).depending(Order::ByRounding).finishing(Type::Double, |state| {
                let count = state.list()[1].integer();
                Ok((count > 0).then(|| state.list()[0].float() / count as f64).into())
            });
            return fold.of(call.casting(0, &Type::Double));
        }
    };
    fold.of(call)
}

/// HyperLogLog with Spark's hash and size. Between a few hundred and a few thousand, Spark also corrects a bias.
fn estimate_distinct(call: Call<'_>) -> Result<Aggregate> {
    let error = call.constant(1)?.present().map_or(0.05, Value::float);
    let bits = (2.0 * (1.106 / error).log2()).ceil();
    if !(4.0..=18.0).contains(&bits) {
        return Err(call.invalid("needs a relative error from 0.0022 to 0.39"));
    }
    let bits = bits as u32;
    let own = call.type_of(0);
    let raise = move |state: &mut State, index: usize, rank: u8| {
        if state.is_null() {
            *state = vec![0; 1 << bits].into();
        }
        if let Value::Bytes(registers) = state {
            registers.to_mut()[index] = registers[index].max(rank);
        }
    };
    let add = move |state: &mut State, row: &[Value<'_>]| {
        for hash in row[0].present().map(|value| xxhash64(value, &own)).into_iter() {
            raise(state, (hash >> (64 - bits)) as usize, (hash << bits | 1 << (bits - 1)).leading_zeros() as u8 + 1);
        }
        Ok(())
    };
    let merge = move |state: &mut State, other: &Value<'_>| {
        other.bytes().iter().enumerate().for_each(|(index, rank)| raise(state, index, *rank));
        Ok(())
    };
    let finish = |state: &State| {
        let size = state.bytes().len() as f64;
        let empty = state.bytes().iter().filter(|rank| **rank == 0).count() as f64;
        let by_empty = size * (size / empty).ln();
        let harmonic: f64 = state.bytes().iter().map(|rank| 0.5f64.powi((*rank).into())).sum();
        let by_ranks = 0.7213 / (1.0 + 1.079 / size) * size * size / harmonic;
        Ok((if by_empty <= 2.5 * size { by_empty } else { by_ranks }.round() as i64).into())
    };
    Fold::new(Type::Binary, Value::Null, add, merge).finishing(Type::BigInt, finish).of(call)
}
