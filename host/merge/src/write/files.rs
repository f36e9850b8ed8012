//! New rows, on their way into data files. Where the table asks for it, they are grouped by partition and sorted,
//! spilling if need be, so that each writer has one file open at a time.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, UInt8Array, UInt32Array, new_empty_array};
use arrow::compute::{SortOptions, concat_batches, take_record_batch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef, UInt8Type};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{LexOrdering, PhysicalExpr, PhysicalSortExpr};
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::{ExecutionPlan, Partitioning, execute_stream_partitioned};
use futures::{StreamExt, TryStreamExt};
use roaring::RoaringTreemap;
use serac_lake::sizes::{BATCH_BYTES, row_bytes, runs, total_bytes};
use serac_lake::spec::Transform;
use serac_lake::write::{DataWriter, DerivedValue, Layout};
use serac_lake::{ContentFile, Staging};
use serac_spark::{Node, Result};
use tokio::sync::{Mutex, mpsc, watch};

use crate::Context;
use crate::parallel::in_parallel;

/// A worker with less than this to write passes it to the first writer, rather than make a small file.
const OWN_FILE_ROWS: usize = 16 * 1024;
const OWN_FILE_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Origin {
    Inserted,
    Updated,
    /// Unchanged, from a file that is rewritten.
    Carried,
}

pub struct NewFile {
    pub(super) file: ContentFile,
    pub(super) inserted: RoaringTreemap,
    pub(super) updated: RoaringTreemap,
}

pub(super) struct Queues {
    /// The layout's columns, the origin, and the values to sort by.
    schema: SchemaRef,
    sort_keys: Vec<DerivedValue>,
    queues: Vec<Mutex<Queue>>,
}

struct Queue {
    sender: Option<mpsc::Sender<RecordBatch>>,
    /// `None` once the worker has enough for a file of its own.
    held: Option<Vec<RecordBatch>>,
    /// A sort must be able to hold several of the batches that it is given. `None` if there is no sort.
    batch_rows: Option<usize>,
    /// Tells the writers how large rows are.
    row_bytes: watch::Sender<Option<usize>>,
}

pub struct Writers {
    layout: Arc<Layout>,
    staging: Staging,
    context: Context,
    plan: Arc<dyn ExecutionPlan>,
    row_bytes: watch::Receiver<Option<usize>>,
}

pub(super) fn start(layout: &Arc<Layout>, staging: &Staging, context: &Context) -> Result<(Queues, Writers)> {
    let is_real = |derived: &DerivedValue| derived.transform != Transform::Void;
    let partition: Vec<_> = layout
        .partition
        .iter()
        .filter(|derived| is_real(derived))
        .map(|derived| (derived.clone(), SortOptions::default()))
        .collect();
    let keys: Vec<_> =
        partition.iter().chain(layout.sort_order.iter().filter(|(derived, _)| is_real(derived))).cloned().collect();

    let mut fields: Vec<_> = layout.schema.fields().iter().map(|field| field.as_ref().clone()).collect();
    fields.push(Field::new("__origin", DataType::UInt8, false));
    let mut order = Vec::new();
    for (derived, options) in &keys {
        let name = format!("__key_{}", order.len());
        let empty = new_empty_array(fields[derived.column].data_type());
        order.push(PhysicalSortExpr::new(Arc::new(Column::new(&name, fields.len())), *options));
        fields.push(Field::new(name, derived.of_column(&empty)?.data_type().clone(), true));
    }
    let schema = Arc::new(Schema::new(fields));

    let batch_rows = (!keys.is_empty()).then(|| context.batch_rows());
    let (told, row_bytes) = watch::channel(None);
    let mut queues = Vec::new();
    let mut streams = Vec::new();
    for _ in 0..context.workers {
        let (sender, mut receiver) = mpsc::channel(2);
        queues.push(Mutex::new(Queue {
            sender: Some(sender),
            held: Some(Vec::new()),
            batch_rows,
            row_bytes: told.clone(),
        }));
        streams.push(futures::stream::poll_fn(move |waker| receiver.poll_recv(waker)).map(Ok).boxed());
    }
    let plan = arranged(Node::once(schema.clone(), streams), order, partition.len(), context.workers)?;
    let queues = Queues { schema, sort_keys: keys.into_iter().map(|(derived, _)| derived).collect(), queues };
    Ok((
        queues,
        Writers { layout: layout.clone(), staging: staging.clone(), context: context.clone(), plan, row_bytes },
    ))
}

/// The first `partition_keys` of `order` are the partition's values.
fn arranged(
    mut rows: Arc<dyn ExecutionPlan>,
    order: Vec<PhysicalSortExpr>,
    partition_keys: usize,
    workers: usize,
) -> Result<Arc<dyn ExecutionPlan>> {
    let partition: Vec<Arc<dyn PhysicalExpr>> = order[..partition_keys].iter().map(|key| key.expr.clone()).collect();
    let Some(order) = LexOrdering::new(order) else { return Ok(rows) };
    if partition_keys > 0 {
        rows = Arc::new(RepartitionExec::try_new(rows, Partitioning::Hash(partition, workers))?);
    }
    let sorted = Arc::new(SortExec::new(order.clone(), rows).with_preserve_partitioning(true));
    Ok(if partition_keys > 0 { sorted } else { Arc::new(SortPreservingMergeExec::new(order, sorted)) })
}

