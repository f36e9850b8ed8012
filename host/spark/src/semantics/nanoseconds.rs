//! Comparing timestamps in nanoseconds with coarser ones, and with dates.
//!
//! Neither type holds the other: microseconds cut, and nanoseconds end in 2262. So both become decimals.

use arrow::datatypes::{DataType, Field, TimeUnit};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::{Expr, ExprSchemable, cast, lit};
use serac_core::types::UTC;

use super::rewrite::spark_cast;
use crate::Result;

const COUNT: DataType = DataType::Decimal128(38, 0);

pub(super) fn are_mixed(types: &[DataType]) -> bool {
    let is_fine = |data_type: &DataType| matches!(data_type, DataType::Timestamp(TimeUnit::Nanosecond, _));
    let is_time = |data_type: &DataType| matches!(data_type, DataType::Timestamp(..) | DataType::Date32);
    types.iter().any(is_fine)
        && types.iter().any(|data_type| is_time(data_type) && !is_fine(data_type))
        && types.iter().all(|data_type| is_time(data_type) || data_type.is_string() || data_type.is_null())
}

/// Only for operands whose values are not the result.
pub(super) fn align<'a>(operands: impl IntoIterator<Item = &'a mut Expr>, schema: &DFSchema) -> Result<()> {
    let operands: Vec<_> = operands.into_iter().collect();
    let types = operands.iter().map(|operand| operand.get_type(schema)).collect::<Result<Vec<_>, _>>()?;
    if are_mixed(&types) {
        for operand in operands {
            *operand = since_epoch(operand, schema)?;
        }
    }
    Ok(())
}

pub(super) fn since_epoch(time: &Expr, schema: &DFSchema) -> Result<Expr> {
    let tick: i128 = match time.get_type(schema)? {
        DataType::Date32 => 86_400_000_000_000,
        DataType::Timestamp(TimeUnit::Second, _) => 1_000_000_000,
        DataType::Timestamp(TimeUnit::Millisecond, _) => 1_000_000,
        DataType::Timestamp(TimeUnit::Microsecond, _) => 1000,
        DataType::Timestamp(TimeUnit::Nanosecond, _) => 1,
        DataType::Null => return Ok(cast(time.clone(), COUNT)),
        _ => {
            let zoned = DataType::Timestamp(TimeUnit::Nanosecond, Some(UTC.into()));
            return since_epoch(&spark_cast(time, &Field::new("", zoned, true), false, schema)?, schema);
        }
    };
    let ticks = cast(cast(time.clone(), DataType::Int64), COUNT);
    Ok(ticks * lit(ScalarValue::Decimal128(Some(tick), 38, 0)))
}
