mod here;
mod on_server;

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serac_core::report::Report;
use serac_core::{Error, Result, units};
use serac_merge::BatchFile;
use serac_sql::Engine;
use serac_task::{Logic, Replay, RunOptions, Workload};

pub use self::here::Manner;
pub use self::on_server::finished;
use crate::client::Remote;
use crate::invocation::Invocation;
use crate::{home, signals};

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
    /// Replace each target's rows and progress with what all of its source gives, in one commit each
    #[arg(long, conflicts_with_all = ["follow", "replay"])]
    full_refresh: bool,
    /// Run only this task; with --full-refresh, the tasks that follow from it too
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
    /// In a dry run, try this in place of the task's component, and show the rows in which the two differ. It is a
    /// file, or on a server NAME@VERSION
    #[arg(long, value_name = "COMPONENT", requires = "dry_run")]
    with: Vec<String>,
    /// In a dry run, try the source's last commits, on the target as it was before them
    #[arg(long, value_name = "N", requires = "dry_run", conflicts_with_all = ["replay", "full_refresh"])]
    last: Option<NonZeroU32>,
    /// A second start with this key gives the first one's run
    #[arg(long, value_name = "KEY", requires = "server")]
    idempotency_key: Option<String>,
}

impl Arguments {
    pub async fn run(self) -> Result<bool> {
        let cancellation = signals::cancellation()?;
        if let Some(server) = self.remote.connection()? {
            return self.run_on_server(server, &cancellation).await;
        }
        let options = RunOptions {
            is_dry: self.dry_run,
            is_full_refresh: self.full_refresh,
            last_commits: self.last.map(|count| count.get() as usize),
            save_batch: self.save_batch.clone().map(|path| BatchFile { place: format!("in {}", path.display()), path }),
            replay: self.to.map(|to| Replay { from: self.from, to }),
            ..self.invocation.options(None, &cancellation)
        };
        match self.open(&options).await {
            Ok((workload, engine)) => self.manner().run(&workload, &engine, &options).await,
            Err(error) => self.manner().print(&Report::refused(error.clone(), self.dry_run)).and(Err(error)),
        }
    }

    fn manner(&self) -> Manner {
        Manner { json: self.json, is_dry: self.dry_run, poll: self.follow.then_some(self.poll) }
    }

    fn try_other_component(&self, workload: &mut Workload) -> Result<()> {
        let mut with_components =
            workload.tasks.iter_mut().filter(|task| matches!(task.task.logic, Logic::Component(_)));
        match (&self.with[..], with_components.next(), with_components.next()) {
            ([], ..) => Ok(()),
            ([file], Some(task), None) => task.try_component(serac_task::component(file, Path::new(""))?),
            _ => Err(Error::invalid(
                "--with takes one file, for a run in which one task has a component; name that with --task",
            )),
        }
    }

    async fn open(&self, options: &RunOptions) -> Result<(Workload, Engine)> {
        let engine = home::engine(self.invocation.memory)?;
        let mut workload = self.invocation.workload(&engine, options).await?;
        if self.full_refresh && (options.max_snapshots.is_some() || options.max_bytes.is_some()) {
            return Err(Error::invalid(
                "a full refresh is one commit, and takes no --max-snapshots and no --max-bytes",
            ));
        }
        match &self.task {
            Some(first) if self.full_refresh => workload.narrow_to_downstream(first, &engine)?,
            None if !self.replay => {}
            only => workload.narrow_to(only.as_deref())?,
        }
        self.try_other_component(&mut workload)?;
        if self.follow {
            workload.check_repeatable("--follow")?;
        }
        let engine = self.invocation.placement.place(engine, workload.outline.compute.as_deref())?;
        Ok((workload, engine))
    }
}
