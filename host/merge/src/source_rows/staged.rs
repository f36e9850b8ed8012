//! Source rows in memory, found by their numbers.

use std::sync::{Arc, Mutex};

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, UInt32Array, new_empty_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{concat, concat_batches, interleave, take};
use datafusion::execution::memory_pool::MemoryReservation;
use roaring::RoaringBitmap;
use serac_core::{ErrorKind, Hint};
use serac_lake::sizes::{self, BATCH_BYTES};
use serac_spark::{Error, Result};

use crate::formula::Formula;

/// Batches are joined up if they have fewer rows than this on average.
const BATCH_ROWS: usize = 4096;
const SIGNPOST_ROWS: usize = 1024;

pub struct Staged {
    /// The numbers of the columns that are kept, ascending.
    columns: Vec<usize>,
    batches: Vec<RecordBatch>,
    /// The number of each batch's first row, and then `len`.
    starts: Vec<usize>,
    /// The batch of the rows whose numbers are multiples of `SIGNPOST_ROWS`.
    signposts: Vec<u32>,
    pub len: usize,
    /// No row holds more bytes.
    pub largest_row: usize,
    pub memory: MemoryReservation,
    /// A row that matches several target rows is rejected only once.
    pub rejected: Mutex<RoaringBitmap>,
}

impl Staged {
    pub fn new(columns: Vec<usize>, uneven: Vec<RecordBatch>, memory: MemoryReservation) -> Result<Self> {
        let len = uneven.iter().map(RecordBatch::num_rows).sum();
        if len >= u32::MAX as usize {
            return Err(Error::new(ErrorKind::Limit, "a merge takes fewer than 2^32 source rows")
                .with_hint(Hint::FewerSnapshots));
        }
        let is_fragmented = !columns.is_empty() && uneven.len() > len / BATCH_ROWS + 1;
        let batches = if is_fragmented { evened(uneven)? } else { uneven };
        let mut starts = vec![0];
        let mut signposts = Vec::new();
        let mut end = 0;
        for (batch, number) in batches.iter().zip(0..) {
            end += batch.num_rows();
            starts.push(end);
            signposts.resize(end.div_ceil(SIGNPOST_ROWS), number);
        }
        let largest_row = batches.iter().map(|batch| sizes::largest_row(batch.columns())).max().unwrap_or(0);
        Ok(Self { columns, batches, starts, signposts, len, largest_row, memory, rejected: Mutex::default() })
    }

    /// Some rows of the columns that have these numbers.
    pub fn take(&self, columns: &[usize], rows: &UInt32Array) -> Result<Vec<ArrayRef>> {
        let indexes = columns.iter().map(|column| index_of(*column, &self.columns));
        if let [only] = &self.batches[..] {
            return indexes.map(|index| Ok(take(only.column(index?), rows, None)?)).collect();
        }
        let addresses: Vec<_> = rows.values().iter().map(|row| self.address(*row as usize)).collect();
        let gather = |index: usize| {
            let parts: Vec<&dyn Array> = self.batches.iter().map(|batch| batch.column(index).as_ref()).collect();
            gathered(&parts, &addresses)
        };
        indexes.map(|index| gather(index?)).collect()
    }

    pub fn row_bytes(&self, row: usize) -> usize {
        let (batch, index) = self.address(row);
        sizes::row_bytes(self.batches[batch].columns(), index)
    }

    /// A row's batch, and its index there.
    fn address(&self, row: usize) -> (usize, usize) {
        let mut batch = self.signposts[row / SIGNPOST_ROWS] as usize;
        while self.starts[batch + 1] <= row {
            batch += 1;
        }
        (batch, row - self.starts[batch])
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
    let inputs = inputs.map(|column| Ok(batch.column(index_of(column, columns)?).clone()));
    formula.evaluate(inputs.collect::<Result<_>>()?, batch.num_rows())
}

fn gathered(parts: &[&dyn Array], addresses: &[(usize, usize)]) -> Result<ArrayRef> {
    // For these, Arrow's kernel makes a call for each bit.
    let flags = parts.iter().map(|part| part.as_boolean_opt().filter(|part| part.nulls().is_none()));
    let Some(parts) = flags.collect::<Option<Vec<_>>>() else { return Ok(interleave(parts, addresses)?) };
    let flag = |index: usize| parts[addresses[index].0].value(addresses[index].1);
    Ok(Arc::new(BooleanArray::from(BooleanBuffer::collect_bool(addresses.len(), flag))))
}

fn index_of(column: usize, columns: &[usize]) -> Result<usize> {
    columns.binary_search(&column).map_err(|_| Error::new(ErrorKind::Internal, "a source column was not kept"))
}

fn evened(batches: Vec<RecordBatch>) -> Result<Vec<RecordBatch>> {
    let weight = |batch: &RecordBatch| {
        sizes::total_bytes(batch.columns()).max(batch.num_rows() * BATCH_BYTES / (4 * BATCH_ROWS))
    };
    let runs = sizes::runs(batches.iter().map(weight), BATCH_BYTES);
    let mut batches = batches.into_iter();
    let joined = runs.into_iter().map(|run| {
        let parts: Vec<_> = batches.by_ref().take(run.len()).collect();
        Ok(concat_batches(parts[0].schema_ref(), &parts)?)
    });
    joined.collect()
}

pub fn joined(parts: &[&dyn Array]) -> Result<ArrayRef> {
    Ok(if let [only] = parts { only.slice(0, only.len()) } else { concat(parts)? })
}
