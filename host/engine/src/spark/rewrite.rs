//! Gives a plan Spark's meaning. It runs before DataFusion's type coercion, from the leaves up.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, TimeUnit};
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::error::Result as DfResult;
use datafusion::logical_expr::expr::{AggregateFunction, Cast, ScalarFunction, TryCast};
use datafusion::logical_expr::expr_rewriter::{NamePreserver, coerce_plan_expr_for_schema};
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{
    AggregateUDF, BinaryExpr, Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, Operator, Union,
    WindowFunctionDefinition, cast, lit, when,
};
use datafusion::optimizer::analyzer::type_coercion::coerce_union_schema;
use serac_lake::types::{UTC, is_uuid};

use super::cast::{has_own_text, is_native};
use super::sum::CheckedSum;
use super::{Kernel, NAMED_CAST, arithmetic, guard};
use crate::{Error, Result};

/// Functions whose arguments are brought to one type.
const UNIFYING: &[&str] = &["coalesce", "nvl", "nvl2", "nullif", "greatest", "least", "array", "make_array", "nanvl"];

pub fn rewrite_plan(plan: LogicalPlan) -> Result<LogicalPlan> {
    let rewrite = |plan: LogicalPlan| {
        let (schema, names) = (merge_schema(&plan.inputs()), NamePreserver::new(&plan));
        let plan = match plan {
            LogicalPlan::Union(union) => unify_union(&union)?,
            LogicalPlan::Values(values) => unify_values(values.values)?,
            other => {
                let rewrite = |expr: Expr| {
                    let name = names.save(&expr);
                    Ok(Transformed::yes(name.restore(rewrite_expr(expr, &schema)?)))
                };
                other.map_expressions(rewrite)?.data.recompute_schema()?
            }
        };
        Ok(Transformed::yes(plan))
    };
    Ok(plan.transform_up_with_subqueries(rewrite)?.data)
}

pub fn rewrite_expr(expr: Expr, schema: &DFSchema) -> Result<Expr> {
    Ok(expr.transform_up(|expr| Ok(Transformed::yes(rewrite_node(expr, schema)?)))?.data)
}

fn rewrite_node(mut expr: Expr, schema: &DFSchema) -> Result<Expr> {
    use Operator::*;
    match &mut expr {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => match *op {
            Plus | Minus | Multiply | Divide | Modulo => {
                widen_date(left, right, schema)?;
                widen_date(right, left, schema)?;
                return Ok(arithmetic::plan(left, *op, right, schema)?.unwrap_or(expr));
            }
            And | Or => guard::conjunction(left, *op, right)?,
            StringConcat => spell_out([&mut **left, right], schema)?,
            Eq | NotEq | Lt | LtEq | Gt | GtEq | IsDistinctFrom | IsNotDistinctFrom => {
                compare([&mut **left, right], schema)?
            }
            _ => {}
        },
        // So that `n + 1` overflows where `n`'s type does, and functions that take an INT take it.
        Expr::Literal(ScalarValue::Int64(Some(number)), None) => return Ok(i32::try_from(*number).map_or(expr, lit)),
        Expr::Negative(value) if value.get_type(schema)?.is_integer() => {
            return Ok(arithmetic::plan(&lit(0i8), Minus, value, schema)?.unwrap_or(expr));
        }
        Expr::Cast(Cast { expr: value, field }) if !is_native(&value.to_field(schema)?.1, field) => {
            return spark_cast(value, field, false, schema);
        }
        Expr::TryCast(TryCast { expr: value, field }) => return spark_cast(value, field, true, schema),
        Expr::Between(between) => compare([&mut *between.expr, &mut between.low, &mut between.high], schema)?,
        Expr::InList(list) => compare([&mut *list.expr].into_iter().chain(&mut list.list), schema)?,
        Expr::Case(case) => {
            let (tests, results): (Vec<_>, Vec<_>) =
                case.when_then_expr.iter_mut().map(|(a, b)| (&mut **a, &mut **b)).unzip();
            compare(case.expr.as_deref_mut().into_iter().chain(tests), schema)?;
            unify(case.else_expr.as_deref_mut().into_iter().chain(results), schema)?;
            return guard::case(case.clone(), schema);
        }
        Expr::ScalarFunction(ScalarFunction { func, args }) => match func.name() {
            NAMED_CAST => return Ok(args.swap_remove(0)),
            "round" => {
                return rounded(Expr::ScalarFunction(ScalarFunction::new_udf(func.clone(), args.clone())), args, schema);
            }
            "if" if args.len() == 3 => {
                let (otherwise, then, condition) = (args.remove(2), args.remove(1), args.remove(0));
                return rewrite_node(when(condition, then).otherwise(otherwise)?, schema);
            }
            name if UNIFYING.contains(&name) => unify(args, schema)?,
            "concat" | "concat_ws" => spell_out(args, schema)?,
            _ => {}
        },
        Expr::AggregateFunction(AggregateFunction { func, params }) if !params.distinct => {
            check_sum(func, &params.args, schema)?
        }
        Expr::WindowFunction(window) if !window.params.distinct => {
            if let WindowFunctionDefinition::AggregateUDF(function) = &mut window.fun {
                check_sum(function, &window.params.args, schema)?;
            }
        }
        _ => {}
    }
    Ok(expr)
}

