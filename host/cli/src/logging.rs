//! What Serac says of its own work, on standard error.

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::output::Log;

/// Libraries' own events are left out, since they can hold requests and their credentials.
fn own_events() -> Targets {
    Targets::new().with_target("serac", Level::DEBUG)
}

/// A line as each stage begins and ends, and for each decision.
pub fn show_stages() {
    let lines = tracing_subscriber::fmt::layer()
        .with_target(false)
        .with_ansi(false)
        .with_level(false)
        .with_timer(tracing_subscriber::fmt::time::uptime())
        .with_span_events(FmtSpan::NEW | FmtSpan::CLOSE)
        .with_writer(|| Log);
    tracing_subscriber::registry().with(lines).with(own_events()).init();
}

/// A server's log has an object on each line.
pub fn start_server_log() {
    tracing_subscriber::fmt().json().flatten_event(true).with_target(false).with_writer(|| Log).init();
}
