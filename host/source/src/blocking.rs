//! Streams whose items are made on other threads, ahead of their reader.

use std::collections::VecDeque;

use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt};
use serac_spark::Result;
use tokio::sync::mpsc;

pub(crate) type Items<T> = BoxStream<'static, Result<T>>;

/// Where work puts its items.
pub(crate) struct Outlet<T>(mpsc::Sender<T>);

impl<T> Outlet<T> {
    /// Waits for room. It fails once nobody reads, which ends the work.
    pub fn send(&self, item: T) -> Result<()> {
        self.0.blocking_send(item).map_err(|_| serac_core::Cancellation::error().into())
    }
}

pub(crate) async fn on_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}

/// Starts the work at once. It may get `room` items ahead of its reader.
pub(crate) fn produce<T: Send + 'static>(
    room: usize,
    work: impl FnOnce(&Outlet<T>) -> Result<()> + Send + 'static,
) -> Items<T> {
    let (sender, mut receiver) = mpsc::channel(room);
    let thread = tokio::task::spawn_blocking(move || work(&Outlet(sender)));
    let failure = stream::once(thread).filter_map(|ended| {
        let ended = ended.unwrap_or_else(|panic| Err(panic.into()));
        std::future::ready(ended.err().map(Err))
    });
    stream::poll_fn(move |waker| receiver.poll_recv(waker)).map(Ok).chain(failure).boxed()
}

/// One stream after another, with so many started at a time.
pub(crate) fn in_order<T: Send + 'static>(
    started: impl Stream<Item = Result<Items<T>>> + Send + 'static,
    at_once: usize,
) -> Items<T> {
    let next = move |(mut started, mut open): (stream::Fuse<Items<Items<T>>>, VecDeque<Items<T>>)| async move {
        while open.len() < at_once.max(1)
            && let Some(items) = started.next().await
        {
            open.push_back(items.unwrap_or_else(|error| stream::iter([Err(error)]).boxed()));
        }
        Some((open.pop_front()?, (started, open)))
    };
    stream::unfold((started.boxed().fuse(), VecDeque::new()), next).flatten().boxed()
}

/// The items of a stream that is opened when it is first read.
pub(crate) fn lazily<T: Send + 'static>(open: impl Future<Output = Result<Items<T>>> + Send + 'static) -> Items<T> {
    futures::TryStreamExt::try_flatten(stream::once(open)).boxed()
}
