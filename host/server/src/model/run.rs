use std::num::{NonZeroU32, NonZeroU64};
use std::time::Duration;

use serac_core::report::{Failure, Status, TaskReport};
use serac_core::spec::Outline;
use serac_core::{Error, SnapshotId, new_run_id, units};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Time, UsedComponent};

const LOG_ENTRIES: usize = 500;
const LOG_ENTRY_BYTES: usize = 500;

/// A run's report, with what the server knows besides.
#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
pub struct Run {
    pub id: String,
    pub workload: String,
    pub status: Status,
    pub trigger: Trigger,
    pub dry_run: bool,
    #[serde(default)]
    pub full_refresh: bool,
    pub compute: String,
    /// The workload's, when the run started.
    pub revision: Option<u64>,
    pub created_at: Time,
    pub started_at: Option<Time>,
    pub finished_at: Option<Time>,
    pub cancel_requested: bool,
    /// Why no task could start.
    pub error: Option<Failure>,
    pub components: Vec<UsedComponent>,
    pub log: Vec<LogEntry>,
    /// Empty until the run starts.
    pub tasks: Vec<TaskReport>,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Trigger {
    Manual,
    Schedule,
    SourceChange,
}

#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
pub struct LogEntry {
    pub at: Time,
    pub message: String,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RunRequest {
    /// Shows what would change, and commits nothing.
    pub dry_run: bool,
    /// Replaces each target's rows and progress with what all of its source gives.
    pub full_refresh: bool,
    /// Applies the rows in the task's `rejects` table that meet this condition, such as `true`.
    pub retry_rejects: Option<String>,
    /// Runs only this task. A full refresh takes the tasks that follow from it too.
    pub task: Option<String>,
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub max_snapshots: Option<NonZeroU32>,
    /// Of each source's data files.
    #[schema(value_type = Option<u64>, minimum = 1)]
    pub max_bytes: Option<NonZeroU64>,
    /// Publishes what can be done in this time, such as `5m`, and leaves the rest pending.
    pub deadline: Option<String>,
    pub replay: Option<Replay>,
    /// Keeps a batch on which a component fails.
    pub save_batch: bool,
    /// For a dry run, versions such as `mine@3` to try in place of the workload's, and to compare with those.
    pub components: Vec<String>,
    /// For a dry run, how many of each source's commits to try, though they have been applied.
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub last: Option<NonZeroU32>,
}

/// An interval to apply again. Without `from`, all of the source as it stood at `to`.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Replay {
    pub from: Option<SnapshotId>,
    pub to: SnapshotId,
}

impl RunRequest {
    pub fn time(&self) -> serac_core::Result<Option<Duration>> {
        let time = self.deadline.as_deref().map(units::duration).transpose();
        time.map_err(|problem| Error::invalid(format!("`deadline`: {problem}")))
    }

    /// Fails if its fields contradict each other.
    pub(crate) fn check(&self) -> serac_core::Result<()> {
        let is_sized = self.max_snapshots.is_some() || self.max_bytes.is_some();
        let is_bounded = self.time()?.is_some() || is_sized;
        let is_retry = self.retry_rejects.is_some();
        let problem = if is_retry && (self.full_refresh || self.dry_run) {
            "`retry_rejects` cannot be part of a dry run or a full refresh"
        } else if self.full_refresh && is_sized {
            "a full refresh is one commit, and takes no `max_snapshots` and no `max_bytes`"
        } else if self.replay.is_some() && (is_bounded || is_retry || self.full_refresh) {
            "a replay is one commit of its own, and takes no bounds, no `full_refresh` and no `retry_rejects`"
        } else if !self.components.is_empty() && !self.dry_run {
            "`components` is for a dry run; promote a version, or pin it, to run it"
        } else if self.last.is_some() && (!self.dry_run || self.full_refresh || self.replay.is_some()) {
            "`last` is for a dry run that is no replay and no full refresh"
        } else {
            return Ok(());
        };
        Err(Error::invalid(problem))
    }

    /// Only a worker can tell which tasks a full refresh reaches, so it is given them all.
    pub(crate) fn narrow(&self, outline: &mut Outline) -> serac_core::Result<()> {
        match &self.task {
            Some(name) if self.full_refresh => outline.step(Some(name)).map(drop),
            None if self.retry_rejects.is_none() && self.replay.is_none() => Ok(()),
            name => outline.narrow_to(name.as_deref()),
        }
    }
}

impl Run {
    pub(crate) fn new(workload: &str, trigger: Trigger, request: &RunRequest, compute: &str) -> Self {
        Self {
            id: new_run_id(),
            workload: workload.into(),
            status: Status::Queued,
            trigger,
            dry_run: request.dry_run,
            full_refresh: request.full_refresh,
            compute: compute.into(),
            revision: None,
            created_at: Time::now(),
            started_at: None,
            finished_at: None,
            cancel_requested: false,
            error: None,
            components: Vec::new(),
            log: Vec::new(),
            tasks: Vec::new(),
        }
    }

    pub(crate) fn note(&mut self, message: impl Into<String>) {
        if self.log.len() >= LOG_ENTRIES {
            self.log.remove(LOG_ENTRIES / 2);
        }
        let mut message: String = message.into();
        message.truncate(message.floor_char_boundary(LOG_ENTRY_BYTES));
        self.log.push(LogEntry { at: Time::now(), message });
    }

    pub(crate) fn set_task(&mut self, report: TaskReport) {
        if let Some(known) = self.tasks.iter_mut().find(|known| known.name == report.name) {
            *known = report;
        }
    }

    /// Without the parts that can be long, for lists.
    pub(crate) fn summary(&self) -> Self {
        let mut summary = Self { log: Vec::new(), ..self.clone() };
        for task in &mut summary.tasks {
            task.preview.clear();
            task.difference.iter_mut().for_each(|difference| difference.rows.clear());
            task.component.iter_mut().chain(&mut task.functions).for_each(|component| component.log.clear());
        }
        summary
    }
}
