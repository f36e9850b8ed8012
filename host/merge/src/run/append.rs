//! Steps in which no row has a target: inserts, transforms and loads. Their rows stream, and are never staged.

use std::sync::Arc;

use datafusion::execution::SendableRecordBatchStream;
use futures::TryStreamExt;
use serac_ingest::{Defaults, distinct_files};
use serac_lake::spec::NestedFieldRef;
use serac_lake::types::{arrow_schema, children};
use serac_lake::values;
use serac_spark::{Error, Result};

use crate::actions::{RowActions, Value};
use crate::pairs::Pairs;
use crate::parallel::in_parallel;
use crate::write::Sink;
use crate::{Append, Context, LoadFiles, Side};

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

impl LoadFiles {
    /// One file after another, so that rows keep their order.
    pub(super) async fn run(&self, context: &Context, sink: &Arc<Sink>) -> Result<()> {
        let worker_sink = sink.for_worker(0);
        let table = arrow_schema(sink.columns())?;
        let defaults = write_defaults(sink.columns().iter())?;
        let files = distinct_files(&self.files);
        if files.len() < self.files.len() {
            context.meter.notice("a file that is named more than once is loaded once");
        }
        for file in files {
            let mut reader = serac_ingest::read(file, table.clone(), &defaults, &self.options)?;
            while let Some(batch) = reader.next().transpose()? {
                let value = |(field, values): (&arrow::datatypes::FieldRef, &arrow::array::ArrayRef)| {
                    Ok::<_, Error>(Value {
                        path: vec![table.index_of(field.name())?],
                        values: values.clone(),
                        field: field.clone(),
                    })
                };
                let values =
                    batch.schema_ref().fields().iter().zip(batch.columns()).map(value).collect::<Result<_>>()?;
                worker_sink.count_read(batch.num_rows());
                worker_sink
                    .apply(RowActions::Insert(batch.num_rows(), values))
                    .await
                    .map_err(|error| error.context(file.display()))?;
            }
            reader.notices().into_iter().for_each(|notice| context.meter.notice(notice));
        }
        Ok(())
    }
}

fn write_defaults<'a>(fields: impl Iterator<Item = &'a NestedFieldRef>) -> Result<Defaults> {
    let mut defaults = Defaults::default();
    for field in fields {
        let mut own = write_defaults(children(&field.field_type).into_iter())?;
        let one_row = |value| values::repeated(Some(value), field, 1, values::DefaultKind::Write);
        own.value = field.write_default.as_ref().map(one_row).transpose()?;
        defaults.children.insert(field.name.clone(), own);
    }
    Ok(defaults)
}
