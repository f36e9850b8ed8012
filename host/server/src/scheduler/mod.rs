//! From a trigger to a finished run. The queue is the table of runs, so it outlives the server and can be shared.

mod alerts;
mod clock;
mod dispatch;
mod execute;
mod queue;
mod quiet;
mod watch;

use std::sync::Arc;

use tokio_util::task::TaskTracker;

pub use self::clock::record_owed_usage;
pub use self::queue::Queue;
use crate::error::Result;
use crate::server::Server;

/// Goes on until the server drains. Runs are tasks of `tracker`.
pub async fn start(server: &Arc<Server>, tracker: &TaskTracker) -> Result<()> {
    if !server.store.is_shared() {
        // This is the only server, so whoever had these runs is gone.
        clock::take_over(server, i64::MAX).await?;
    }
    tracker.spawn(dispatch::run(server.clone(), tracker.clone()));
    let draining = server.events.draining.clone();
    let server = server.clone();
    tracker.spawn(draining.run_until_cancelled_owned(async move {
        tokio::join!(
            clock::start_due_runs(&server),
            clock::keep_house(&server),
            clock::measure_storage(&server),
            watch::run(&server),
            alerts::run(&server)
        )
    }));
    Ok(())
}

/// A round that failed is made up for by the next.
fn log_failure(what: &str, outcome: Result<()>) {
    if let Err(failure) = outcome {
        tracing::warn!(error = failure.error.message, "cannot {what}");
    }
}
