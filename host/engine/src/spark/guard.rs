//! Keeps a computation that can fail away from the rows that a condition is there to shield it from.

use std::collections::HashSet;

use arrow::datatypes::DataType;
use datafusion::common::DFSchema;
use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::{Case, Expr, ExprSchemable, Operator, Volatility, cast, lit};

use crate::Result;

/// These fail on ordinary values, such as a zero.
const PARTIAL: &[&str] = &["divide", "div", "remainder", "pmod", "subscript", "element_at"];
/// These fail on values that are malformed or huge.
const CHECKED: &[&str] = &["cast", "add", "subtract", "multiply", "to_date", "to_timestamp_micros"];

fn calls(expr: &Expr, names: &[&str]) -> Result<bool> {
    Ok(expr.exists(|part| {
        Ok(matches!(part, Expr::ScalarFunction(call) if names.contains(&call.name()) && part.any_column_refs()))
    })?)
}

/// In `b <> 0 AND a / b > 1`, the left side shields the right. DataFusion would evaluate both on every row.
pub(super) fn conjunction(left: &Expr, operator: Operator, right: &mut Expr) -> Result<()> {
    // A guarded side can be no join key, so a lesser risk is guarded only where the left side is about its columns.
    let is_about_right = right.column_refs().is_subset(&left.column_refs().into_iter().collect::<HashSet<_>>());
    let unrepeatable = |expr: &Expr| match expr {
        Expr::ScalarFunction(call) => Ok(call.func.signature().volatility == Volatility::Volatile),
        _ => Ok(matches!(
            expr,
            Expr::Exists(_) | Expr::InSubquery(_) | Expr::ScalarSubquery(_) | Expr::OuterReferenceColumn(..)
        )),
    };
    let is_at_risk = calls(right, PARTIAL)? || (is_about_right && calls(right, CHECKED)?);
    if is_at_risk && !left.exists(unrepeatable)? && !right.exists(unrepeatable)? {
        let undecided =
            if operator == Operator::And { left.clone().is_not_false() } else { left.clone().is_not_true() };
        *right = as_numbers(Case::new(None, vec![(undecided.into(), right.clone().into())], None));
    }
    Ok(())
}

/// DataFusion turns a boolean `CASE` into `AND` and `OR`, which shield nothing.
pub(super) fn case(case: Case, schema: &DFSchema) -> Result<Expr> {
    let whole = Expr::Case(case.clone());
    let is_at_risk =
        whole.get_type(schema)? == DataType::Boolean && (calls(&whole, PARTIAL)? || calls(&whole, CHECKED)?);
    Ok(if is_at_risk { as_numbers(case) } else { whole })
}

fn as_numbers(mut case: Case) -> Expr {
    for result in case.when_then_expr.iter_mut().map(|(_, result)| result).chain(&mut case.else_expr) {
        **result = cast(std::mem::take(result), DataType::Int8);
    }
    Expr::Case(case).eq(lit(1i8))
}
