//! Steps in which no row has a target: inserts and transforms. Their rows stream, and are never staged.

use std::sync::Arc;

use datafusion::execution::SendableRecordBatchStream;
use futures::TryStreamExt;
use serac_spark::Result;

use crate::pairs::Pairs;
use crate::parallel::in_parallel;
use crate::write::Sink;
use crate::{Append, Side};

impl Append {
    /// The streams are of [`Self::rows`].
    pub async fn apply(&self, streams: Vec<SendableRecordBatchStream>, sink: &Arc<Sink>) -> Result<()> {
        let columns: Arc<[usize]> = self.source_columns().into();
        let workers = streams.into_iter().enumerate().map(|(worker, mut stream)| {
            let worker_sink = sink.for_worker(worker);
            let decider = self.decider.clone();
            let columns = columns.clone();
            async move {
                while let Some(batch) = stream.try_next().await? {
                    worker_sink.count_read(batch.num_rows());
                    if batch.num_rows() > 0 {
                        decider
                            .decide(
                                Side::SourceOnly,
                                Pairs::of_source(&columns, batch.columns(), batch.num_rows()),
                                &worker_sink,
                            )
                            .await?;
                    }
                }
                Ok(())
            }
        });
        in_parallel(workers.collect()).await.map(drop)
    }
}
