//! Windows, over rows that are sorted by partition and order. Only one partition is held at a time, and none if the
//! functions only number the rows.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int32Array, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::concat;
use arrow::compute::kernels::cmp::distinct;
use arrow::datatypes::SchemaRef;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use futures::{StreamExt, TryStreamExt, stream};

use super::frames::{Partitions, compute};
use super::held::bytes_of;
use super::lowered::{self, Lowered, Values, batch_of, exprs, schema_of};
use super::{Lowering, Needed, Node, with_columns_of};
use crate::expr::{Column, Expr};
use crate::plan::{Plan, SortKey, WindowCall, WindowFunction};
use crate::{Error, Result};

struct Window {
    /// How many of a batch's columns are passed on.
    width: usize,
    partition: Vec<usize>,
    order: Vec<(usize, SortKey)>,
    /// Each of their expressions is one of the `arguments`.
    calls: Vec<WindowCall>,
    arguments: Vec<(Column, usize)>,
    schema: SchemaRef,
}

/// Some rows, with where a partition begins, and where rows that tie do.
struct Marked {
    batch: RecordBatch,
    partitions: BooleanBuffer,
    peers: BooleanBuffer,
}

struct Progress {
    window: Arc<Window>,
    last_row: Option<RecordBatch>,
    /// The row number, the rank and the dense rank of the last row.
    counts: [i32; 3],
    held: Vec<Marked>,
    memory: MemoryReservation,
}

impl Lowering {
    pub(super) fn window(
        &mut self,
        plan: &Plan,
        partition: &[Expr],
        [order, ties]: [&[SortKey]; 2],
        calls: &[WindowCall],
        needed: &Needed,
    ) -> Result<Lowered> {
        let below = &plan.inputs()[0];
        let (own, calls): (Vec<_>, Vec<_>) =
            plan.own_columns().iter().cloned().zip(calls).filter(|(column, _)| needed.contains(column)).unzip();
        if calls.is_empty() {
            return self.lower(below, needed, None);
        }
        let passed: Vec<_> = below.columns().iter().filter(|column| needed.contains(column)).cloned().collect();
        let mut values = Values::new(exprs(&passed));
        let by_partition: Vec<_> =
            partition.iter().map(|key| (values.key(key), SortKey::ascending(key.clone()))).collect();
        let order: Vec<_> = order.iter().map(|key| (values.key(&key.value), key.clone())).collect();
        let ties: Vec<_> = ties.iter().map(|key| (values.key(&key.value), key.clone())).collect();
        let mut arguments = Vec::new();
        let mut as_argument = |value: &Expr| {
            let column = Column::new("", value.data_type().clone());
            arguments.push((column.clone(), values.place(value)));
            column.expr()
        };
        let calls: Vec<_> = calls.into_iter().map(|call| call.mapped(&mut as_argument)).collect();
        let input = self.lower(below, &with_columns_of(&Needed::new(), &values.all), None)?;
        let partition: Vec<_> = by_partition.iter().map(|(place, _)| *place).collect();
        let mut exec = input.computing(values.all);
        if lowered::streams(&exec) > 1 {
            exec = lowered::by_hash(exec, &partition, self.streams)?;
        }
        let keys: Vec<_> = by_partition.iter().chain(&order).chain(&ties).map(|(place, key)| (*place, key)).collect();
        if let Some(ordering) = lowered::ordering(&exec, &keys) {
            exec = lowered::sorted(exec, ordering, None);
        }
        let label = format!("Window: {}", own.iter().map(Column::name).collect::<Vec<_>>().join(", "));
        let columns = [&passed[..], &own].concat();
        let schema = schema_of(&exprs(&columns));
        let window =
            Arc::new(Window { width: passed.len(), partition, order, calls, arguments, schema: schema.clone() });
        let exec = Node::pipe(label, exec, schema, move |batches, context| {
            let memory = MemoryConsumer::new("a partition of a window").register(context.memory_pool());
            let mut progress =
                Progress { window: window.clone(), last_row: None, counts: [0; 3], held: Vec::new(), memory };
            let with_end = batches.map_ok(Some).chain(stream::iter([Ok(None)]));
            with_end
                .map(move |batch| Ok::<_, Error>(stream::iter(progress.take(batch?)?).map(Ok)))
                .try_flatten()
                .boxed()
        });
        Ok(Lowered::new(exec, &columns, input.rows))
    }
}

fn counter(function: &WindowFunction) -> Option<usize> {
    [WindowFunction::RowNumber, WindowFunction::Rank, WindowFunction::DenseRank].iter().position(|own| own == function)
}

