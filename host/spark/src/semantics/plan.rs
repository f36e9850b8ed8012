//! Gives each node of a plan Spark's meaning, from the leaves up, so that a node sees its inputs' final types.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, NullEquality};
use datafusion::error::Result as DfResult;
use datafusion::logical_expr::expr::Cast;
use datafusion::logical_expr::expr_rewriter::{NamePreserver, coerce_plan_expr_for_schema};
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{Distinct, Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, Union};
use datafusion::optimizer::analyzer::type_coercion::coerce_union_schema;

use super::rewrite::rewrite_expr;
use super::unify::{compare, leading_type, unify};
use super::{aggregate, subquery};
use crate::{Error, Result};

pub fn rewrite_plan(plan: LogicalPlan) -> Result<LogicalPlan> {
    rewrite_within(plan, &[])
}

/// `outer` holds the rows of the enclosing queries, the nearest first.
fn rewrite_within(plan: LogicalPlan, outer: &[&DFSchema]) -> Result<LogicalPlan> {
    let rewrite = |plan: LogicalPlan| {
        let schema = merge_schema(&plan.inputs());
        let names = NamePreserver::new(&plan);
        let enclosing = [&[&schema], outer].concat();
        let plan = plan.map_subqueries(|inner| Ok(Transformed::yes(rewrite_within(inner, &enclosing)?)))?.data;
        subquery::check(&plan)?;
        aggregate::check_order(&plan)?;
        check_set_operation(&plan)?;
        let compares_rows = match &plan {
            // `grouping` finds its argument among the keys by how it is written.
            LogicalPlan::Aggregate(aggregate) => !matches!(aggregate.group_expr[..], [Expr::GroupingSet(_)]),
            other => matches!(other, LogicalPlan::Sort(_)),
        };
        let plan = match plan {
            LogicalPlan::Distinct(Distinct::All(input)) => normalise_columns(&input)?.distinct()?.build()?,
            LogicalPlan::Union(union) => unify_union(&union)?,
            LogicalPlan::Values(values) => unify_values(values.values)?,
            other => {
                let rewrite = |expr: Expr| {
                    let name = names.save(&expr);
                    let mut expr = rewrite_expr(subquery::with_outer_types(expr, outer)?, &schema)?;
                    if compares_rows && !matches!(expr.clone().unalias(), Expr::AggregateFunction(_)) {
                        compare([&mut expr], &schema)?;
                    }
                    Ok(Transformed::yes(name.restore(expr)))
                };
                let rewrite_each = |expr: Expr| match expr {
                    Expr::GroupingSet(_) => expr.map_children(rewrite),
                    _ => rewrite(expr),
                };
                other.map_expressions(rewrite_each)?.data.recompute_schema()?
            }
        };
        Ok(Transformed::yes(plan))
    };
    Ok(plan.transform_up(rewrite)?.data)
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

/// `INTERSECT` and `EXCEPT` are planned as joins, which give the left side's values unconverted.
fn check_set_operation(plan: &LogicalPlan) -> Result<()> {
    let LogicalPlan::Join(join) = plan else { return Ok(()) };
    for (left, right) in join.on.iter().filter(|_| join.null_equality == NullEquality::NullEqualsNull) {
        let left = left.get_type(join.left.schema())?;
        let right = right.get_type(join.right.schema())?;
        let is_text_beside_other = left.is_string() && !right.is_string() && !right.is_null();
        if is_text_beside_other || matches!((left, right), (DataType::Date32, DataType::Timestamp(..))) {
            return Err(
                Error::unsupported("INTERSECT or EXCEPT of columns of different kinds").advise("CAST one to the other")
            );
        }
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
