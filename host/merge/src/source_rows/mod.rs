//! The source rows of a merge. The query runs once, and its result is kept: in memory, or on disk by key.

mod first_load;
mod spill;
mod staged;

use std::sync::Arc;

use arrow::array::{Array, RecordBatch};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use futures::TryStreamExt;
use serac_core::Hint;
use serac_lake::sizes::total_bytes;
use serac_spark::{Relation, Result};
use tokio::sync::Mutex;

use crate::Context;
use crate::formula::Input;
use crate::join::Key;
use crate::parallel::in_parallel;

use self::first_load::FirstLoad;
pub use self::spill::by_key;
pub use self::staged::{Staged, joined};
pub use serac_spark::spill::{BUCKETS, Size, Spill, decoded, parts};

/// The share of the memory limit that the rows may take at once. Sorts and writers need the rest.
const MEMORY_DIVISOR: usize = 3;
/// A first load that is larger goes to disk, however much memory there is.
const FIRST_LOAD_BYTES: usize = 192 << 20;
const MOST_CHOSEN_PARTS: usize = 16;
/// The keys of the rows that are held are joined into arrays, and text has 32-bit offsets.
const MAX_KEY_BYTES: usize = 1 << 30;

pub enum Collected {
    Whole(Staged),
    /// Each part fits in memory, and holds all the rows of its keys, in the order in which they came.
    Parts(Box<dyn Iterator<Item = Result<Staged>> + Send>),
}

struct Collector {
    columns: Vec<usize>,
    keys: Vec<Key>,
    budget: usize,
    /// The merge's own bound, which gives way where it would take too many searches.
    held_bytes: usize,
    /// The batches of each of the query's streams.
    held: Vec<Vec<RecordBatch>>,
    rows: usize,
    key_bytes: usize,
    memory: MemoryReservation,
    spill: Option<Spill>,
    is_first_load: bool,
    first_load: Option<FirstLoad>,
}

/// What source rows may take at once.
pub fn budget(context: &Context) -> usize {
    context.memory_limit().map_or(usize::MAX, |limit| limit / MEMORY_DIVISOR)
}

pub fn reservation(context: &Context) -> MemoryReservation {
    MemoryConsumer::new("the merge's source rows").register(context.memory_pool())
}

/// A batch may be a small slice of large buffers.
pub fn bytes_of(batch: &RecordBatch) -> Result<usize> {
    Ok(batch.columns().iter().map(|column| column.to_data().get_slice_memory_size()).sum::<Result<usize, _>>()?)
}

impl Collected {
    /// The query gives the source's columns that have these numbers.
    #[tracing::instrument(level = "debug", name = "source_rows", skip_all)]
    pub async fn new(
        context: &Context,
        query: &Relation,
        columns: Vec<usize>,
        keys: &[Key],
        held_bytes: Option<usize>,
        has_empty_target: bool,
    ) -> Result<Self> {
        let is_first_load = has_empty_target && budget(context) > FIRST_LOAD_BYTES;
        let held_bytes = held_bytes.or(is_first_load.then_some(FIRST_LOAD_BYTES));
        let streams = context.streams(query).await?;
        let budget = if keys.is_empty() { usize::MAX } else { budget(context) };
        let collector = Arc::new(Mutex::new(Collector {
            columns,
            keys: keys.to_vec(),
            budget,
            held_bytes: held_bytes.filter(|_| !keys.is_empty()).unwrap_or(budget),
            held: vec![Vec::new(); streams.len()],
            rows: 0,
            key_bytes: 0,
            memory: reservation(context),
            spill: None,
            is_first_load,
            first_load: None,
        }));
        let collect = streams.into_iter().enumerate().map(|(index, mut stream)| {
            let collector = collector.clone();
            async move {
                while let Some(batch) = stream.try_next().await? {
                    collector.lock().await.add(index, batch)?;
                }
                Ok(())
            }
        });
        in_parallel(collect.collect()).await?;
        let mut collector = collector.lock().await;
        collector.finish(context)
    }
}

impl Collector {
    fn add(&mut self, stream: usize, batch: RecordBatch) -> Result<()> {
        self.memory.try_grow(bytes_of(&batch)?)?;
        self.rows += batch.num_rows();
        let is_key = |column: usize| self.keys.iter().any(|key| key.source.inputs.contains(&Input::Source(column)));
        let keys = self.columns.iter().zip(batch.columns()).filter(|(column, _)| is_key(**column));
        self.key_bytes += total_bytes(&keys.map(|(_, values)| values.clone()).collect::<Vec<_>>());
        if self.key_bytes > MAX_KEY_BYTES {
            self.budget = self.budget.min(MAX_KEY_BYTES);
        }
        self.held[stream].push(batch);
        let is_full =
            Size { rows: self.rows, bytes: self.memory.size() }.indexed_bytes() > self.budget.min(self.held_bytes);
        if is_full { self.write_out() } else { Ok(()) }
    }

    fn take_held(&mut self) -> Vec<RecordBatch> {
        self.rows = 0;
        self.held.iter_mut().flat_map(std::mem::take).collect()
    }

    fn write_out(&mut self) -> Result<()> {
        if self.is_first_load {
            let mut load = self.first_load.take().map_or_else(|| FirstLoad::new(&self.columns, &self.keys), Ok)?;
            load.add(&self.take_held())?;
            self.memory.free();
            self.is_first_load = load.held_bytes() + FIRST_LOAD_BYTES <= self.budget;
            match self.is_first_load {
                true => self.first_load = Some(load),
                false => self.spill = Some(load.into_buckets()?),
            }
            return Ok(());
        }
        let mut spill = self.spill.take().map_or_else(Spill::new, Ok)?;
        by_key(&self.take_held(), &self.columns, &self.keys, &mut spill)?;
        self.memory.free();
        self.spill = Some(spill);
        Ok(())
    }

    fn finish(&mut self, context: &Context) -> Result<Collected> {
        let batches = self.take_held();
        let columns = self.columns.clone();
        if let Some(mut load) = self.first_load.take() {
            load.add(&batches)?;
            self.memory.free();
            let memory = self.memory.new_empty();
            let staged = move |part: Result<_>| Staged::new(columns.clone(), part?, memory.new_empty());
            return Ok(Collected::Parts(Box::new(load.parts()?.map(staged))));
        }
        let Some(mut spill) = self.spill.take() else {
            return Staged::new(columns, batches, self.memory.take()).map(Collected::Whole);
        };
        by_key(&batches, &columns, &self.keys, &mut spill)?;
        self.memory.free();
        let total: usize = spill.sizes.iter().map(|size| size.indexed_bytes()).sum();
        let part_bytes = self.held_bytes.max(total / MOST_CHOSEN_PARTS).min(self.budget);
        let parts = parts(&spill.sizes, 0..BUCKETS, part_bytes);
        let memory = self.memory.new_empty();
        let searches = parts.len();
        let notice = format!(
            "the merge's source passed the memory limit and went to the temporary folder, so the target is searched {searches} times"
        );
        if part_bytes == self.budget {
            context.notice_with_hint(&notice, Hint::MoreMemory);
        }
        Ok(Collected::Parts(Box::new(parts.into_iter().map(move |(buckets, size)| {
            let memory = memory.new_empty();
            memory.try_grow(size.bytes)?;
            Staged::new(columns.clone(), spill.read(buckets)?, memory)
        }))))
    }
}