impl Marked {
    fn slice(&self, start: usize, end: usize) -> Self {
        let length = end - start;
        Self {
            batch: self.batch.slice(start, length),
            partitions: self.partitions.slice(start, length),
            peers: self.peers.slice(start, length),
        }
    }
}

impl Progress {
    /// The rows that can be finished now. `None` is the end of the input.
    fn take(&mut self, batch: Option<RecordBatch>) -> Result<Vec<RecordBatch>> {
        let marked = match batch {
            None => return self.finish_held(),
            Some(batch) if batch.num_rows() == 0 => return Ok(Vec::new()),
            Some(batch) => self.mark(batch)?,
        };
        if let Some(counters) = self.window.calls.iter().map(|call| counter(&call.function)).collect::<Option<Vec<_>>>()
        {
            return self.number(&marked, &counters).map(|batch| vec![batch]);
        }
        let mut finished = Vec::new();
        let last_start = marked.partitions.set_indices().last();
        if let Some(start) = last_start {
            self.held.extend((start > 0).then(|| marked.slice(0, start)));
            finished = self.finish_held()?;
        }
        let rest = marked.slice(last_start.unwrap_or(0), marked.batch.num_rows());
        self.memory.try_grow(bytes_of(&rest.batch)?)?;
        self.held.push(rest);
        Ok(finished)
    }

    fn mark(&mut self, batch: RecordBatch) -> Result<Marked> {
        let rows = batch.num_rows();
        let earlier = self.last_row.replace(batch.slice(rows - 1, 1));
        let changes = |so_far: BooleanBuffer, place: &usize| -> Result<BooleanBuffer> {
            let key = batch.column(*place);
            let first = earlier.as_ref().map_or_else(|| key.slice(0, 1), |earlier| earlier.column(*place).clone());
            Ok(&so_far | distinct(key, &concat(&[&first, &key.slice(0, rows - 1)])?)?.values())
        };
        let start = BooleanBuffer::collect_bool(rows, |row| row == 0 && earlier.is_none());
        let partitions = self.window.partition.iter().try_fold(start, changes)?;
        let peers = self.window.order.iter().map(|(place, _)| place).try_fold(partitions.clone(), changes)?;
        Ok(Marked { batch, partitions, peers })
    }

    fn number(&mut self, marked: &Marked, counters: &[usize]) -> Result<RecordBatch> {
        let mut all = Vec::with_capacity(marked.batch.num_rows());
        for (starts_partition, starts_peers) in marked.partitions.iter().zip(&marked.peers) {
            let [number, rank, dense] = if starts_partition { [0; 3] } else { self.counts };
            let number =
                number.checked_add(1).ok_or_else(|| Error::bad_value("overflow: a row's number does not fit int"))?;
            self.counts = if starts_peers { [number, number, dense + 1] } else { [number, rank, dense] };
            all.push(self.counts);
        }
        let column = |counter: &usize| {
            Arc::new(Int32Array::from_iter_values(all.iter().map(|counts| counts[*counter]))) as ArrayRef
        };
        self.window.with(&marked.batch, counters.iter().map(column))
    }

    fn finish_held(&mut self) -> Result<Vec<RecordBatch>> {
        let held = std::mem::take(&mut self.held);
        self.memory.free();
        if held.is_empty() {
            return Ok(Vec::new());
        }
        let whole = |(column, place): &(Column, usize)| {
            let parts: Vec<&dyn Array> = held.iter().map(|part| part.batch.column(*place).as_ref()).collect();
            Ok((column.clone(), concat(&parts)?))
        };
        let starts = |marks: fn(&Marked) -> &BooleanBuffer| {
            held.iter()
                .flat_map(marks)
                .chain([true])
                .enumerate()
                .filter_map(|(row, starts)| starts.then_some(row))
                .collect()
        };
        let partitions = Partitions {
            arguments: self.window.arguments.iter().map(whole).collect::<Result<_>>()?,
            starts: starts(|part| &part.partitions),
            peer_starts: starts(|part| &part.peers),
            order: self.window.order.first().map(|(_, key)| key),
        };
        let results = self.window.calls.iter().map(|call| compute(call, &partitions)).collect::<Result<Vec<_>>>()?;
        let mut start = 0;
        let finish = |part: &Marked| {
            let rows = part.batch.num_rows();
            start += rows;
            self.window.with(&part.batch, results.iter().map(|result| result.slice(start - rows, rows)))
        };
        held.iter().map(finish).collect()
    }
}

impl Window {
    fn with(&self, batch: &RecordBatch, results: impl Iterator<Item = ArrayRef>) -> Result<RecordBatch> {
        batch_of(&self.schema, batch.columns()[..self.width].iter().cloned().chain(results).collect(), batch.num_rows())
    }
}
