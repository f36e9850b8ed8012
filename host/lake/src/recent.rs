//! Small pieces of a table's files that have just been read or written. No engine changes a file, so none is stale.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use serac_core::{Result, lock};
use tokio::sync::OnceCell;

const MAX_BYTES: usize = 8 << 20;
const MAX_PIECE_BYTES: usize = 1 << 20;

/// A file's location, and the start and end of a range unless all of it is meant.
type Key = (String, Option<(u64, u64)>);

#[derive(Default)]
pub(crate) struct Recent(Mutex<Pieces>);

#[derive(Default)]
struct Pieces {
    by_key: HashMap<Key, Arc<OnceCell<Bytes>>>,
    /// With their sizes, oldest first.
    order: VecDeque<(Key, usize)>,
    bytes: usize,
}

impl Recent {
    /// Those who ask at the same time share one fetch.
    pub async fn get(&self, key: Key, fetch: impl Future<Output = Result<Bytes>>) -> Result<Bytes> {
        let cell = lock(&self.0).by_key.entry(key.clone()).or_default().clone();
        let counted = || async move { fetch.await.inspect(|bytes| lock(&self.0).count(key, bytes.len())) };
        cell.get_or_try_init(counted).await.cloned()
    }

    pub fn put(&self, location: &str, bytes: &[u8]) {
        if bytes.len() <= MAX_PIECE_BYTES {
            let key = (location.to_string(), None);
            let mut pieces = lock(&self.0);
            pieces.by_key.insert(key.clone(), OnceCell::from(Bytes::copy_from_slice(bytes)).into());
            pieces.count(key, bytes.len());
        }
    }
}

impl Pieces {
    fn count(&mut self, key: Key, bytes: usize) {
        if bytes > MAX_PIECE_BYTES {
            self.by_key.remove(&key);
            return;
        }
        self.order.push_back((key, bytes));
        self.bytes += bytes;
        while self.bytes > MAX_BYTES
            && let Some((oldest, bytes)) = self.order.pop_front()
        {
            self.by_key.remove(&oldest);
            self.bytes -= bytes;
        }
    }
}
