//! A hash join under a memory limit. If the side that it would hold is too large, both go to disk in buckets by key,
//! and are joined a few buckets at a time.

use std::sync::Arc;

use arrow::array::{RecordBatch, UInt32Array, UInt64Array};
use arrow::buffer::NullBuffer;
use arrow::compute::take_record_batch;
use arrow::datatypes::SchemaRef;
use datafusion::execution::TaskContext;
use futures::{StreamExt, TryStreamExt, stream};

use super::held::bytes_of;
use super::lowered::streams;
use super::node::read;
use super::{Batches, Exec, Node};
use crate::spill::{BUCKETS, Size, Spill, hashed, parts};
use crate::{Error, Result};

/// The share of the memory limit that the held rows of all streams may take. A hash join copies them once.
const MEMORY_DIVISOR: usize = 6;

/// Makes the join of one stream of each side.
pub(super) type MakeJoin = Arc<dyn Fn(Exec, Exec) -> Result<Exec> + Send + Sync>;

struct Join {
    make: MakeJoin,
    /// For the held side and the streamed one.
    keys: [Vec<usize>; 2],
    schemas: [SchemaRef; 2],
    budget: usize,
}

/// The sides' streams must be divided alike.
pub(super) fn spilling(sides: [Exec; 2], keys: [Vec<usize>; 2], make: MakeJoin, limit: usize) -> Result<Exec> {
    let schema = make(sides[0].clone(), sides[1].clone())?.schema();
    let budget = limit / MEMORY_DIVISOR / streams(&sides[0]);
    let join = Arc::new(Join { make, keys, schemas: sides.each_ref().map(|side| side.schema()), budget });
    Ok(Node::pair("Hash join that may spill".into(), sides, schema, move |held, streamed, context| {
        stream::once(join.clone().run(held, streamed, context)).try_flatten().boxed()
    }))
}

/// The columns of a batch from disk share one buffer, for all of which a join would charge each of them.
fn unshared(batch: Result<RecordBatch>) -> Result<RecordBatch> {
    let batch = batch?;
    Ok(take_record_batch(&batch, &UInt32Array::from_iter_values(0..batch.num_rows() as u32))?)
}

impl Join {
    async fn run(self: Arc<Self>, mut held: Batches, streamed: Batches, context: Arc<TaskContext>) -> Result<Batches> {
        let (first, is_all) = self.as_many_as_fit(&mut held).await?;
        let first = stream::iter(first).map(Ok);
        if is_all {
            return self.join(first.boxed(), streamed, &context);
        }
        let held = self.spill(first.chain(held).boxed(), &self.keys[0]).await?;
        let streamed = self.spill(streamed, &self.keys[1]).await?;
        // A bucket that has only streamed rows must be joined too.
        let one = |own: &Size| Size { rows: own.rows.max(1), ..*own };
        let runs = parts(&held.sizes.iter().map(one).collect::<Vec<_>>(), 0..BUCKETS, self.budget);
        let joined = stream::iter(runs).map(move |(buckets, _)| {
            let rows = |side: &Spill| stream::iter(side.batches(buckets.clone())).map(unshared).boxed();
            self.join(rows(&held), rows(&streamed), &context)
        });
        Ok(joined.try_flatten().boxed())
    }

    /// Also says whether those were the last.
    async fn as_many_as_fit(&self, rows: &mut Batches) -> Result<(Vec<RecordBatch>, bool)> {
        let mut batches = Vec::new();
        let mut size = Size::default();
        while let Some(batch) = rows.try_next().await? {
            size = size + Size { rows: batch.num_rows(), bytes: bytes_of(&batch)? };
            batches.push(batch);
            if size.indexed_bytes() > self.budget {
                return Ok((batches, false));
            }
        }
        Ok((batches, true))
    }

    async fn spill(&self, mut rows: Batches, keys: &[usize]) -> Result<Spill> {
        let hashes = |batch: &RecordBatch| {
            let keys: Vec<_> = keys.iter().map(|place| batch.column(*place).clone()).collect();
            let nulls =
                keys.iter().fold(None, |all, key| NullBuffer::union(all.as_ref(), key.logical_nulls().as_ref()));
            Ok::<_, Error>(UInt64Array::new(hashed(&keys, batch.num_rows())?.into(), nulls))
        };
        let mut spill = Spill::new()?;
        loop {
            let (batches, is_all) = self.as_many_as_fit(&mut rows).await?;
            spill.write_by_hash(&batches, hashes)?;
            if is_all {
                return Ok(spill);
            }
        }
    }

    fn join(&self, held: Batches, streamed: Batches, context: &Arc<TaskContext>) -> Result<Batches> {
        let side = |number: usize, rows| Node::once(self.schemas[number].clone(), vec![rows]);
        Ok(read(&(self.make)(side(0, held), side(1, streamed))?, 0, context))
    }
}
