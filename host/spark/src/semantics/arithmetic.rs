//! Arithmetic as in Spark's ANSI mode: overflow and division by zero are errors, and `/` keeps the fraction.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Decimal128Array, Float64Array};
use arrow::compute::kernels::numeric;
use arrow::compute::try_binary;
use arrow::datatypes::{DataType, Decimal128Type, Field, Float32Type, Float64Type, i256};
use arrow::error::ArrowError;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::{Expr, ExprSchemable, Operator, cast};

use super::kernel::Kernel;
use crate::Result;

const MAX_PRECISION: i32 = 38;
/// The fewest fraction digits that Spark leaves a decimal result with.
const MIN_SCALE: i32 = 6;

/// `left operator right` with Spark's types, unless DataFusion's own meaning is the same.
pub(super) fn plan(left: &Expr, operator: Operator, right: &Expr, schema: &DFSchema) -> Result<Option<Expr>> {
    use DataType::{Decimal128, Float32, Float64, Int64, Null};
    let (left_type, right_type) = match (left.get_type(schema)?, right.get_type(schema)?) {
        (Null, known) | (known, Null) => (known.clone(), known),
        both => both,
    };
    let call = |operator, (left_type, right_type): (DataType, DataType), result: DataType| {
        let arguments = vec![cast(left.clone(), left_type), cast(right.clone(), right_type)];
        Kernel::Arithmetic(operator).call(arguments, Field::new("", result, true))
    };
    let same = |operator, common: DataType| call(operator, (common.clone(), common.clone()), common);
    let is_float = left_type.is_floating() || right_type.is_floating();
    Ok(match operator {
        _ if !left_type.is_numeric() || !right_type.is_numeric() => None,
        Operator::Divide if is_float || (left_type.is_integer() && right_type.is_integer()) => {
            Some(same(operator, Float64))
        }
        _ if is_float => {
            Some(same(operator, if left_type == Float32 && right_type == Float32 { Float32 } else { Float64 }))
        }
        _ if left_type.is_integer() && right_type.is_integer() => {
            let is_signed = left_type.is_signed_integer() && right_type.is_signed_integer();
            Some(same(operator, if is_signed { left_type.max(right_type) } else { Int64 }))
        }
        _ => {
            let left = as_decimal(left, &left_type);
            let right = as_decimal(right, &right_type);
            let decimal = |(precision, scale): (i32, i32)| Decimal128(precision as u8, scale as i8);
            Some(call(operator, (decimal(left), decimal(right)), decimal(decimal_result(operator, left, right))))
        }
    })
}

/// Precision and scale.
fn as_decimal(operand: &Expr, data_type: &DataType) -> (i32, i32) {
    match (operand, data_type) {
        (Expr::Literal(ScalarValue::Int32(Some(value)), _), _) => (value.unsigned_abs().max(1).ilog10() as i32 + 1, 0),
        (_, DataType::Decimal128(precision, scale)) => {
            (i32::from(*precision) - i32::from(*scale).min(0), i32::from(*scale).max(0))
        }
        (_, DataType::Int8) => (3, 0),
        (_, DataType::Int16) => (5, 0),
        (_, DataType::Int32) => (10, 0),
        _ => (20, 0),
    }
}

fn decimal_result(operator: Operator, (p1, s1): (i32, i32), (p2, s2): (i32, i32)) -> (i32, i32) {
    let (whole, scale) = match operator {
        Operator::Multiply => (p1 - s1 + p2 - s2 + 1, s1 + s2),
        Operator::Divide => (p1 - s1 + s2, MIN_SCALE.max(s1 + p2 + 1)),
        Operator::Modulo => ((p1 - s1).min(p2 - s2), s1.max(s2)),
        _ => ((p1 - s1).max(p2 - s2) + 1, s1.max(s2)),
    };
    if whole + scale <= MAX_PRECISION {
        (whole + scale, scale)
    } else {
        (MAX_PRECISION, (MAX_PRECISION - whole).max(scale.min(MIN_SCALE)))
    }
}

