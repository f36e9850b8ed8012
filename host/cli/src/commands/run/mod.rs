mod on_server;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serac_core::report::{Report, Status, TaskReport, WriteState};
use serac_core::{Error, Result, units};
use serac_merge::Meter;
use serac_sql::Engine;
use serac_task::{Observer, Replay, RunOptions, Workload};

use crate::client::Remote;
use crate::invocation::Invocation;
use crate::output::{line, note};
use crate::progress::Progress;
use crate::{home, signals, summary};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    invocation: Invocation,
    /// Print the run's report as JSON, on one line
    #[arg(long)]
    json: bool,
    /// Show what would change, and commit nothing
    #[arg(long)]
    dry_run: bool,
    /// Keep running, and apply new commits as they come
    #[arg(long, conflicts_with_all = ["dry_run", "deadline"])]
    follow: bool,
    /// How often --follow looks for new commits
    #[arg(long, value_name = "DURATION", value_parser = units::duration, default_value = "1s", requires = "follow")]
    poll: Duration,
    /// If a component fails on a batch, save that batch for `serac test`
    #[arg(long, value_name = "FILE")]
    save_batch: Option<PathBuf>,
    /// Run only this task
    #[arg(long, value_name = "NAME")]
    task: Option<String>,
    /// Apply an interval again that the task has already read, and leave its progress as it is
    #[arg(long, requires = "to", conflicts_with_all = ["follow", "max_snapshots", "max_bytes", "deadline"])]
    replay: bool,
    /// The source's snapshot or version after which the replay starts; without it, all of the source is read
    #[arg(long, value_name = "SNAPSHOT", requires = "replay", allow_negative_numbers = true)]
    from: Option<i64>,
    /// The source's snapshot or version with which the replay ends
    #[arg(long, value_name = "SNAPSHOT", requires = "replay", allow_negative_numbers = true)]
    to: Option<i64>,
    #[command(flatten)]
    remote: Remote,
    /// In a dry run, try this version in place of the workload's
    #[arg(long, value_name = "NAME@VERSION", requires_all = ["server", "dry_run"])]
    with: Vec<String>,
    /// A second start with this key gives the first one's run
    #[arg(long, value_name = "KEY", requires = "server")]
    idempotency_key: Option<String>,
}

struct Printer<'a> {
    arguments: &'a Arguments,
    progress: Option<Progress>,
}

impl Observer for Printer<'_> {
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
        if !self.arguments.json && self.arguments.shows(report) {
            // The rows matter more than the words about them.
            _ = line(summary::task(report, self.arguments.dry_run));
        }
        if let Some(error) = &report.error {
            note(format_args!("error: task `{}`: {}", report.name, error.message));
        }
    }
}

impl Arguments {
    pub async fn run(self) -> Result<bool> {
        let cancellation = signals::cancellation()?;
        if let Some(client) = self.remote.client()? {
            return self.run_on_server(&client, &cancellation).await;
        }
        let options = RunOptions {
            is_dry: self.dry_run,
            save_batch: self.save_batch.clone(),
            replay: self.to.map(|to| Replay { from: self.from, to }),
            ..self.invocation.options(None, &cancellation)
        };
        let (workload, engine) = match self.open(&options).await {
            Ok(opened) => opened,
            Err(error) => return self.print(&Report::refused(error.clone(), self.dry_run)).and(Err(error)),
        };
        loop {
            let report = workload.run(&engine, &options, &mut Printer { arguments: &self, progress: None }).await;
            self.print(&report)?;
            let may_go_on = report.tasks.iter().flat_map(|task| &task.error).all(|error| error.retryable);
            let is_in_doubt = report.tasks.iter().any(|task| task.write_state == WriteState::Unknown);
            if !self.follow || !may_go_on || cancellation.is_cancelled() {
                // Being told to stop is how a follower ends.
                return Ok(report.status == Status::Succeeded
                    || (self.follow && report.status == Status::Cancelled && !is_in_doubt));
            }
            let has_backlog =
                report.tasks.iter().flat_map(|task| task.source).any(|source| source.pending_snapshots > 0);
            if (report.status == Status::Failed || !has_backlog)
                && tokio::time::timeout(self.poll, cancellation.cancelled()).await.is_ok()
            {
                return Ok(!is_in_doubt);
            }
        }
    }

    async fn open(&self, options: &RunOptions) -> Result<(Workload, Engine)> {
        let engine = home::engine(self.invocation.memory)?;
        let mut workload = self.invocation.workload(&engine, options).await?;
        if self.replay || self.task.is_some() {
            workload.narrow_to(self.task.as_deref())?;
        }
        if self.follow {
            workload.check_repeatable("--follow")?;
        }
        let engine = self.invocation.placement.place(engine, workload.outline.compute.as_deref())?;
        Ok((workload, engine))
    }

    /// A follower says nothing while nothing happens.
    fn shows(&self, task: &TaskReport) -> bool {
        !self.follow || task.write_state != WriteState::Unchanged
    }

    fn print(&self, report: &Report) -> Result<()> {
        if self.json && (report.error.is_some() || report.tasks.iter().any(|task| self.shows(task))) {
            line(serde_json::to_string(report).map_err(|error| Error::invalid(error.to_string()))?)?;
        }
        Ok(())
    }
}
