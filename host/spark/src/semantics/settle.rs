//! Expressions that stand outside any plan.

use arrow::datatypes::DataType;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, DFSchemaRef};
use datafusion::execution::SessionState;
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{Expr, ExprSchemable, cast};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;

use super::plan::check_no_lossy_cast;
use super::rewrite::rewrite_expr;
use crate::syntax::types::type_name;
use crate::{Error, Result};

/// `expr` with Spark's meaning and settled types.
pub fn settle(expr: Expr, schema: &DFSchemaRef, state: &SessionState) -> Result<Expr> {
    if expr.exists(|part| {
        Ok(matches!(part, Expr::Exists(_) | Expr::InSubquery(_) | Expr::ScalarSubquery(_) | Expr::SetComparison(_)))
    })? {
        return Err(
            Error::unsupported("a subquery here").advise("put it in a SELECT that gives the statement its rows")
        );
    }
    if expr.exists(|part| Ok(matches!(part, Expr::AggregateFunction(_) | Expr::WindowFunction(_) | Expr::Unnest(_))))? {
        return Err(Error::invalid("an aggregate, window or generator function cannot stand here"));
    }
    let context =
        SimplifyContext::builder().with_schema(schema.clone()).with_config_options(state.config_options().clone());
    let simplifier = ExprSimplifier::new(context.build());
    let coerced = simplifier.coerce(rewrite_expr(expr, schema)?, schema)?;
    check_no_lossy_cast(&coerced, schema)?;
    Ok(simplifier.simplify(coerced)?)
}

pub fn as_condition(expr: Expr, schema: &DFSchema) -> Result<Expr> {
    let (_, field) = expr.to_field(schema)?;
    match field.data_type() {
        DataType::Boolean => Ok(expr),
        DataType::Null => Ok(cast(expr, DataType::Boolean)),
        _ => Err(Error::invalid(format!("a condition must be a boolean, and this one has type {}", type_name(&field)))),
    }
}
