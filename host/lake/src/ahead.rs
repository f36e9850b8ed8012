//! Reading ahead. A request to a store is nearly all waiting, so how many run at once does not follow the cores.

use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt};
use tokio::sync::mpsc;
use tokio::task::JoinError;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

/// For one reader or writer of many small files.
pub const REQUESTS_AT_ONCE: usize = 64;
/// Each commit takes a few requests of its own.
pub(crate) const COMMITS_AT_ONCE: usize = 32;
/// What the row groups that one stream reads ahead may weigh together.
pub(crate) const WINDOW_BYTES: usize = 48 << 20;
/// The same for a feed, which keeps few rows of each.
pub(crate) const FEED_WINDOW_BYTES: usize = 160 << 20;
/// A stream that is read ahead waits once it has given so much.
const HEAD_BYTES: usize = 1 << 20;

type Items<T, E> = BoxStream<'static, Result<T, E>>;

/// It goes on whether or not it is awaited, so a lock that it holds never waits for a slow reader.
pub(crate) fn spawned<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> AbortOnDropHandle<T> {
    AbortOnDropHandle::new(tokio::spawn(work.in_current_span()))
}

/// How many streams to read at once, if each may hold so many bytes.
pub(crate) fn window(heaviest: u64, room: usize) -> usize {
    (room / (heaviest as usize).saturating_add(HEAD_BYTES)).max(1)
}

/// The items of each stream in turn, with the first items of the next `window` streams read meanwhile.
pub fn flatten<T: Send + 'static, E: From<JoinError> + Send + 'static>(
    mut streams: Items<Items<T, E>, E>,
    window: usize,
    bytes_of: fn(&T) -> usize,
) -> Items<T, E> {
    if window <= 1 {
        return streams.try_flatten().boxed();
    }
    let (sender, mut receiver) = mpsc::channel(window);
    let start_all = async move {
        while let Ok(place) = sender.reserve().await
            && let Some(items) = streams.next().await
        {
            place.send(spawned(with_head_read(items, bytes_of)));
        }
    };
    let open = async move {
        let starter = spawned(start_all);
        let started = stream::poll_fn(move |waker| receiver.poll_recv(waker)).then(|head| async { head.await? });
        let failure = starter.into_stream().filter_map(|ended| std::future::ready(ended.err()));
        started.try_flatten().chain(failure.map(|error| Err(error.into())))
    };
    open.flatten_stream().boxed()
}

async fn with_head_read<T: Send + 'static, E: Send + 'static>(
    items: Result<Items<T, E>, E>,
    bytes_of: fn(&T) -> usize,
) -> Result<Items<T, E>, E> {
    let mut items = items?.fuse();
    let mut head = Vec::new();
    let mut bytes = 0;
    while bytes < HEAD_BYTES
        && let Some(item) = items.try_next().await?
    {
        // A batch may have no column.
        bytes += bytes_of(&item).max(HEAD_BYTES / 64);
        head.push(item);
    }
    Ok(stream::iter(head).map(Ok).chain(items).boxed())
}