impl Queues {
    /// `columns` are the layout's.
    pub async fn send(&self, worker: usize, mut columns: Vec<ArrayRef>, origin: Origin) -> Result<()> {
        columns.push(Arc::new(UInt8Array::from_value(origin as u8, columns.first().map_or(0, |column| column.len()))));
        for key in &self.sort_keys {
            columns.push(key.of_column(&columns[key.column])?);
        }
        let batch = RecordBatch::try_new(self.schema.clone(), columns)?;
        let mut queue = self.queues[worker % self.queues.len()].lock().await;
        let Some(held) = &mut queue.held else { return queue.pass(vec![batch]).await };
        held.push(batch);
        let total = |size: fn(&RecordBatch) -> usize| held.iter().map(size).sum::<usize>();
        if held.len() >= 1024
            || total(RecordBatch::num_rows) >= OWN_FILE_ROWS
            || total(RecordBatch::get_array_memory_size) >= OWN_FILE_BYTES
        {
            let held = queue.held.take().unwrap_or_default();
            queue.pass(held).await?;
        }
        Ok(())
    }

    pub async fn close(&self) -> Result<()> {
        let mut queues = Vec::new();
        let mut held = Vec::new();
        let mut busy = None;
        for (worker, queue) in self.queues.iter().enumerate() {
            let mut queue = queue.lock().await;
            match queue.held.take() {
                Some(batches) => held.extend(batches),
                None => busy = busy.or(Some(worker)),
            }
            queues.push(queue);
        }
        queues[busy.unwrap_or(0)].pass(held).await?;
        queues[0].row_bytes.send_modify(|bytes| _ = bytes.get_or_insert(0));
        queues.iter_mut().for_each(|queue| queue.sender = None);
        Ok(())
    }
}

impl Queue {
    /// As one batch, since a file's encodings are chosen from its first.
    async fn pass(&self, batches: Vec<RecordBatch>) -> Result<()> {
        let (Some(sender), Some(first)) = (&self.sender, batches.first()) else { return Ok(()) };
        let batch = if batches.len() == 1 { first.clone() } else { concat_batches(first.schema_ref(), &batches)? };
        let rows = batch.num_rows();
        let bytes = total_bytes(batch.columns());
        self.row_bytes.send_modify(|known| _ = known.get_or_insert(bytes / rows.max(1)));
        let pieces = match self.batch_rows {
            Some(most) if bytes > BATCH_BYTES => {
                runs((0..rows).map(|row| row_bytes(batch.columns(), row).max(BATCH_BYTES / most)), BATCH_BYTES)
            }
            most => (0..rows)
                .step_by(most.unwrap_or(usize::MAX))
                .map(|start| start..rows.min(start.saturating_add(most.unwrap_or(rows))))
                .collect(),
        };
        for range in pieces {
            // A slice would be charged for the whole batch, so it is copied.
            let indexes = || UInt32Array::from_iter_values(range.start as u32..range.end as u32);
            let piece = if range.len() == rows { batch.clone() } else { take_record_batch(&batch, &indexes())? };
            if sender.send(piece).await.is_err() {
                // The writer has failed, and its own error ends the job.
                std::future::pending::<()>().await;
            }
            // Tokio keeps the task that was woken last for this core, which is busy. This frees the writer for another.
            tokio::spawn(async {});
        }
        Ok(())
    }
}

impl Writers {
    pub async fn finish(mut self) -> Result<Vec<NewFile>> {
        // A sort gives batches of a fixed count, which must suit the rows.
        let row_bytes = self.row_bytes.wait_for(Option::is_some).await.ok().and_then(|bytes| *bytes);
        let task_context = self.context.for_rows_of(row_bytes.unwrap_or(0)).execution;
        let streams = execute_stream_partitioned(self.plan, task_context)?;
        let writers = streams.into_iter().map(|stream| write(stream, self.layout.clone(), self.staging.clone()));
        Ok(in_parallel(writers.collect()).await?.into_iter().flatten().collect())
    }
}

async fn write(mut stream: SendableRecordBatchStream, layout: Arc<Layout>, staging: Staging) -> Result<Vec<NewFile>> {
    let mut writer = DataWriter::new(&layout, &staging);
    let width = layout.fields.len();
    // Runs of rows with one origin, in the order in which they are written.
    let mut runs: Vec<(u8, u64)> = Vec::new();
    while let Some(batch) = stream.try_next().await? {
        for run in batch.column(width).as_primitive::<UInt8Type>().values().chunk_by(|a, b| a == b) {
            runs.push((run[0], run.len() as u64));
        }
        writer.write(&RecordBatch::try_new(layout.schema.clone(), batch.columns()[..width].to_vec())?).await?;
    }
    runs.reverse();
    Ok(writer.finish().await?.into_iter().map(|file| with_origins(file, &mut runs)).collect())
}

/// Takes the file's rows off the end of `runs`.
fn with_origins(file: ContentFile, runs: &mut Vec<(u8, u64)>) -> NewFile {
    let mut new = NewFile { file, inserted: RoaringTreemap::new(), updated: RoaringTreemap::new() };
    let mut start = 0;
    while start < new.file.rows
        && let Some((origin, rows)) = runs.pop()
    {
        let end = new.file.rows.min(start + rows);
        if origin != Origin::Carried as u8 {
            (if origin == Origin::Inserted as u8 { &mut new.inserted } else { &mut new.updated })
                .insert_range(start..end);
        }
        runs.extend((start + rows > end).then_some((origin, start + rows - end)));
        start = end;
    }
    new
}
