//! Gives a plan Spark's meaning. It runs before DataFusion's type coercion, from the leaves up.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, TimeUnit};
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion, TreeNodeRewriter};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::error::Result as DfResult;
use datafusion::functions::core::expr_fn::coalesce;
use datafusion::logical_expr::expr::{Cast, ScalarFunction, TryCast};
use datafusion::logical_expr::expr_rewriter::{NamePreserver, coerce_plan_expr_for_schema};
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{
    BinaryExpr, Case, Distinct, Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, Operator, Union,
    WindowFunctionDefinition, cast, lit,
};
use datafusion::optimizer::analyzer::type_coercion::{TypeCoercionRewriter, coerce_union_schema};
use serac_lake::types::UTC;

use super::cast::is_native;
use super::scalars::COALESCE;
use super::unify::{compare, leading_type, unify};
use super::{Kernel, NAMED_CAST, aggregate, arithmetic, guard, membership, round, spell, subquery};
use crate::{Error, Result};

/// Functions whose arguments are brought to one type.
const UNIFYING: &[&str] = &["array", "make_array", "nanvl"];

pub fn rewrite_plan(plan: LogicalPlan) -> Result<LogicalPlan> {
    rewrite_within(plan, &[])
}

/// `outer` holds the rows of the enclosing queries, the nearest first.
fn rewrite_within(plan: LogicalPlan, outer: &[&DFSchema]) -> Result<LogicalPlan> {
    let rewrite = |plan: LogicalPlan| {
        let (schema, names) = (merge_schema(&plan.inputs()), NamePreserver::new(&plan));
        let enclosing = [&[&schema], outer].concat();
        let plan = plan.map_subqueries(|inner| Ok(Transformed::yes(rewrite_within(inner, &enclosing)?)))?.data;
        subquery::check(&plan)?;
        aggregate::check_order(&plan)?;
        let compares_rows = matches!(plan, LogicalPlan::Aggregate(_) | LogicalPlan::Sort(_));
        let plan = match plan {
            LogicalPlan::Distinct(Distinct::All(input)) => normalise_columns(&input)?.distinct()?.build()?,
            LogicalPlan::Union(union) => unify_union(&union)?,
            LogicalPlan::Values(values) => unify_values(values.values)?,
            other => {
                let rewrite = |expr: Expr| {
                    let name = names.save(&expr);
                    let mut expr = rewrite_expr(subquery::with_outer_types(expr, outer)?, &schema)?;
                    if compares_rows
                        && !matches!(expr.clone().unalias(), Expr::AggregateFunction(_) | Expr::GroupingSet(_))
                    {
                        compare([&mut expr], &schema)?;
                    }
                    Ok(Transformed::yes(name.restore(expr)))
                };
                other.map_expressions(rewrite)?.data.recompute_schema()?
            }
        };
        Ok(Transformed::yes(plan))
    };
    Ok(plan.transform_up(rewrite)?.data)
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
            And | Or => {
                membership::keep_apart(left, *op, right)?;
                return guard::conjunction(std::mem::take(left), *op, std::mem::take(right));
            }
            StringConcat => spell::operands([&mut **left, right], schema)?,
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
        Expr::InSubquery(test) => {
            let rows = &*test.subquery.subquery;
            let (mut member, field) =
                (Expr::Column(rows.schema().qualified_field(0).into()), test.expr.to_field(schema)?.1);
            let common = leading_type([&field, &rows.schema().fields()[0]].into_iter());
            if let Some(common) = common.filter(|common| {
                common.data_type().is_floating() || field.data_type() != rows.schema().field(0).data_type()
            }) {
                let like = || cast(lit(ScalarValue::Null), common.data_type().clone());
                compare([&mut *test.expr, &mut like()], schema)?;
                compare([&mut member, &mut like()], rows.schema())?;
                test.subquery.subquery =
                    Arc::new(LogicalPlanBuilder::from(rows.clone()).project([member.alias("__member")])?.build()?);
            }
        }
        Expr::Between(between) => compare([&mut *between.expr, &mut between.low, &mut between.high], schema)?,
        Expr::InList(list) => {
            compare([&mut *list.expr].into_iter().chain(&mut list.list), schema)?;
            return Ok(membership::in_list(list.clone()));
        }
        Expr::Case(case) => {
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
                let (otherwise, then, condition) = (args.remove(2), args.remove(1), args.remove(0));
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
            aggregate::check_frame(&window.params.window_frame)?;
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

fn normalise_columns(plan: &LogicalPlan) -> Result<LogicalPlanBuilder> {
    let rows = LogicalPlanBuilder::from(plan.clone());
    if plan.schema().fields().iter().all(|field| !field.data_type().is_floating()) {
        return Ok(rows);
    }
    let normalised = plan.schema().columns().into_iter().map(|column| {
        let mut value = Expr::Column(column.clone());
        compare([&mut value], plan.schema()).map(|()| value.alias_qualified(column.relation, column.name))
    });
    Ok(rows.project(normalised.collect::<Result<Vec<_>>>()?)?)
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

/// Settles a union's types now, since the nodes above it are rewritten by them.
fn unify_union(union: &Union) -> DfResult<LogicalPlan> {
    let coerced = coerce_union_schema(&union.inputs)?;
    let fields = coerced.iter().enumerate().map(|(column, (qualifier, field))| {
        let leading = leading_type(union.inputs.iter().map(|input| &input.schema().fields()[column]));
        let data_type = leading.as_ref().unwrap_or(field).data_type();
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
