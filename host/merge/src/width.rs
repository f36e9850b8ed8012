//! DataFusion counts a batch in rows, so a query over large rows needs a smaller count.

use std::any::Any;
use std::sync::Arc;

use serac_lake::sizes::BATCH_BYTES;
use serac_source::iceberg::IcebergProvider;
use serac_spark::plan::Operator;
use serac_spark::{Expr, Plan, Result, Type};

use crate::Context;

/// Functions whose result is as many times larger as a number among their arguments says.
const MULTIPLYING: [&str; 5] = ["repeat", "space", "lpad", "rpad", "array_repeat"];
/// What is assumed of a value that such a function repeats, unless it is written out.
const ASSUMED_BYTES: usize = 32;

impl Context {
    /// Prepares a plan. Returns the same context, with batches that suit the rows which it reads and makes.
    pub async fn fitted_to(&self, plan: &Plan) -> Result<Self> {
        plan.prepare().await?;
        let mut tables = Vec::new();
        let mut made = 0usize;
        let mut rebatches = false;
        plan.for_each_node(&mut |node| {
            match node.operator() {
                Operator::Scan { table, .. } => tables.push(table.clone() as Arc<dyn Any + Send + Sync>),
                Operator::Project(_) => {}
                _ => rebatches = true,
            }
            for expr in node.operator().expressions() {
                expr.for_each_part(&mut |part| made = made.saturating_add(bytes_made_by(part)));
            }
        });
        // A scan cuts its own batches by bytes.
        let tables = tables.iter().filter(|_| rebatches).filter_map(|table| table.downcast_ref::<IcebergProvider>());
        let read = futures::future::try_join_all(tables.map(IcebergProvider::row_bytes).collect::<Vec<_>>()).await?;
        Ok(self.for_rows_of(read.into_iter().fold(made, usize::saturating_add)))
    }

    pub fn for_rows_of(&self, row_bytes: usize) -> Self {
        let rows = (BATCH_BYTES / row_bytes.max(1)).max(1);
        if rows >= self.batch_rows() {
            return self.clone();
        }
        self.configured(|options| options.execution.batch_size = rows)
    }
}

fn bytes_made_by(expr: &Expr) -> usize {
    let Some(name) = expr.function_name().filter(|name| MULTIPLYING.contains(name)) else { return 0 };
    let constant = |argument: &Expr| argument.is_constant().then(|| argument.constant().ok()).flatten();
    let counts = expr.children().iter().filter(|argument| argument.data_type().is_integral()).filter_map(constant);
    let count = counts.filter_map(|count| usize::try_from(count.integer()).ok()).max().unwrap_or(0);
    let text = expr.children().first().filter(|first| *first.data_type() == Type::String).and_then(constant);
    let repeated_bytes = text.map_or(ASSUMED_BYTES, |text| text.text().len());
    count.saturating_mul(if name.ends_with("repeat") { repeated_bytes } else { 1 })
}
