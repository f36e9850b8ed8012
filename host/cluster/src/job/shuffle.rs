//! Rows in a scratch file, in buckets, on their way from one round to the next.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::execution::SendableRecordBatchStream;
use futures::{StreamExt, TryStreamExt, stream};
use serac_lake::{Scratch, Storage};
use serac_merge::Context;
use serac_merge::stages::{BUCKETS, Size, Spill, budget, bytes_of, decoded, in_parallel, reservation};
use serac_spark::{Batches, Result};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

/// Rows are held up to this size, so that each bucket's share of them is worth a block.
const HELD_BYTES: usize = 64 << 20;
/// Blocks are fetched together up to this size.
const FETCHED_BYTES: u64 = 8 << 20;

/// What one piece has written.
#[derive(Clone, Deserialize, Serialize)]
pub struct Shuffled {
    location: String,
    pub sizes: Vec<Size>,
    /// Where each bucket's entries start in the file's index, and then where that ends. An entry is a block's length.
    index: Vec<u64>,
}

impl Shuffled {
    /// `divide` puts rows in their buckets. `None` if there is no row.
    pub async fn write(
        streams: Vec<SendableRecordBatchStream>,
        divide: impl Fn(&[RecordBatch], &mut Spill) -> Result<()> + Clone + Send + Sync + 'static,
        scratch: &Scratch,
        context: &Context,
    ) -> Result<Option<Self>> {
        let spill = Arc::new(Mutex::new(Spill::new()?));
        let most = HELD_BYTES.min(budget(context) / streams.len().max(1));
        let workers = streams.into_iter().map(|mut stream| {
            let spill = spill.clone();
            let divide = divide.clone();
            let memory = reservation(context);
            async move {
                let mut held = Vec::new();
                while let Some(batch) = stream.try_next().await? {
                    memory.try_grow(bytes_of(&batch)?)?;
                    held.push(batch);
                    if memory.size() > most {
                        divide(&std::mem::take(&mut held), &mut *spill.lock().await)?;
                        memory.free();
                    }
                }
                divide(&held, &mut *spill.lock().await)
            }
        });
        in_parallel(workers.collect()).await?;
        let mut spill = spill.lock().await;
        if spill.sizes.iter().all(|size| size.rows == 0) {
            return Ok(None);
        }
        Self::upload(&mut spill, scratch).await.map(Some)
    }

    async fn upload(spill: &mut Spill, scratch: &Scratch) -> Result<Self> {
        let mut file = scratch.create()?;
        let sizes = spill.sizes.clone();
        let rows_end = sizes.iter().map(|size| size.bytes as u64).sum::<u64>();
        let location = file.location().into();
        let mut index = vec![rows_end];
        let mut lengths = Vec::new();
        for bucket in 0..BUCKETS {
            for block in spill.blocks(bucket..bucket + 1) {
                let block = block?;
                lengths.extend((block.len() as u64).to_le_bytes());
                file.write(block).await?;
            }
            index.push(rows_end + lengths.len() as u64);
        }
        file.write(lengths).await?;
        file.finish().await?;
        Ok(Self { location, sizes, index })
    }

    pub fn bytes(&self) -> u64 {
        self.index.last().copied().unwrap_or(0)
    }

    /// The rows that all pieces put in some buckets. Those of one piece and bucket keep their order.
    pub fn read(all: &[Self], buckets: Range<usize>, storage: &Storage) -> Batches {
        let has_rows = |one: &&Self| one.sizes[buckets.clone()].iter().any(|size| size.rows > 0);
        let reads = all.iter().filter(has_rows).map(|one| one.clone().read_own(buckets.clone(), storage.clone()));
        stream::iter(reads.collect::<Vec<_>>()).then(std::convert::identity).try_flatten().boxed()
    }

    async fn read_own(self, buckets: Range<usize>, storage: Storage) -> Result<Batches> {
        let lengths = storage.read_range(&self.location, self.index[buckets.start]..self.index[buckets.end]).await?;
        let mut start = self.sizes[..buckets.start].iter().map(|size| size.bytes as u64).sum::<u64>();
        let mut fetches: Vec<Vec<Range<u64>>> = Vec::new();
        for length in lengths.as_chunks::<8>().0 {
            let block = start..start.saturating_add(u64::from_le_bytes(*length)).min(self.index[0]);
            start = block.end;
            match fetches.last_mut().filter(|blocks| block.end - blocks[0].start <= FETCHED_BYTES) {
                Some(blocks) => blocks.push(block),
                None => fetches.push(vec![block]),
            }
        }
        let fetch = move |blocks: Vec<Range<u64>>| {
            let storage = storage.clone();
            let location = self.location.clone();
            async move {
                let blocks = storage.read_ranges(&location, &blocks).await?;
                Ok::<_, serac_spark::Error>(stream::iter(blocks).map(|block| decoded(&block)))
            }
        };
        Ok(stream::iter(fetches).map(fetch).buffered(2).try_flatten().boxed())
    }
}
