//! A progress bar on a terminal, for work that takes a while.

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use serac_core::report::Stage;
use serac_merge::Meter;

const QUIET_FOR: Duration = Duration::from_millis(700);
const REDRAW_EVERY: Duration = Duration::from_millis(100);

/// The bar goes when this is dropped.
pub struct Progress(Option<(Sender<()>, JoinHandle<()>)>);

impl Progress {
    pub fn show(label: &str, meter: &Arc<Meter>) -> Self {
        if !std::io::stderr().is_terminal() || crate::output::Messages::are_json() {
            return Self(None);
        }
        let (stop, stopped) = channel();
        let label = crate::output::printable(label).into_owned();
        let meter = meter.clone();
        let draw = move || {
            let mut wait = QUIET_FOR;
            let mut bar = None;
            while stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                update(bar.get_or_insert_with(|| new_bar(&label)), &meter);
                wait = REDRAW_EVERY;
            }
            bar.inspect(ProgressBar::finish_and_clear);
        };
        Self(std::thread::Builder::new().spawn(draw).ok().map(|thread| (stop, thread)))
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

fn new_bar(label: &str) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {msg:18} {wide_bar} {human_pos}/{human_len} rows, {elapsed}");
    ProgressBar::new(0)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_prefix(label.to_string())
}

fn update(bar: &ProgressBar, meter: &Meter) {
    let (reached, planned) = meter.scans.progress();
    bar.set_length(planned);
    bar.set_position(reached);
    bar.set_message(match meter.stage() {
        Stage::Plan => "planning",
        Stage::Source => "reading the source",
        Stage::Apply => "applying",
        Stage::Publish => "publishing",
        Stage::Maintain | Stage::Index => "maintaining",
    });
}
