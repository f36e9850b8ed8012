//! Gives an expression Spark's meaning. It runs before DataFusion's type coercion, from the leaves up.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, TimeUnit};
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRewriter};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::functions::core::expr_fn::coalesce;
use datafusion::logical_expr::expr::{Cast, ScalarFunction, TryCast};
use datafusion::logical_expr::{
    BinaryExpr, Case, Expr, ExprSchemable, LogicalPlanBuilder, Operator, WindowFunctionDefinition, cast, lit,
};
use datafusion::optimizer::analyzer::type_coercion::TypeCoercionRewriter;
use serac_core::types::UTC;

use super::cast::is_native;
use super::kernel::Kernel;
use super::scalars::{AS_TEXT, COALESCE};
use super::unify::{compare, leading_type, unify};
use super::{NAMED_CAST, aggregate, arithmetic, guard, membership, nanoseconds, round, spell, window};
use crate::{Error, Result};

/// Functions whose arguments are brought to one type.
const UNIFYING: &[&str] = &["array", "make_array", "nanvl"];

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
            And | Or => {
                membership::keep_apart(left, *op, right)?;
                return guard::conjunction(std::mem::take(left), *op, std::mem::take(right));
            }
            StringConcat => spell::operands([&mut **left, right], schema)?,
            Eq | NotEq | Lt | LtEq | Gt | GtEq | IsDistinctFrom | IsNotDistinctFrom => {
                nanoseconds::align([&mut **left, right], schema)?;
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
        Expr::InSubquery(test) => {
            let rows = &*test.subquery.subquery;
            let mut member = Expr::Column(rows.schema().qualified_field(0).into());
            let field = test.expr.to_field(schema)?.1;
            let common = leading_type([&field, &rows.schema().fields()[0]].into_iter());
            if nanoseconds::are_mixed(&[field.data_type().clone(), rows.schema().field(0).data_type().clone()]) {
                *test.expr = nanoseconds::since_epoch(&test.expr, schema)?;
                let member = nanoseconds::since_epoch(&member, rows.schema())?.alias("__member");
                test.subquery.subquery = Arc::new(LogicalPlanBuilder::from(rows.clone()).project([member])?.build()?);
            } else if let Some(common) = common.filter(|common| {
                common.data_type().is_floating() || field.data_type() != rows.schema().field(0).data_type()
            }) {
                let like = || cast(lit(ScalarValue::Null), common.data_type().clone());
                compare([&mut *test.expr, &mut like()], schema)?;
                compare([&mut member, &mut like()], rows.schema())?;
                test.subquery.subquery =
                    Arc::new(LogicalPlanBuilder::from(rows.clone()).project([member.alias("__member")])?.build()?);
            }
        }
        Expr::Between(between) => {
            nanoseconds::align([&mut *between.expr, &mut between.low, &mut between.high], schema)?;
            compare([&mut *between.expr, &mut between.low, &mut between.high], schema)?
        }
        Expr::InList(list) => {
            nanoseconds::align([&mut *list.expr].into_iter().chain(&mut list.list), schema)?;
            compare([&mut *list.expr].into_iter().chain(&mut list.list), schema)?;
            return Ok(membership::in_list(list.clone()));
        }
        Expr::Case(case) => {
            let tests = case.when_then_expr.iter_mut().map(|(test, _)| &mut **test);
            nanoseconds::align(case.expr.as_deref_mut().into_iter().chain(tests), schema)?;
            let (tests, results): (Vec<_>, Vec<_>) =
                case.when_then_expr.iter_mut().map(|(a, b)| (&mut **a, &mut **b)).unzip();
            compare(case.expr.as_deref_mut().into_iter().chain(tests), schema)?;
            unify(case.else_expr.as_deref_mut().into_iter().chain(results), schema)?;
            // Until it is coerced, a CASE claims the type of its first result.
            return match TypeCoercionRewriter::new(schema).f_up(expr)?.data {
                Expr::Case(case) => guard::case(case, schema),
                other => Ok(other),
            };
        }
        Expr::ScalarFunction(ScalarFunction { func, args }) => match func.name() {
            NAMED_CAST if args.get(1) == Some(&lit(aggregate::MEAN)) => {
                let Some(shorter) = aggregate::mean_type(&args[0].get_type(schema)?) else {
                    return Ok(args.swap_remove(0));
                };
                return spark_cast(&args[0], &Field::new("", shorter, true), false, schema);
            }
            NAMED_CAST => return Ok(args.swap_remove(0)),
            AS_TEXT if args.len() == 1 => {
                if !args[0].get_type(schema)?.is_binary() {
                    spell::operands(&mut *args, schema)?;
                }
                return Ok(args.swap_remove(0));
            }
            COALESCE => {
                unify(&mut *args, schema)?;
                // DataFusion evaluates each argument twice, which nesting would multiply.
                let flattened = std::mem::take(args).into_iter().flat_map(|argument| match argument {
                    Expr::ScalarFunction(inner) if inner.name() == "coalesce" => inner.args,
                    other => vec![other],
                });
                return Ok(coalesce(flattened.collect()));
            }
            "greatest" | "least" => compare(args, schema)?,
            "round" => {
                return round::plan(
                    Expr::ScalarFunction(ScalarFunction::new_udf(func.clone(), args.clone())),
                    args,
                    schema,
                );
            }
            "if" if args.len() == 3 => {
                let otherwise = args.remove(2);
                let then = args.remove(1);
                let condition = args.remove(0);
                return choice(condition, then, otherwise, schema);
            }
            // The result keeps the first argument's type.
            "nullif" if args.len() == 2 && !is_plain_pair(&args[0], &args[1], schema)? => {
                let is_equal = rewrite_node(args[0].clone().eq(args[1].clone()), schema)?;
                return choice(is_equal, lit(ScalarValue::Null), args.swap_remove(0), schema);
            }
            "array_max" | "array_min" if args.len() == 1 => {
                if let DataType::List(element) = args[0].get_type(schema)? {
                    aggregate::check_is_flat(func.name(), element.data_type())?;
                }
            }
            name if UNIFYING.contains(&name) => unify(args, schema)?,
            "concat" | "concat_ws" => spell::operands(args, schema)?,
            _ => spell::arguments(func, args, schema)?,
        },
        Expr::Like(like) if !like.expr.get_type(schema)?.is_nested() => spell::operands([&mut *like.expr], schema)?,
        Expr::AggregateFunction(call) => {
            aggregate::order_nested_extreme(call, schema)?;
            aggregate::rewrite(&mut call.func, &mut call.params.args, call.params.distinct, schema)?
        }
        Expr::WindowFunction(window) => {
            window::settle_frame(&mut window.params, schema)?;
            let order = window.params.order_by.iter_mut().map(|sort| &mut sort.expr);
            window.params.partition_by.iter_mut().chain(order).try_for_each(|key| compare([key], schema))?;
            if let WindowFunctionDefinition::AggregateUDF(function) = &mut window.fun {
                aggregate::rewrite(function, &mut window.params.args, window.params.distinct, schema)?;
            }
        }
        _ => {}
    }
    Ok(expr)
}

