use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Schema};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::execute_stream;
use futures::StreamExt;
use serac_spark::ast::Statement;
use serac_spark::{Error, Result, Sql};

use crate::Rows;
use crate::binder::Binder;
use crate::scope::Scope;

/// The plan of the query that a statement is, or explains.
pub(super) async fn plan(binder: &mut Binder, sql: &Sql) -> Result<LogicalPlan> {
    let mut statement = binder.bind(sql).await?;
    if let Statement::Explain(inner, _) = statement {
        statement = *inner;
    }
    match statement {
        Statement::Query(query) => binder.analyzer.query(*query),
        _ => Err(Error::unsupported("EXPLAIN of this kind of statement")),
    }
}

pub(super) async fn run(scope: &Scope, sql: &Sql) -> Result<Rows> {
    let mut binder = Binder::new(scope);
    let plan = plan(&mut binder, sql).await?;
    let scope = scope.fitted_to(&plan).await?;
    let stream = execute_stream(scope.physical(&plan).await?, scope.state.task_ctx())?;
    let computed = stream.schema();
    let fields = plan.schema().fields().iter().zip(computed.fields()).map(|(planned, computed)| {
        Field::new(binder.analyzer.heading(planned.name()), computed.data_type().clone(), true)
            .with_metadata(planned.metadata().clone())
    });
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    let headed = schema.clone();
    let batches = stream.map(move |batch| {
        let (_, columns, rows) = batch?.into_parts();
        Ok(RecordBatch::try_new_with_options(
            headed.clone(),
            columns,
            &RecordBatchOptions::new().with_row_count(Some(rows)),
        )?)
    });
    Ok(Rows { schema, batches: batches.boxed() })
}
