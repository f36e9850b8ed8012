//! `IN` lists. DataFusion merges two lists about one value as sets, as if neither it nor an item could be NULL, and
//! as if items that are spelt differently must differ.

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::expr::InList;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator, cast, lit};

use crate::Result;

/// Leaves only plain constants in the list, and compares the other items one by one.
pub(super) fn in_list(InList { expr, list, negated }: InList) -> Expr {
    let (constants, others): (Vec<_>, Vec<_>) =
        list.into_iter().partition(|item| expr.is_volatile() || is_constant(item));
    let compare = |item| if negated { (*expr).clone().not_eq(item) } else { (*expr).clone().eq(item) };
    let listed = (!constants.is_empty()).then(|| (*expr).clone().in_list(constants, negated));
    let tests = listed.into_iter().chain(others.into_iter().map(compare));
    tests.reduce(if negated { Expr::and } else { Expr::or }).unwrap_or(lit(negated))
}

fn is_constant(item: &Expr) -> bool {
    match item {
        Expr::Literal(value, _) => !value.is_null(),
        Expr::Cast(cast) => is_constant(&cast.expr),
        Expr::ScalarFunction(call) if matches!(call.name(), "cast" | "normalise") => call.args.iter().all(is_constant),
        _ => false,
    }
}

/// Hides `right` if it could be merged with a list in `left`. The union of two lists is sound, and is left alone.
pub(super) fn keep_apart(left: &Expr, operator: Operator, right: &mut Expr) -> Result<()> {
    let is_negation = |expr: &Expr| Ok(matches!(expr, Expr::Not(_) | Expr::InList(InList { negated: true, .. })));
    if operator == Operator::Or && !right.exists(is_negation)? {
        return Ok(());
    }
    let subjects = listed_subjects(right)?;
    if !subjects.is_empty() && listed_subjects(left)?.iter().any(|subject| subjects.contains(subject)) {
        *right = cast(std::mem::take(right), DataType::Int8).eq(lit(1i8));
    }
    Ok(())
}

/// The values that are tested against a list, or against alternatives that will become one.
fn listed_subjects(condition: &Expr) -> Result<Vec<&Expr>> {
    let mut subjects = Vec::new();
    condition.apply(|part| {
        match part {
            Expr::InList(list) => subjects.push(&*list.expr),
            Expr::BinaryExpr(BinaryExpr { op: Operator::Or, right, .. }) => {
                if let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) = &**right {
                    subjects.extend(
                        [(left, right), (right, left)].iter().filter(|(_, b)| !b.any_column_refs()).map(|(a, _)| &***a),
                    );
                }
            }
            _ => {}
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(subjects)
}
