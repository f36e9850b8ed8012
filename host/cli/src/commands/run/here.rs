//! Running a workload in this process, once or again and again.

use std::sync::Arc;
use std::time::Duration;

use serac_core::report::{Report, Status, TaskReport, WriteState};
use serac_core::{Error, Result};
use serac_merge::Meter;
use serac_sql::Engine;
use serac_task::{Observer, RunOptions, Workload};

use crate::output::{line, note};
use crate::progress::Progress;
use crate::summary;

#[derive(Clone, Copy)]
pub struct Manner {
    pub json: bool,
    pub is_dry: bool,
    /// How often a follower looks for new commits.
    pub poll: Option<Duration>,
}

struct Printer {
    manner: Manner,
    progress: Option<Progress>,
}

impl Observer for Printer {
    fn started(&mut self, task: &str, meter: &Arc<Meter>) {
        self.progress = Some(Progress::show(task, meter));
    }

    fn will_retry(&mut self, failed: &TaskReport, pause: Duration) {
        self.progress = None;
        let cause = failed.error.as_ref().map_or("", |error| &error.message);
        note(format_args!("note: task `{}` will be tried again in {:.1} s: {cause}", failed.name, pause.as_secs_f64()));
    }

    fn finished(&mut self, report: &TaskReport) {
        self.progress = None;
        self.manner.print_task(report);
    }

    fn notice(&mut self, text: &str) {
        note(format_args!("note: {text}"));
    }
}

impl Manner {
    /// Says whether it went well.
    pub async fn run(self, workload: &Workload, engine: &Engine, options: &RunOptions) -> Result<bool> {
        let cancellation = &options.cancellation;
        loop {
            let report = workload.run(engine, options, &mut Printer { manner: self, progress: None }).await;
            self.print(&report)?;
            let may_go_on = report.tasks.iter().flat_map(|task| &task.error).all(|error| error.retryable);
            let is_in_doubt = report.tasks.iter().any(|task| task.write_state == WriteState::Unknown);
            let Some(poll) = self.poll.filter(|_| may_go_on && !cancellation.is_cancelled()) else {
                // Being told to stop is how a follower ends.
                let has_stopped = self.poll.is_some() && report.status == Status::Cancelled && !is_in_doubt;
                return Ok(report.status == Status::Succeeded || has_stopped);
            };
            let has_backlog =
                report.tasks.iter().flat_map(|task| task.source).any(|source| source.pending_snapshots > 0);
            if (report.status == Status::Failed || !has_backlog)
                && tokio::time::timeout(poll, cancellation.cancelled()).await.is_ok()
            {
                return Ok(!is_in_doubt);
            }
        }
    }

    /// A follower says nothing while nothing happens.
    fn shows(self, task: &TaskReport) -> bool {
        self.poll.is_none() || task.write_state != WriteState::Unchanged
    }

    pub fn print_task(self, report: &TaskReport) {
        if !self.json && self.shows(report) {
            // The rows matter more than the words about them.
            _ = line(summary::task(report, self.is_dry));
        }
        if let Some(error) = &report.error {
            note(format_args!("error: task `{}`: {}", report.name, error.message));
        }
    }

    pub fn print(self, report: &Report) -> Result<()> {
        if self.json && (report.error.is_some() || report.tasks.iter().any(|task| self.shows(task))) {
            line(serde_json::to_string(report).map_err(|error| Error::invalid(error.to_string()))?)?;
        }
        Ok(())
    }
}
