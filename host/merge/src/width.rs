//! DataFusion counts a batch in rows, so a query over large rows needs a smaller count.

use datafusion::common::ScalarValue;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::{Expr, LogicalPlan};
use serac_lake::sizes::BATCH_BYTES;
use serac_source::iceberg::IcebergProvider;
use serac_spark::Result;

use crate::Context;

/// Functions whose result is as many times larger as a number among their arguments says.
const MULTIPLYING: [&str; 5] = ["repeat", "space", "lpad", "rpad", "array_repeat"];
/// What is assumed of a value that such a function repeats, unless it is written out.
const ASSUMED_BYTES: usize = 32;

impl Context {
    /// The same context, with batches that suit the rows which a plan reads and makes.
    pub async fn fitted_to(&self, plan: &LogicalPlan) -> Result<Self> {
        let mut tables = Vec::new();
        let mut made = 0usize;
        let mut rebatches = false;
        plan.apply_with_subqueries(|node| {
            match node {
                LogicalPlan::TableScan(scan) => tables.extend(source_as_provider(&scan.source).ok()),
                LogicalPlan::Projection(_) | LogicalPlan::SubqueryAlias(_) => {}
                _ => rebatches = true,
            }
            node.apply_expressions(|expr| {
                expr.apply(|part| {
                    made = made.saturating_add(bytes_made_by(part));
                    Ok(TreeNodeRecursion::Continue)
                })
            })
        })?;
        // A scan cuts its own batches by bytes.
        let tables = tables.iter().filter(|_| rebatches).filter_map(|table| table.downcast_ref::<IcebergProvider>());
        let read = futures::future::try_join_all(tables.map(IcebergProvider::row_bytes).collect::<Vec<_>>()).await?;
        Ok(self.for_rows_of(read.into_iter().fold(made, usize::saturating_add)))
    }

    pub fn for_rows_of(&self, row_bytes: usize) -> Self {
        let rows = (BATCH_BYTES / row_bytes.max(1)).max(1);
        if rows >= self.state.config().batch_size() {
            return self.clone();
        }
        self.configured(|options| options.execution.batch_size = rows)
    }
}

fn bytes_made_by(expr: &Expr) -> usize {
    let Expr::ScalarFunction(call) = expr else { return 0 };
    let Some(name) = MULTIPLYING.into_iter().find(|name| call.name().ends_with(name)) else { return 0 };
    let count = call.args.iter().filter_map(literal).filter(|value| value.data_type().is_integer());
    let count = count.filter_map(|value| value.to_string().parse::<usize>().ok()).max().unwrap_or(0);
    let text = call.args.first().and_then(literal).and_then(|value| value.try_as_str()?.map(str::len));
    count.saturating_mul(if name.ends_with("repeat") { text.unwrap_or(ASSUMED_BYTES) } else { 1 })
}

/// Also through the casts that planning puts round it.
fn literal(expr: &Expr) -> Option<&ScalarValue> {
    match expr {
        Expr::Literal(value, _) => Some(value),
        Expr::Cast(cast) => literal(&cast.expr),
        Expr::ScalarFunction(call) if call.name().contains("cast") => literal(call.args.first()?),
        _ => None,
    }
}
