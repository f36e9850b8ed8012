//! The rows of files, which go into the target as they are.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::FieldRef;
use futures::TryStreamExt;
use serac_lake::types::arrow_schema;
use serac_spark::{Error, Result};

use crate::Loader;
use crate::actions::{RowActions, Value};
use crate::write::Sink;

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
