//! Subqueries that DataFusion would answer wrongly. It tells NULL from false only in a plain `WHERE x NOT IN (...)`.

use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::expr::{Exists, InSubquery};
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{BinaryExpr, Expr, LogicalPlan, Operator};

use crate::{Error, Result};

pub(super) fn check(plan: &LogicalPlan) -> Result<()> {
    if plan.expressions().iter().any(|expr| expr.exists(|part| Ok(tests_a_total(part))).unwrap_or(true)) {
        return Err(Error::unsupported("a correlated EXISTS or IN over an aggregate with no GROUP BY")
            .advise("compare a scalar subquery instead"));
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

/// Such an aggregate has a row even where it has no input, and DataFusion would find none.
fn tests_a_total(expr: &Expr) -> bool {
    let (Expr::Exists(Exists { subquery, .. }) | Expr::InSubquery(InSubquery { subquery, .. })) = expr else {
        return false;
    };
    let is_total = |plan: &LogicalPlan| {
        Ok(
            matches!(plan, LogicalPlan::Aggregate(aggregate) if aggregate.group_expr.is_empty() && !plan.all_out_ref_exprs().is_empty()),
        )
    };
    subquery.subquery.exists(is_total).unwrap_or(true)
}

fn is_plain_not_in(condition: &Expr) -> bool {
    let (test, is_under_not) = if let Expr::Not(inner) = condition { (&**inner, true) } else { (condition, false) };
    matches!(test, Expr::InSubquery(test) if test.negated != is_under_not && test.subquery.outer_ref_columns.is_empty())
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