fn spark_cast(value: &Expr, to: &Field, null_on_error: bool, schema: &DFSchema) -> Result<Expr> {
    let (_, from) = value.to_field(schema)?;
    super::cast::cast(&arrow::array::new_empty_array(from.data_type()), &from, to, null_on_error)?;
    Ok(Kernel::Cast { null_on_error }.call(vec![value.clone()], to.clone()))
}

/// DataFusion would round a double to the decimal beside it. Spark widens the decimal, and compares a UUID with text.
fn unify<'a>(operands: impl IntoIterator<Item = &'a mut Expr>, schema: &DFSchema) -> Result<()> {
    let operands =
        operands.into_iter().map(|operand| Ok((operand.to_field(schema)?.1, operand))).collect::<Result<Vec<_>>>()?;
    let has_float = operands.iter().any(|(field, _)| field.data_type().is_floating());
    let uuid = operands.iter().map(|(field, _)| field.clone()).find(|field| is_uuid(field));
    for (field, operand) in operands {
        match (field.data_type(), &uuid) {
            (DataType::Decimal128(..), _) if has_float => *operand = cast(operand.clone(), DataType::Float64),
            (DataType::Utf8 | DataType::Utf8View, Some(uuid)) => *operand = spark_cast(operand, uuid, false, schema)?,
            _ => {}
        }
    }
    Ok(())
}

fn spell_out<'a>(operands: impl IntoIterator<Item = &'a mut Expr>, schema: &DFSchema) -> Result<()> {
    for operand in operands {
        let (_, field) = operand.to_field(schema)?;
        if field.data_type().is_nested() {
            return Err(Error::unsupported("concatenating nested values"));
        }
        if has_own_text(&field) || field.data_type().is_primitive() || *field.data_type() == DataType::Boolean {
            *operand = spark_cast(operand, &Field::new("", DataType::Utf8, true), false, schema)?;
        }
    }
    Ok(())
}

/// Operands that are compared: floats as Spark orders them, with one zero and one NaN.
fn compare<'a>(operands: impl IntoIterator<Item = &'a mut Expr>, schema: &DFSchema) -> Result<()> {
    let mut operands: Vec<_> = operands.into_iter().collect();
    unify(operands.iter_mut().map(|operand| &mut **operand), schema)?;
    for operand in operands {
        let (_, field) = operand.to_field(schema)?;
        if field.data_type().is_floating() {
            *operand = Kernel::Normalise.call(vec![operand.clone()], Field::new("", field.data_type().clone(), true));
        }
    }
    Ok(())
}

/// A date plus hours is a timestamp. DataFusion would drop the hours.
fn widen_date(date: &mut Expr, interval: &Expr, schema: &DFSchema) -> Result<()> {
    let is_whole_days =
        matches!(interval, Expr::Literal(ScalarValue::IntervalMonthDayNano(Some(span)), _) if span.nanoseconds == 0);
    let is_interval = matches!(interval.get_type(schema)?, DataType::Interval(_) | DataType::Duration(_));
    if is_interval && !is_whole_days && date.get_type(schema)? == DataType::Date32 {
        *date = cast(date.clone(), DataType::Timestamp(TimeUnit::Microsecond, Some(UTC.into())));
    }
    Ok(())
}

