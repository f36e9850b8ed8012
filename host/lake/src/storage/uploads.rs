//! Files that go up to a store while their writer goes on.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serac_core::{Error, ErrorKind, Result, lock};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinSet;
use tracing::Instrument;

use crate::ahead::REQUESTS_AT_ONCE;
use crate::error::Redacted;

/// An upload takes a place for each so many bytes, which bounds the memory that all hold.
const PLACE_BYTES: usize = 512 << 10;
const PLACES: u32 = REQUESTS_AT_ONCE as u32;
const GRACE: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(super) struct Uploads {
    places: Arc<Semaphore>,
    tasks: Mutex<JoinSet<()>>,
    state: Arc<Mutex<State>>,
}

#[derive(Debug, Default)]
struct State {
    unfinished: usize,
    failure: Option<Error>,
}

impl Default for Uploads {
    fn default() -> Self {
        Self { places: Semaphore::new(PLACES as usize).into(), tasks: Mutex::default(), state: Arc::default() }
    }
}

impl Uploads {
    pub async fn start(&self, bytes: usize, upload: impl Future<Output = Result<()>> + Send + 'static) -> Result<()> {
        let places = self.take(bytes.div_ceil(PLACE_BYTES).clamp(1, PLACES as usize / 2) as u32).await?;
        let state = self.state.clone();
        lock(&state).unfinished += 1;
        let run = async move {
            match upload.await {
                Ok(()) => lock(&state).unfinished -= 1,
                Err(error) => _ = lock(&state).failure.get_or_insert(error),
            }
            drop(places);
        };
        lock(&self.tasks).spawn(run.in_current_span());
        Ok(())
    }

    /// Waits for all. Once one has failed, it fails each time.
    pub async fn finish(&self) -> Result<()> {
        let _all = self.take(PLACES).await?;
        match lock(&self.state).unfinished {
            0 => Ok(()),
            _ => Err(ErrorKind::Internal.error("an upload was cut off")),
        }
    }

    /// One that ended later would bring a deleted file back, so they get a moment to end.
    pub async fn stop(&self) {
        _ = tokio::time::timeout(GRACE, self.take(PLACES)).await;
        lock(&self.tasks).abort_all();
    }

    async fn take(&self, count: u32) -> Result<OwnedSemaphorePermit> {
        let places = self.places.clone().acquire_many_owned(count).await;
        let places = places.map_err(|error| ErrorKind::Internal.error(error.to_string()))?;
        lock(&self.state).failure.clone().map_or(Ok(places), Err)
    }
}