fn choice(condition: Expr, then: Expr, otherwise: Expr, schema: &DFSchema) -> Result<Expr> {
    rewrite_node(Expr::Case(Case::new(None, vec![(condition.into(), then.into())], Some(otherwise.into()))), schema)
}

/// Whether DataFusion compares the two as Spark does, and converts neither.
fn is_plain_pair(left: &Expr, right: &Expr, schema: &DFSchema) -> Result<bool> {
    let data_type = left.get_type(schema)?;
    Ok(data_type == right.get_type(schema)? && !data_type.is_floating())
}

pub(super) fn spark_cast(value: &Expr, to: &Field, null_on_error: bool, schema: &DFSchema) -> Result<Expr> {
    let (_, from) = value.to_field(schema)?;
    if matches!(from.data_type(), DataType::Interval(_) | DataType::Duration(_)) && to.data_type().is_string() {
        return Err(Error::unsupported("an interval as text"));
    }
    super::cast::cast(&arrow::array::new_empty_array(from.data_type()), &from, to, null_on_error)?;
    Ok(Kernel::Cast { null_on_error }.call(vec![value.clone()], to.clone()))
}

/// A date plus hours is a timestamp. DataFusion would drop the hours.
fn widen_date(date: &mut Expr, interval: &Expr, schema: &DFSchema) -> Result<()> {
    let is_interval = matches!(interval.get_type(schema)?, DataType::Interval(_) | DataType::Duration(_));
    if is_interval && !is_whole_days(interval) && date.get_type(schema)? == DataType::Date32 {
        *date = cast(date.clone(), DataType::Timestamp(TimeUnit::Microsecond, Some(UTC.into())));
    }
    Ok(())
}

fn is_whole_days(interval: &Expr) -> bool {
    match interval {
        Expr::Literal(ScalarValue::IntervalMonthDayNano(Some(span)), _) => span.nanoseconds == 0,
        Expr::Literal(value, _) => value.is_null(),
        Expr::BinaryExpr(BinaryExpr { left, right, .. }) => is_whole_days(left) && is_whole_days(right),
        Expr::Case(case) => case
            .when_then_expr
            .iter()
            .map(|(_, result)| result)
            .chain(&case.else_expr)
            .all(|result| is_whole_days(result)),
        Expr::Cast(Cast { expr, .. }) | Expr::Negative(expr) => is_whole_days(expr),
        Expr::ScalarFunction(call) => call.name() == "make_interval" && call.args.len() <= 4,
        _ => false,
    }
}