/// Rounding a decimal shortens its scale too.
fn rounded(call: Expr, arguments: &[Expr], schema: &DFSchema) -> Result<Expr> {
    let digits = match arguments {
        [_] => 0,
        [_, Expr::Literal(ScalarValue::Int32(Some(digits)), _)] => (*digits).clamp(0, 38) as i8,
        _ => return Ok(call),
    };
    match call.get_type(schema)? {
        DataType::Decimal128(precision, scale) if digits < scale => {
            let shorter = DataType::Decimal128((precision + 1).saturating_sub((scale - digits) as u8).max(1), digits);
            spark_cast(&call, &Field::new("", shorter, true), false, schema)
        }
        _ => Ok(call),
    }
}

fn check_sum(function: &mut Arc<AggregateUDF>, arguments: &[Expr], schema: &DFSchema) -> Result<()> {
    if let ("sum", [value]) = (function.name(), arguments) {
        let data_type = value.get_type(schema)?;
        if data_type.is_integer() || matches!(data_type, DataType::Decimal128(..)) {
            *function = Arc::new(CheckedSum::default().into());
        }
    }
    Ok(())
}

/// Settles a union's types now, since the nodes above it are rewritten by them.
fn unify_union(union: &Union) -> DfResult<LogicalPlan> {
    let coerced = coerce_union_schema(&union.inputs)?;
    let fields = coerced.iter().enumerate().map(|(column, (qualifier, field))| {
        let has_float = union.inputs.iter().any(|input| input.schema().field(column).data_type().is_floating());
        let data_type =
            if has_float && field.data_type().is_decimal() { &DataType::Float64 } else { field.data_type() };
        (qualifier.cloned(), Arc::new(field.as_ref().clone().with_data_type(data_type.clone())))
    });
    let schema = DFSchema::new_with_metadata(fields.collect(), Default::default())?;
    let inputs = union.inputs.iter().map(|input| coerce_plan_expr_for_schema((**input).clone(), &schema).map(Arc::new));
    Ok(LogicalPlan::Union(Union::try_new_with_loose_types(inputs.collect::<DfResult<_>>()?)?))
}

/// The planner has already cast each cell to a type of its own choosing, which is undone here and chosen again.
fn unify_values(mut rows: Vec<Vec<Expr>>) -> DfResult<LogicalPlan> {
    let no_columns = DFSchema::empty();
    for cell in rows.iter_mut().flatten() {
        let planned = std::mem::take(cell);
        let written = match planned {
            Expr::Cast(Cast { expr, field }) if field.name().is_empty() => *expr,
            other => other,
        };
        *cell = rewrite_expr(written, &no_columns)?;
    }
    for column in 0..rows.first().map_or(0, Vec::len) {
        unify(rows.iter_mut().map(|row| &mut row[column]), &no_columns)?;
    }
    LogicalPlanBuilder::values(rows)?.build()
}

/// After coercion: refuses the places that [`unify`] does not reach, rather than round a double there.
pub fn check_no_lossy_coercion(plan: &LogicalPlan) -> Result<()> {
    plan.apply_with_subqueries(|node| {
        let schema = merge_schema(&node.inputs());
        node.apply_expressions(|expr| Ok(check_no_lossy_cast(expr, &schema).map(|()| TreeNodeRecursion::Continue)?))
    })?;
    Ok(())
}

pub fn check_no_lossy_cast(expr: &Expr, schema: &DFSchema) -> Result<()> {
    let is_lossy = |expr: &Expr| match expr {
        Expr::Cast(cast) if cast.field.data_type().is_decimal() => {
            Ok(cast.expr.get_type(schema).is_ok_and(|t| t.is_floating()))
        }
        _ => Ok(false),
    };
    if expr.exists(is_lossy)? {
        return Err(Error::unsupported("mixing a DOUBLE and a DECIMAL here").advise("CAST one to the other"));
    }
    Ok(())
}
