//! The rows of files, which go into the target as they are.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::FieldRef;
use async_trait::async_trait;
use futures::TryStreamExt;
use futures::stream::BoxStream;
use serac_lake::spec::NestedFieldRef;
use serac_lake::types::arrow_schema;
use serac_spark::{Error, Result};

use crate::actions::{RowActions, Value};
use crate::write::Sink;

#[async_trait]
pub trait Loader: Send + Sync {
    /// Each batch has some of these columns, and comes with its file's name.
    fn batches(&self, columns: &[NestedFieldRef]) -> Result<BoxStream<'static, Result<(String, RecordBatch)>>>;

    /// Stores what must be stored before the rows are committed.
    async fn finish(&self) -> Result<()>;
}

/// One worker writes them all, so that rows keep their order.
pub(super) async fn load(loader: &dyn Loader, sink: &Arc<Sink>) -> Result<()> {
    let worker_sink = sink.for_worker(0);
    let table = arrow_schema(sink.columns())?;
    let mut batches = loader.batches(sink.columns())?;
    while let Some((file, batch)) = batches.try_next().await? {
        let value = |(field, values): (&FieldRef, &ArrayRef)| {
            Ok::<_, Error>(Value {
                path: vec![table.index_of(field.name())?],
                values: values.clone(),
                field: field.clone(),
            })
        };
        let values = batch.schema_ref().fields().iter().zip(batch.columns()).map(value).collect::<Result<_>>()?;
        worker_sink.count_read(batch.num_rows());
        worker_sink.apply(RowActions::Insert(batch.num_rows(), values)).await.map_err(|error| error.context(file))?;
    }
    if sink.is_dry() { Ok(()) } else { loader.finish().await }
}
