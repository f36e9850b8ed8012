//! `UPDATE` and `DELETE`. A query locates the rows, so their conditions and values may hold subqueries.

use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Int64Type;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::logical_expr::LogicalPlan;
use futures::TryStreamExt;

use super::in_parallel;
use super::write::{Outlet, Sink, Value};
use crate::Result;
use crate::scope::Scope;

pub struct Edit {
    /// Gives each row's file and position. For an update, its old columns follow, and then the new values.
    pub query: LogicalPlan,
    /// Where each new value goes. A delete has none.
    pub assigned: Arc<[Vec<usize>]>,
}

impl Edit {
    pub(super) async fn run(&self, scope: &Scope, sink: &Arc<Sink>) -> Result<()> {
        self.apply(scope.streams(&self.query).await?, sink).await
    }

    pub(super) async fn apply(&self, streams: Vec<SendableRecordBatchStream>, sink: &Arc<Sink>) -> Result<()> {
        let workers = streams.into_iter().enumerate().map(|(worker, mut stream)| {
            let (outlet, assigned) = (sink.outlet(worker), self.assigned.clone());
            async move {
                while let Some(batch) = stream.try_next().await? {
                    apply(&batch, &assigned, &outlet).await?;
                }
                Ok(())
            }
        });
        in_parallel(workers.collect()).await.map(drop)
    }
}

async fn apply(batch: &RecordBatch, assigned: &[Vec<usize>], outlet: &Outlet) -> Result<()> {
    let [files, positions] = [0, 1].map(|column| batch.column(column).as_primitive::<Int64Type>().values());
    let mut start = 0;
    for run in files.chunk_by(|a, b| a == b) {
        outlet.remove(run[0] as usize, &positions[start..start + run.len()], !assigned.is_empty())?;
        start += run.len();
    }
    if assigned.is_empty() || batch.num_rows() == 0 {
        return Ok(());
    }
    let first_value = batch.num_columns() - assigned.len();
    let paths = (0..first_value - 2).map(|column| vec![column]).chain(assigned.iter().cloned());
    let columns = batch.columns().iter().zip(batch.schema_ref().fields()).skip(2);
    let values =
        paths.zip(columns).map(|(path, (values, field))| Value { path, values: values.clone(), field: field.clone() });
    let values = values.collect();
    outlet.add_updated(batch.num_rows(), values).await
}
