//! Keeps a computation that can fail away from the rows that a condition is there to shield it from.

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::utils::split_binary;
use datafusion::logical_expr::{BinaryExpr, Case, Expr, ExprSchemable, Operator, Volatility, binary_expr, cast, lit};

use crate::Result;

const FALLIBLE: &[&str] = &[
    "add",
    "cast",
    "div",
    "divide",
    "element_at",
    "multiply",
    "parse_time",
    "pmod",
    "remainder",
    "subscript",
    "subtract",
];

fn may_fail(expr: &Expr) -> Result<bool> {
    Ok(expr.exists(|part| {
        Ok(matches!(part, Expr::ScalarFunction(call) if FALLIBLE.contains(&call.name()) && part.any_column_refs()))
    })?)
}

/// In `b <> 0 AND a / b > 1`, the left side shields the right. DataFusion would evaluate both on every row.
pub(super) fn conjunction(left: Expr, operator: Operator, right: Expr) -> Result<Expr> {
    // A guarded equality can be no join key, so it is guarded only where the left side is about its columns.
    let may_be_key = matches!(&right, Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq | Operator::IsNotDistinctFrom, right })
        if left.any_column_refs() && right.any_column_refs());
    let is_exempt = operator == Operator::And && may_be_key && !right.column_refs().is_subset(&left.column_refs());
    let unrepeatable = |expr: &Expr| match expr {
        Expr::ScalarFunction(call) => Ok(call.func.signature().volatility == Volatility::Volatile),
        _ => Ok(matches!(
            expr,
            Expr::Exists(_) | Expr::InSubquery(_) | Expr::ScalarSubquery(_) | Expr::OuterReferenceColumn(..)
        )),
    };
    if is_exempt || !may_fail(&right)? || left.exists(unrepeatable)? || right.exists(unrepeatable)? {
        return Ok(binary_expr(left, operator, right));
    }
    // Each earlier term is tested in turn, without its own guard, so that the whole does not double at each term.
    let terms: Vec<_> = split_binary(&left, operator).into_iter().map(unguarded).collect();
    let number = |condition| cast(condition, DataType::Int16);
    if terms.iter().any(|term| size(term) > MAX_REPEATED_SIZE.max(size(&right))) {
        // Where AND and OR alternate, it would double all the same. This form repeats the right side instead.
        let decisive = i16::from(operator == Operator::Or);
        let open = number(binary_expr(lit(ScalarValue::Boolean(None)), operator, right.clone()));
        let mut whole = datafusion::logical_expr::case(number(left));
        return Ok(whole
            .when(lit(decisive), lit(decisive))
            .when(lit(1 - decisive), number(right))
            .otherwise(open)?
            .eq(lit(1i16)));
    }
    let decides = |term: Expr| if operator == Operator::And { term.is_false() } else { term.is_true() };
    let skips = terms.into_iter().map(|term| (decides(term).into(), lit(SKIPPED).into()));
    Ok(binary_expr(
        left,
        operator,
        Expr::Case(Case::new(None, skips.collect(), Some(number(right).into()))).eq(lit(1i16)),
    ))
}

const MAX_REPEATED_SIZE: usize = 256;

/// The number of nodes, with a list as one.
fn size(expr: &Expr) -> usize {
    let mut size = 0;
    _ = expr.apply(|part| {
        size += 1;
        Ok(if matches!(part, Expr::InList(_)) { TreeNodeRecursion::Jump } else { TreeNodeRecursion::Continue })
    });
    size
}

/// A guarded term's value where an earlier term has decided the whole.
const SKIPPED: ScalarValue = ScalarValue::Int16(None);

fn unguarded(term: &Expr) -> Expr {
    if let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, .. }) = term
        && let Expr::Case(Case { when_then_expr, else_expr: Some(value), .. }) = &**left
        && when_then_expr.iter().all(|(_, result)| **result == lit(SKIPPED))
        && let Expr::Cast(value) = &**value
    {
        return (*value.expr).clone();
    }
    term.clone()
}

/// DataFusion turns a boolean `CASE` into `AND` and `OR`, which shield nothing.
pub(super) fn case(case: Case, schema: &DFSchema) -> Result<Expr> {
    let whole = Expr::Case(case.clone());
    let is_at_risk = whole.get_type(schema)? == DataType::Boolean && may_fail(&whole)?;
    Ok(if is_at_risk { as_numbers(case) } else { whole })
}

fn as_numbers(mut case: Case) -> Expr {
    for result in case.when_then_expr.iter_mut().map(|(_, result)| result).chain(&mut case.else_expr) {
        **result = cast(std::mem::take(result), DataType::Int8);
    }
    Expr::Case(case).eq(lit(1i8))
}
