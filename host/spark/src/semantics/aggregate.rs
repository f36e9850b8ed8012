//! Aggregates that DataFusion would wrap around, cut short or order otherwise.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::DFSchema;
use datafusion::functions_aggregate::first_last::first_value_udaf;
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::{AggregateUDF, Expr, ExprSchemable, LogicalPlan, cast};

use super::sum::CheckedSum;
use super::unify::compare;
use crate::{Error, Result};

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
        (name @ ("min" | "max"), other) if other.is_nested() => check_is_flat(name, &other)?,
        (name, float) if float.is_floating() && (is_distinct || ["min", "max"].contains(&name)) => {
            compare([value], schema)?
        }
        _ => {}
    }
    Ok(())
}

/// DataFusion's `min` and `max` take a NULL member for the greatest. A sort takes it for the least, as Spark does.
pub(super) fn order_nested_extreme(
    AggregateFunction { func, params }: &mut AggregateFunction,
    schema: &DFSchema,
) -> Result<()> {
    if let ("min" | "max", [value]) = (func.name(), &params.args[..])
        && value.get_type(schema)?.is_nested()
    {
        let is_min = func.name() == "min";
        let has_value = value.clone().is_not_null();
        params.order_by = vec![value.clone().sort(is_min, is_min)];
        params.filter = Some(params.filter.take().into_iter().fold(has_value, |all, own| all.and(*own)).into());
        *func = first_value_udaf();
        params.distinct = false;
    }
    Ok(())
}

pub(super) fn check_is_flat(function: &str, data_type: &DataType) -> Result<()> {
    if data_type.is_nested() {
        let error = Error::unsupported(format!("`{function}` of structs or arrays here"));
        return Err(error.advise("use first_value with an ORDER BY, or sort_array"));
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

/// Spark lets a subquery's `ORDER BY` decide which row is first. DataFusion gives rows to an aggregate in any order.
pub(super) fn check_order(plan: &LogicalPlan) -> Result<()> {
    let LogicalPlan::Aggregate(aggregate) = plan else { return Ok(()) };
    let passes_order = |plan: &&LogicalPlan| {
        matches!(
            plan,
            LogicalPlan::Projection(_) | LogicalPlan::SubqueryAlias(_) | LogicalPlan::Filter(_) | LogicalPlan::Limit(_)
        )
    };
    let source = std::iter::successors(Some(&*aggregate.input), |plan| plan.inputs().first().copied())
        .find(|plan| !passes_order(plan));
    let depends_on_order = |call: &Expr| {
        matches!(call.clone().unalias(), Expr::AggregateFunction(call)
            if call.params.order_by.is_empty() && ["first_value", "last_value", "collect_list"].contains(&call.func.name()))
    };
    if matches!(source, Some(LogicalPlan::Sort(_))) && aggregate.aggr_expr.iter().any(depends_on_order) {
        let error = Error::unsupported("`first`, `last` or `collect_list` in the order of a subquery");
        return Err(error.advise("use max_by, min_by, sort_array or a window"));
    }
    Ok(())
}
