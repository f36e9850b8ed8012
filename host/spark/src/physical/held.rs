//! Rows that are computed once and read any number of times. What does not fit in memory goes to disk.

use std::fmt;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt32Array, new_empty_array};
use arrow::compute::{concat, take_record_batch};
use arrow::datatypes::{Int64Type, SchemaRef};
use datafusion::execution::TaskContext;
use datafusion::execution::disk_manager::RefCountedTempFile;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryReservation};
use datafusion::physical_plan::SpillManager;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, SpillMetrics};
use futures::{StreamExt, TryStreamExt, stream};

use super::lowered::gathered;
use super::node::read;
use super::{Batches, Exec, Node};
use crate::expr::Restriction;
use crate::plan::Table;
use crate::{Error, Result};

/// The share of the memory limit that one set of rows may take.
const MEMORY_DIVISOR: usize = 8;
/// Fewer are not worth a stream of their own.
const ROWS_PER_STREAM: usize = 16 * 1024;

/// Clones share their rows.
#[derive(Clone)]
pub struct Held {
    stored: Arc<Stored>,
    /// The column that says how many times a scan gives each row.
    repeats_by: Option<usize>,
}

struct Stored {
    schema: SchemaRef,
    rows: usize,
    has_null: Vec<bool>,
    spills: SpillManager,
    files: Vec<RefCountedTempFile>,
    /// They follow the files' rows.
    batches: Vec<RecordBatch>,
    memory: MemoryReservation,
}

pub(super) fn bytes_of(batch: &RecordBatch) -> Result<usize> {
    Ok(batch.columns().iter().map(|column| column.to_data().get_slice_memory_size()).sum::<Result<usize, _>>()?)
}

impl Stored {
    fn push(&mut self, batch: RecordBatch, budget: usize) -> Result<()> {
        self.rows += batch.num_rows();
        for (has_null, column) in self.has_null.iter_mut().zip(batch.columns()) {
            *has_null |= column.logical_null_count() > 0;
        }
        let fits = self.memory.try_grow(bytes_of(&batch)?).is_ok() && self.memory.size() <= budget;
        self.batches.push(batch);
        if !fits && !self.schema.fields().is_empty() {
            let batches = std::mem::take(&mut self.batches);
            self.files.extend(self.spills.spill_record_batch_and_finish(&batches, "rows that are read again")?);
            self.memory.free();
        }
        Ok(())
    }
}

impl Held {
    /// `admit` is told the number of rows in each batch, and may end the work.
    pub async fn collect(
        input: Exec,
        context: Arc<TaskContext>,
        mut admit: impl FnMut(usize) -> Result<()>,
    ) -> Result<Self> {
        let metrics = SpillMetrics::new(&ExecutionPlanMetricsSet::new(), 0);
        let mut stored = Stored {
            schema: input.schema(),
            rows: 0,
            has_null: vec![false; input.schema().fields().len()],
            spills: SpillManager::new(context.runtime_env(), metrics, input.schema()),
            files: Vec::new(),
            batches: Vec::new(),
            memory: MemoryConsumer::new("rows that are read again").register(context.memory_pool()),
        };
        let budget = match context.memory_pool().memory_limit() {
            MemoryLimit::Finite(limit) => limit / MEMORY_DIVISOR,
            _ => usize::MAX,
        };
        let mut batches = read(&gathered(input), 0, &context);
        while let Some(batch) = batches.try_next().await? {
            admit(batch.num_rows())?;
            stored.push(batch, budget)?;
        }
        Ok(Self { stored: Arc::new(stored), repeats_by: None })
    }

    pub fn len(&self) -> usize {
        self.stored.rows
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn has_null(&self, column: usize) -> bool {
        self.stored.has_null[column]
    }

    /// A column's values in the first batches that have so many rows. `None` if any row is on disk.
    pub fn values(&self, column: usize, rows: usize) -> Result<Option<ArrayRef>> {
        if !self.stored.files.is_empty() {
            return Ok(None);
        }
        let empty = new_empty_array(self.stored.schema.field(column).data_type());
        let mut parts = vec![empty.as_ref()];
        let mut taken = 0;
        for batch in &self.stored.batches {
            if taken < rows {
                parts.push(batch.column(column).as_ref());
                taken += batch.num_rows();
            }
        }
        Ok(Some(concat(&parts)?))
    }

    /// Each row as many times as this column of BIGINT says, if that is above 0.
    #[must_use]
    pub fn repeated_by(&self, column: usize) -> Self {
        Self { repeats_by: Some(column), ..self.clone() }
    }

    /// One of so many streams.
    pub(super) fn read(&self, index: usize, streams: usize) -> Batches {
        let stored = self.stored.clone();
        let batches: Vec<_> = stored.batches.iter().skip(index).step_by(streams).cloned().collect();
        let files: Vec<_> = stored.files.iter().skip(index).step_by(streams).cloned().collect();
        let opened = stream::iter(files).map(move |file| stored.spills.read_spill_as_stream(file, None));
        opened.try_flatten().map_err(Error::from).chain(stream::iter(batches).map(Ok)).boxed()
    }
}

fn repeated(batch: RecordBatch, counts: usize, batch_rows: usize) -> Batches {
    let counts = batch.column(counts).as_primitive::<Int64Type>().values().to_vec();
    if counts.iter().all(|count| *count == 1) {
        return stream::iter([Ok(batch)]).boxed();
    }
    let indexes = (0u32..).zip(counts).flat_map(|(row, count)| (0..count).map(move |_| row));
    let taken = move |indexes: Vec<u32>| Ok(take_record_batch(&batch, &UInt32Array::from(indexes))?);
    stream::iter(indexes).chunks(batch_rows).map(taken).boxed()
}

impl fmt::Debug for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Held: {} rows", self.len())
    }
}

impl Table for Held {
    fn schema(&self) -> SchemaRef {
        self.stored.schema.clone()
    }

    fn scan(&self, columns: &[usize], _: &Restriction, streams: usize) -> Result<Exec> {
        let held = self.clone();
        let columns: Arc<[usize]> = columns.into();
        let streams = streams.min(self.len() / ROWS_PER_STREAM).max(1);
        let schema = Arc::new(self.stored.schema.project(&columns)?);
        Ok(Node::leaf(format!("{self:?}"), schema, (streams, Some(self.len())), move |index, context| {
            let mut batches = held.read(index, streams);
            if let Some(counts) = held.repeats_by {
                let batch_rows = context.session_config().batch_size();
                batches = batches.map_ok(move |batch| repeated(batch, counts, batch_rows)).try_flatten().boxed();
            }
            let columns = columns.clone();
            batches.map(move |batch| Ok(batch?.project(&columns)?)).boxed()
        }))
    }

    fn rows(&self) -> Option<u64> {
        Some(self.len() as u64)
    }
}
