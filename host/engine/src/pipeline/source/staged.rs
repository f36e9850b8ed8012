//! Source rows in memory, found by their numbers.

use arrow::array::{Array, ArrayRef, RecordBatch, UInt32Array, new_empty_array};
use arrow::compute::{BatchCoalescer, interleave, take};
use datafusion::execution::memory_pool::MemoryReservation;
use serac_lake::ErrorKind;

use crate::formula::Formula;
use crate::pipeline::pairs::joined;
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
    pub(super) fn new(columns: Vec<usize>, uneven: Vec<RecordBatch>, memory: MemoryReservation) -> Result<Self> {
        let len = uneven.iter().map(RecordBatch::num_rows).sum();
        if len >= u32::MAX as usize {
            return Err(Error::new(ErrorKind::Limit, "a merge takes fewer than 2^32 source rows; use --max-snapshots"));
        }
        let batches =
            if columns.is_empty() || uneven.len() == 1 && len <= BATCH_ROWS { uneven } else { evened(uneven)? };
        Ok(Self { columns, batches, len, memory })
    }

    /// The same columns, with no row.
    pub fn emptied(&self) -> Self {
        Self { columns: self.columns.clone(), batches: Vec::new(), len: 0, memory: self.memory.new_empty() }
    }

    pub fn take(&self, column: usize, rows: &UInt32Array) -> Result<ArrayRef> {
        let places = || rows.values().iter().map(|row| (*row as usize / BATCH_ROWS, *row as usize % BATCH_ROWS));
        let place = place_of(column, &self.columns)?;
        let parts: Vec<&dyn Array> = self.batches.iter().map(|batch| batch.column(place).as_ref()).collect();
        Ok(match &parts[..] {
            [only] => take(*only, rows, None)?,
            parts => interleave(parts, &places().collect::<Vec<_>>())?,
        })
    }

    /// The values of a formula that reads only the source, for all rows.
    pub fn evaluate(&self, formula: &Formula) -> Result<ArrayRef> {
        if self.len == 0 {
            return Ok(new_empty_array(formula.field.data_type()));
        }
        let values =
            self.batches.iter().map(|batch| evaluate(formula, &self.columns, batch)).collect::<Result<Vec<_>>>()?;
        joined(&values.iter().map(AsRef::as_ref).collect::<Vec<_>>())
    }
}

/// `batch` holds the source's columns that have these numbers.
pub(super) fn evaluate(formula: &Formula, columns: &[usize], batch: &RecordBatch) -> Result<ArrayRef> {
    let inputs = formula.inputs.iter().filter_map(|input| input.source());
    let inputs = inputs.map(|column| Ok(batch.column(place_of(column, columns)?).clone()));
    formula.evaluate(inputs.collect::<Result<_>>()?, batch.num_rows())
}

fn place_of(column: usize, columns: &[usize]) -> Result<usize> {
    columns.binary_search(&column).map_err(|_| Error::new(ErrorKind::Internal, "a source column was not kept"))
}

fn evened(batches: Vec<RecordBatch>) -> Result<Vec<RecordBatch>> {
    let Some(first) = batches.first() else { return Ok(batches) };
    let mut coalescer = BatchCoalescer::new(first.schema(), BATCH_ROWS);
    batches.into_iter().try_for_each(|batch| coalescer.push_batch(batch))?;
    coalescer.finish_buffered_batch()?;
    Ok(std::iter::from_fn(|| coalescer.next_completed_batch()).collect())
}
