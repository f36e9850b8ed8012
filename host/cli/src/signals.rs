//! Ctrl-C and SIGTERM. The first asks a run to stop, and the second ends the process, which is as safe as a kill.

use serac_core::{Cancellation, Error, Result};
use tokio::signal::unix::{SignalKind, signal};

pub fn cancellation() -> Result<Cancellation> {
    let listen = |kind| signal(kind).map_err(|error| Error::invalid(format!("cannot listen for signals: {error}")));
    let mut interrupts = listen(SignalKind::interrupt())?;
    let mut terminations = listen(SignalKind::terminate())?;
    let cancellation = Cancellation::default();
    let shared = cancellation.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = interrupts.recv() => {}
                _ = terminations.recv() => {}
            }
            if shared.is_cancelled() {
                crate::output::note("error: stopped at once; a commit that was under way may have landed");
                std::process::exit(1);
            }
            shared.cancel();
        }
    });
    Ok(cancellation)
}
