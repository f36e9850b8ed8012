//! The source rows of a merge. The query runs once, and its result is kept: in memory, or on disk by key.

mod spill;
mod staged;

use std::sync::Arc;

use arrow::array::{Array, RecordBatch};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryReservation};
use datafusion::logical_expr::LogicalPlan;
use futures::TryStreamExt;
use tokio::sync::Mutex;

use self::spill::Spill;
pub use self::staged::Staged;
use super::in_parallel;
use super::locate::{INDEX_BYTES_PER_ROW, Key};
use crate::Result;
use crate::binder::select;
use crate::scope::Scope;

/// The share of the memory limit that the rows may take at once. Sorts and writers need the rest.
const MEMORY_DIVISOR: usize = 3;

pub enum Source {
    Whole(Staged),
    /// Each part fits in memory, and holds all the rows of its keys, in the order in which they came.
    Parts(Box<dyn Iterator<Item = Result<Staged>> + Send>),
}

struct Collector {
    columns: Vec<usize>,
    keys: Vec<Key>,
    budget: usize,
    /// The batches of each of the query's streams.
    held: Vec<Vec<RecordBatch>>,
    rows: usize,
    memory: MemoryReservation,
    spill: Option<Spill>,
}

impl Source {
    /// Keeps the query's columns that have these numbers.
    pub async fn new(scope: &Scope, query: &LogicalPlan, columns: Vec<usize>, keys: &[Key]) -> Result<Self> {
        let (streams, pool) = (scope.streams(&select(query, &columns)?).await?, &scope.engine.runtime.memory_pool);
        let budget = match pool.memory_limit() {
            MemoryLimit::Finite(limit) if !keys.is_empty() => limit / MEMORY_DIVISOR,
            _ => usize::MAX,
        };
        let collector = Arc::new(Mutex::new(Collector {
            columns,
            keys: keys.to_vec(),
            budget,
            held: vec![Vec::new(); streams.len()],
            rows: 0,
            memory: MemoryConsumer::new("the merge's source rows").register(pool),
            spill: None,
        }));
        let collect = streams.into_iter().enumerate().map(|(place, mut stream)| {
            let collector = collector.clone();
            async move {
                while let Some(batch) = stream.try_next().await? {
                    collector.lock().await.add(place, batch)?;
                }
                Ok(())
            }
        });
        in_parallel(collect.collect()).await?;
        collector.lock().await.finish(scope)
    }
}

impl Collector {
    fn add(&mut self, stream: usize, batch: RecordBatch) -> Result<()> {
        // A batch may be a small slice of large buffers.
        let size = batch.columns().iter().map(|column| column.to_data().get_slice_memory_size());
        self.memory.try_grow(size.sum::<Result<usize, _>>()?)?;
        self.rows += batch.num_rows();
        self.held[stream].push(batch);
        if self.memory.size() + self.rows * INDEX_BYTES_PER_ROW > self.budget { self.write_out() } else { Ok(()) }
    }

    fn take_held(&mut self) -> Vec<RecordBatch> {
        self.rows = 0;
        self.held.iter_mut().flat_map(std::mem::take).collect()
    }

    fn write_out(&mut self) -> Result<()> {
        let mut spill = self.spill.take().map_or_else(Spill::new, Ok)?;
        spill.write(&self.take_held(), &self.columns, &self.keys)?;
        self.memory.free();
        self.spill = Some(spill);
        Ok(())
    }

    fn finish(&mut self, scope: &Scope) -> Result<Source> {
        let (batches, columns) = (self.take_held(), self.columns.clone());
        let Some(mut spill) = self.spill.take() else {
            return Staged::new(columns, batches, self.memory.take()).map(Source::Whole);
        };
        spill.write(&batches, &columns, &self.keys)?;
        self.memory.free();
        let (parts, memory) = (spill.parts(self.budget), self.memory.new_empty());
        scope.meter.notice(format!(
            "the merge's source went to the temporary folder, and the target is searched {} times; \
             a higher --memory makes that fewer",
            parts.len()
        ));
        Ok(Source::Parts(Box::new(parts.into_iter().map(move |part| {
            let memory = memory.new_empty();
            memory.try_grow(part.bytes)?;
            Staged::new(columns.clone(), spill.read(&part)?, memory)
        }))))
    }
}
