use std::pin::Pin;
use std::sync::Arc;

use tokio::sync::watch;

use crate::{Error, ErrorKind, Result};

/// Tells a run to stop. Clones share one state.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<watch::Sender<bool>>);

impl Cancellation {
    pub fn cancel(&self) {
        self.0.send_replace(true);
    }

    pub fn is_cancelled(&self) -> bool {
        *self.0.borrow()
    }

    pub async fn cancelled(&self) {
        // The sender is ours, so the channel stays open.
        _ = self.0.subscribe().wait_for(|is_cancelled| *is_cancelled).await;
    }

    /// Drops `work` wherever it is when the run is cancelled, so it must hold no commit.
    pub async fn interrupt<T, E: From<Error>>(
        &self,
        work: Pin<Box<impl Future<Output = Result<T, E>>>>,
    ) -> Result<T, E> {
        tokio::select! {
            biased;
            () = self.cancelled() => Err(Self::error().into()),
            outcome = work => outcome,
        }
    }

    pub fn error() -> Error {
        Error::new(ErrorKind::Cancelled, "the run was told to stop")
    }
}
