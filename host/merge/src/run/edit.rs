//! `UPDATE` and `DELETE`. A query locates the rows, so their conditions and values may hold subqueries.

use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Int64Type;
use datafusion::execution::SendableRecordBatchStream;
use futures::TryStreamExt;
use serac_spark::Result;

use crate::actions::Value;
use crate::parallel::in_parallel;
use crate::write::{Removal, Sink, WorkerSink};
use crate::{Edit, TargetFiles};

impl Edit {
    /// The streams are of its query.
    pub async fn apply(&self, streams: Vec<SendableRecordBatchStream>, sink: &Arc<Sink>) -> Result<()> {
        let workers = streams.into_iter().enumerate().map(|(worker, mut stream)| {
            let worker_sink = sink.for_worker(worker);
            let files = self.files.clone();
            let assigned = self.assigned.clone();
            async move {
                while let Some(batch) = stream.try_next().await? {
                    apply(&batch, &files, &assigned, &worker_sink).await?;
                }
                Ok(())
            }
        });
        in_parallel(workers.collect()).await.map(drop)
    }
}

async fn apply(
    batch: &RecordBatch,
    files: &TargetFiles,
    assigned: &[Vec<usize>],
    worker_sink: &WorkerSink,
) -> Result<()> {
    let removal = if assigned.is_empty() { Removal::Delete } else { Removal::Update };
    let [file_indexes, positions] = [0, 1].map(|column| batch.column(column).as_primitive::<Int64Type>().values());
    let mut start = 0;
    for run in file_indexes.chunk_by(|a, b| a == b) {
        worker_sink.remove(&files.scanned(run[0] as usize)?, &positions[start..start + run.len()], removal)?;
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
    worker_sink.add_updated(batch.num_rows(), values).await
}
