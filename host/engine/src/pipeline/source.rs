//! The source rows of a merge. The query runs once, and its result is kept for the later stages.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, UInt32Array, new_empty_array};
use arrow::compute::{BatchCoalescer, interleave, take};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::logical_expr::LogicalPlan;
use futures::TryStreamExt;
use serac_lake::ErrorKind;

use super::in_parallel;
use super::pairs::joined;
use crate::binder::select;
use crate::formula::Formula;
use crate::scope::Scope;
use crate::{Error, Result};

/// Every batch but the last has this many rows, so a row's number tells its batch.
const BATCH_ROWS: usize = 64 * 1024;

pub struct Staged {
    /// The numbers of the columns that are kept, ascending.
    columns: Vec<usize>,
    batches: Vec<RecordBatch>,
    pub len: usize,
    pub memory: MemoryReservation,
}

impl Staged {
    pub async fn new(scope: &Scope, query: &LogicalPlan, columns: Vec<usize>) -> Result<Self> {
        let memory =
            Arc::new(MemoryConsumer::new("the merge's source rows").register(&scope.engine.runtime.memory_pool));
        let collect = scope.streams(&select(query, &columns)?).await?.into_iter().map(|mut stream| {
            let memory = memory.clone();
            async move {
                let mut batches = Vec::new();
                while let Some(batch) = stream.try_next().await? {
                    // A batch may be a small slice of large buffers.
                    let size = batch.columns().iter().map(|column| column.to_data().get_slice_memory_size());
                    memory.try_grow(size.sum::<Result<usize, _>>()?)?;
                    batches.push(batch);
                }
                Ok(batches)
            }
        });
        let uneven = in_parallel(collect.collect()).await?.concat();
        let len = uneven.iter().map(RecordBatch::num_rows).sum();
        if len >= u32::MAX as usize {
            return Err(Error::new(ErrorKind::Limit, "a merge takes fewer than 2^32 source rows; use --max-snapshots"));
        }
        let batches =
            if columns.is_empty() || uneven.len() == 1 && len <= BATCH_ROWS { uneven } else { evened(uneven)? };
        Ok(Self { columns, batches, len, memory: memory.split(memory.size()) })
    }

    fn parts(&self, column: usize) -> Result<Vec<&dyn Array>> {
        let place = self.columns.binary_search(&column);
        let place = place.map_err(|_| Error::new(ErrorKind::Internal, "a source column was not kept"))?;
        Ok(self.batches.iter().map(|batch| batch.column(place).as_ref()).collect())
    }

    pub fn take(&self, column: usize, rows: &UInt32Array) -> Result<ArrayRef> {
        let places = || rows.values().iter().map(|row| (*row as usize / BATCH_ROWS, *row as usize % BATCH_ROWS));
        Ok(match &self.parts(column)?[..] {
            [only] => take(*only, rows, None)?,
            parts => interleave(parts, &places().collect::<Vec<_>>())?,
        })
    }

    /// The values of a formula that reads only the source, for all rows.
    pub fn evaluate(&self, formula: &Formula) -> Result<ArrayRef> {
        if self.len == 0 {
            return Ok(new_empty_array(formula.field.data_type()));
        }
        let inputs = formula.inputs.iter().filter_map(|input| input.source()).map(|column| self.parts(column));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let of_batch = |(place, batch): (usize, &RecordBatch)| {
            formula.evaluate(
                inputs.iter().map(|parts| parts[place].slice(0, batch.num_rows())).collect(),
                batch.num_rows(),
            )
        };
        let values = self.batches.iter().enumerate().map(of_batch).collect::<Result<Vec<_>>>()?;
        joined(&values.iter().map(AsRef::as_ref).collect::<Vec<_>>())
    }
}

fn evened(batches: Vec<RecordBatch>) -> Result<Vec<RecordBatch>> {
    let Some(first) = batches.first() else { return Ok(batches) };
    let mut coalescer = BatchCoalescer::new(first.schema(), BATCH_ROWS);
    batches.into_iter().try_for_each(|batch| coalescer.push_batch(batch))?;
    coalescer.finish_buffered_batch()?;
    Ok(std::iter::from_fn(|| coalescer.next_completed_batch()).collect())
}
