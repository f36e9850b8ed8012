//! Aggregates that DataFusion would wrap around, cut short or order otherwise.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::DFSchema;
use datafusion::logical_expr::{AggregateUDF, Expr, ExprSchemable, cast};

use super::sum::CheckedSum;
use super::unify::compare;
use crate::Result;

/// Marks the result of `avg`. A mean of decimals is computed with one more digit, and rounded at the mark.
pub const MEAN: &str = "mean";
/// Past this, the mean's own four digits leave no room for another.
const MAX_WIDENED_SCALE: i8 = 31;

pub(super) fn rewrite(
    function: &mut Arc<AggregateUDF>,
    arguments: &mut [Expr],
    is_distinct: bool,
    schema: &DFSchema,
) -> Result<()> {
    let [value] = arguments else { return Ok(()) };
    match (function.name(), value.get_type(schema)?) {
        ("sum", whole) if is_distinct && whole.is_integer() => {
            *value = cast(value.clone(), DataType::Decimal128(20, 0))
        }
        ("sum", exact) if !is_distinct && (exact.is_integer() || matches!(exact, DataType::Decimal128(..))) => {
            *function = Arc::new(CheckedSum::default().into());
        }
        ("avg", DataType::Decimal128(precision, scale)) if scale <= MAX_WIDENED_SCALE => {
            *value = cast(value.clone(), DataType::Decimal128((precision + 1).min(38), scale + 1));
        }
        (name, float) if float.is_floating() && (is_distinct || ["min", "max"].contains(&name)) => {
            compare([value], schema)?
        }
        _ => {}
    }
    Ok(())
}

/// The type that a marked mean is rounded to, if it has a digit too many.
pub(super) fn mean_type(computed: &DataType) -> Option<DataType> {
    match computed {
        DataType::Decimal128(precision, scale) if *scale <= MAX_WIDENED_SCALE + 5 => {
            Some(DataType::Decimal128(if *precision < 38 { precision - 1 } else { 38 }, scale - 1))
        }
        _ => None,
    }
}
