//! What a run did. The serialized form is stable.

use std::collections::BTreeMap;

use serac_engine::task::{Logic, SourceProgress, TaskRun, WriteState};
use serac_engine::{Cancellation, ClusterUse, Error, Meter, Preview, Resources, RowCounts, Stage};
use serac_lake::scan::Scanned;
use serac_lake::{ErrorKind, SnapshotId, Traffic};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{LimitUse, Step, WorkloadTask, limit_use};

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Report {
    pub id: String,
    pub status: Status,
    pub dry_run: bool,
    pub tasks: Vec<TaskReport>,
    /// Why no task could start.
    pub error: Option<Failure>,
    pub resources: Option<Resources>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Queued,
    Running,
    Succeeded,
    Failed,
    Cancelled,
    #[default]
    Skipped,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, ToSchema)]
#[serde(default)]
pub struct TaskReport {
    pub name: String,
    pub status: Status,
    pub write_state: WriteState,
    pub source: Option<SourceProgress>,
    /// The age of the oldest unread commit when the task began.
    pub lag_at_start_seconds: Option<u64>,
    pub rows: RowCounts,
    pub attempts: u32,
    pub error: Option<Failure>,
    /// The target's snapshot that the run made.
    pub snapshot: Option<SnapshotId>,
    pub notices: Vec<String>,
    pub milliseconds: BTreeMap<Stage, u64>,
    /// Of the source and the target together.
    pub scanned: Scanned,
    pub object_store: Traffic,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<ClusterUse>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub component: Option<ComponentReport>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub preview: Vec<Preview>,
}

#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
pub struct Failure {
    pub kind: ErrorKind,
    pub message: String,
    pub retryable: bool,
}

#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
pub struct ComponentReport {
    pub digest: String,
    pub log: String,
    pub limits: Vec<LimitUse>,
}

impl From<Error> for Failure {
    fn from(Error { kind, message, .. }: Error) -> Self {
        Self { kind, message, retryable: kind.retryable() }
    }
}

impl From<Failure> for Error {
    fn from(Failure { kind, message, .. }: Failure) -> Self {
        Self::new(kind, message)
    }
}

impl Status {
    /// A whole run's, from its finished tasks.
    pub fn of(tasks: &[TaskReport]) -> Self {
        let is_present = |status: &Self| tasks.iter().any(|task| task.status == *status);
        [Self::Failed, Self::Cancelled].into_iter().find(is_present).unwrap_or(Self::Succeeded)
    }

    pub fn is_open(self) -> bool {
        matches!(self, Self::Queued | Self::Running)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Skipped => "skipped",
        }
    }
}

impl Report {
    /// The report of a run that could not start.
    pub fn refused(error: Error, dry_run: bool) -> Self {
        let (id, error) = (crate::new_run_id(), Some(error.into()));
        Self { id, status: Status::Failed, dry_run, tasks: Vec::new(), error, resources: None }
    }
}

impl TaskReport {
    pub fn unstarted(step: &Step, status: Status) -> Self {
        Self { name: step.name.clone(), status, ..Self::default() }
    }

    pub fn failed(step: &Step, error: Failure, write_state: WriteState) -> Self {
        Self { write_state, error: Some(error), ..Self::unstarted(step, Status::Failed) }
    }

    pub(crate) fn new(task: &WorkloadTask, run: TaskRun, meter: &Meter, cancellation: &Cancellation) -> Self {
        let component = match (&task.task.logic, run.guest) {
            (Logic::Component(logic), Some((log, usage))) => Some(ComponentReport {
                digest: logic.component.digest().into(),
                log,
                limits: limit_use(&usage, &logic.limits),
            }),
            _ => None,
        };
        Self {
            name: task.name.clone(),
            status: match &run.error {
                None => Status::Succeeded,
                Some(_) if cancellation.is_cancelled() => Status::Cancelled,
                Some(_) => Status::Failed,
            },
            write_state: run.write_state,
            source: run.source,
            lag_at_start_seconds: run.lag_at_start_seconds,
            rows: run.rows,
            attempts: 1,
            error: run.error.map(Failure::from),
            snapshot: run.snapshot,
            notices: meter.notices(),
            milliseconds: meter.timings().into_iter().map(|(stage, time)| (stage, time.as_millis() as u64)).collect(),
            scanned: meter.scans.totals(),
            object_store: Traffic::default(),
            cluster: meter.cluster(),
            component,
            preview: run.preview,
        }
    }
}