pub(super) fn apply(operator: Operator, left: &ArrayRef, right: &ArrayRef, result: &DataType) -> Result<ArrayRef> {
    Ok(match (operator, result) {
        (_, DataType::Decimal128(..)) => {
            Arc::new(decimals(operator, left.as_primitive(), right.as_primitive(), result)?)
        }
        (Operator::Plus, _) => numeric::add(left, right)?,
        (Operator::Minus, _) => numeric::sub(left, right)?,
        (Operator::Multiply, _) => numeric::mul(left, right)?,
        (_, DataType::Float64) => {
            let divide = |a: f64, b: f64| match operator {
                _ if b == 0.0 => Err(ArrowError::DivideByZero),
                Operator::Modulo => Ok(a % b),
                _ => Ok(a / b),
            };
            let quotients: Float64Array =
                try_binary(left.as_primitive::<Float64Type>(), right.as_primitive::<Float64Type>(), divide)?;
            Arc::new(quotients)
        }
        (Operator::Modulo, _) => numeric::rem(left, right)?,
        _ => numeric::div(left, right)?,
    })
}

/// Computes in 256 bits, and rounds half away from zero.
fn decimals(
    operator: Operator,
    left: &Decimal128Array,
    right: &Decimal128Array,
    result: &DataType,
) -> Result<Decimal128Array> {
    let &DataType::Decimal128(precision, scale) = result else { return Ok(Decimal128Array::new_null(0)) };
    let s1 = i32::from(left.scale());
    let s2 = i32::from(right.scale());
    let scale = i32::from(scale);
    let ten_to = |power: i32| i256::from(10).wrapping_pow(power.max(0) as u32);
    let common = s1.max(s2);
    // The result is `combine(a * left_factor, b * right_factor) / reduction`.
    let (left_factor, right_factor, reduction) = match operator {
        Operator::Multiply => (i256::ONE, i256::ONE, ten_to(s1 + s2 - scale)),
        Operator::Divide => (ten_to(scale + s2 - s1), ten_to(s1 - s2 - scale), i256::ONE),
        _ => (ten_to(common - s1), ten_to(common - s2), ten_to(common - scale)),
    };
    let limit = ten_to(precision.into());
    let compute = |a: i128, b: i128| {
        if b == 0 && matches!(operator, Operator::Divide | Operator::Modulo) {
            return Err(ArrowError::DivideByZero);
        }
        let exact = i256::from_i128(a).checked_mul(left_factor).zip(i256::from_i128(b).checked_mul(right_factor));
        let value = exact.and_then(|(a, b)| match operator {
            Operator::Plus => a.checked_add(b),
            Operator::Minus => a.checked_sub(b),
            Operator::Multiply => a.checked_mul(b),
            Operator::Modulo => a.checked_rem(b),
            _ => Some(divide_rounding(a, b)),
        });
        let value = value.map(|value| divide_rounding(value, reduction)).filter(|value| value.wrapping_abs() < limit);
        value.map(i256::as_i128).ok_or_else(|| {
            ArrowError::ArithmeticOverflow(format!("a result does not fit decimal({precision},{scale})"))
        })
    };
    Ok(try_binary::<_, _, _, Decimal128Type>(left, right, compute)?.with_data_type(result.clone()))
}

fn divide_rounding(dividend: i256, divisor: i256) -> i256 {
    if divisor == i256::ONE {
        return dividend;
    }
    let quotient = dividend / divisor;
    let remainder = (dividend % divisor).wrapping_abs();
    if remainder >= divisor.wrapping_abs() - remainder {
        quotient + dividend.signum() * divisor.signum()
    } else {
        quotient
    }
}

/// Spark takes -0.0 for 0.0, and all NaNs for one value.
pub fn normalised(key: &ArrayRef) -> ArrayRef {
    match key.data_type() {
        DataType::Float32 => Arc::new(
            key.as_primitive::<Float32Type>().unary::<_, Float32Type>(|v| if v.is_nan() { f32::NAN } else { v + 0.0 }),
        ),
        DataType::Float64 => Arc::new(
            key.as_primitive::<Float64Type>().unary::<_, Float64Type>(|v| if v.is_nan() { f64::NAN } else { v + 0.0 }),
        ),
        _ => key.clone(),
    }
}
