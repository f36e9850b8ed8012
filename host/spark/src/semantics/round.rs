//! `round`, which takes halves away from zero.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array};
use arrow::compute::{binary, cast};
use arrow::datatypes::{DataType, Field, Float64Type, Int32Type};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::{Expr, ExprSchemable, lit};

use super::kernel::Kernel;
use super::rewrite::spark_cast;
use crate::Result;

/// Rounding a decimal shortens its scale too.
pub(super) fn plan(call: Expr, arguments: &[Expr], schema: &DFSchema) -> Result<Expr> {
    let data_type = call.get_type(schema)?;
    let digits = match arguments {
        [value, digits @ ..] if data_type.is_floating() => {
            let digits = digits.first().cloned().unwrap_or(lit(0));
            return Ok(Kernel::Round.call(vec![value.clone(), digits], Field::new("", data_type, true)));
        }
        [_] => 0,
        [_, Expr::Literal(ScalarValue::Int32(Some(digits)), _)] => (*digits).clamp(0, 38) as i8,
        _ => return Ok(call),
    };
    match data_type {
        DataType::Decimal128(precision, scale) if digits < scale => {
            let shorter = DataType::Decimal128((precision + 1).saturating_sub((scale - digits) as u8).max(1), digits);
            spark_cast(&call, &Field::new("", shorter, true), false, schema)
        }
        _ => Ok(call),
    }
}

pub(super) fn floats(values: &ArrayRef, digits: &ArrayRef, result: &DataType) -> Result<ArrayRef> {
    let values = cast(values, &DataType::Float64)?;
    let digits = cast(digits, &DataType::Int32)?;
    let rounded: Float64Array =
        binary(values.as_primitive::<Float64Type>(), digits.as_primitive::<Int32Type>(), |value, digits| {
            rounded(value, digits.into()).unwrap_or(value)
        })?;
    Ok(cast(&(Arc::new(rounded) as ArrayRef), result)?)
}

/// Spark rounds the shortest decimal that gives the double, so 1.005 goes up. `None` if there is nothing to round.
fn rounded(value: f64, digits: i64) -> Option<f64> {
    let shortest = format!("{value:e}");
    let (mantissa, exponent) = shortest.split_once('e')?;
    let fraction = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i64);
    let dropped = Some(fraction - exponent.parse::<i64>().ok()? - digits).filter(|dropped| *dropped > 0)?;
    let whole = mantissa.replace('.', "").parse::<i128>().ok()?;
    let unit = 10i128.pow(dropped.min(20) as u32);
    format!("{}e{}", (whole + whole.signum() * unit / 2) / unit, -digits).parse().ok()
}
