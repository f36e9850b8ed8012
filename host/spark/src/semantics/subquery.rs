//! Subqueries that DataFusion would answer wrongly. It tells NULL from false only in a plain `WHERE column NOT IN (...)`.

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, ExprSchema, JoinType};
use datafusion::logical_expr::expr::{Exists, InSubquery};
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{BinaryExpr, Expr, LogicalPlan, Operator};

use crate::{Error, Result};

pub(super) fn check(plan: &LogicalPlan) -> Result<()> {
    for expr in plan.expressions() {
        expr.apply(|part| Ok(check_correlation(part).map(|()| TreeNodeRecursion::Continue)?))?;
    }
    let is_sound = match plan {
        LogicalPlan::Filter(filter) => split_conjunction(&filter.predicate)
            .into_iter()
            .all(|part| is_plain_not_in(part) || only_asks_for_true(part)),
        other => other.expressions().iter().all(has_no_test),
    };
    let advice = "use NOT EXISTS, or a join";
    if is_sound { Ok(()) } else { Err(Error::unsupported("a subquery of IN or NOT IN in this place").advise(advice)) }
}

/// DataFusion lifts a correlated condition to the top of its subquery, past steps whose results depend on it.
fn check_correlation(expr: &Expr) -> Result<()> {
    let (Expr::Exists(Exists { subquery, .. })
    | Expr::InSubquery(InSubquery { subquery, .. })
    | Expr::ScalarSubquery(subquery)) = expr
    else {
        return Ok(());
    };
    let whole = &*subquery.subquery;
    let is_scalar = matches!(expr, Expr::ScalarSubquery(_));
    let outer = whole.all_out_ref_exprs();
    let check = |step: &LogicalPlan| {
        let obstacle = match step {
            LogicalPlan::SubqueryAlias(_) => return check_not_hidden(step, &outer),
            LogicalPlan::Aggregate(aggregate) => match aggregate.group_expr[..] {
                [] if !is_scalar => "an aggregate with no GROUP BY in EXISTS or IN",
                [Expr::GroupingSet(_)] => "grouping sets",
                _ => return Ok(()),
            },
            LogicalPlan::Window(_) => "a window function",
            LogicalPlan::Limit(limit) if limit.skip.is_some() || !std::ptr::eq(step, whole) => "LIMIT or OFFSET",
            LogicalPlan::Join(join) if join.join_type != JoinType::Inner => "an outer, semi or anti join",
            _ => return Ok(()),
        };
        if step.all_out_ref_exprs().is_empty() {
            return Ok(());
        }
        Err(Error::unsupported(format!("a correlated condition under {obstacle}")).advise("use a join"))
    };
    if !outer.is_empty() {
        whole.apply(|step| Ok(check(step).map(|()| TreeNodeRecursion::Continue)?))?;
    }
    Ok(())
}

/// A `USING` join drops one side's key, and its name would then mean an outer table's column.
fn check_not_hidden(table: &LogicalPlan, outer: &[Expr]) -> Result<()> {
    let own = table.schema().columns();
    match outer.iter().find(|outer| matches!(outer, Expr::OuterReferenceColumn(_, column) if own.contains(column))) {
        Some(Expr::OuterReferenceColumn(_, column)) => {
            let error =
                Error::unsupported(format!("`{column}`, where a subquery and its outer query both have that table,"));
            Err(error.advise("give the tables different aliases"))
        }
        _ => Ok(()),
    }
}

fn is_plain_not_in(condition: &Expr) -> bool {
    let (test, is_under_not) = if let Expr::Not(inner) = condition { (&**inner, true) } else { (condition, false) };
    matches!(test, Expr::InSubquery(test) if test.negated != is_under_not && test.subquery.outer_ref_columns.is_empty() && test.expr.any_column_refs())
}

fn only_asks_for_true(condition: &Expr) -> bool {
    match condition {
        Expr::InSubquery(test) => !test.negated,
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::And | Operator::Or, right }) => {
            only_asks_for_true(left) && only_asks_for_true(right)
        }
        other => has_no_test(other),
    }
}

fn has_no_test(expr: &Expr) -> bool {
    expr.exists(|part| Ok(matches!(part, Expr::InSubquery(_) | Expr::SetComparison(_)))).is_ok_and(|has_one| !has_one)
}

/// An outer column keeps the type that it was planned with, though the rewrite may have changed that since.
pub(super) fn with_outer_types(expr: Expr, outer: &[&DFSchema]) -> Result<Expr> {
    if outer.is_empty() {
        return Ok(expr);
    }
    let refresh = |mut expr: Expr| {
        if let Expr::OuterReferenceColumn(field, column) = &mut expr
            && let Some(present) = outer.iter().find_map(|rows| rows.field_from_column(column).ok())
        {
            *field = present.clone();
        }
        Ok(Transformed::yes(expr))
    };
    Ok(expr.transform_up(refresh)?.data)
}
