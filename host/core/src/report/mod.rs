//! What a run did. The serialized form is stable.

mod counters;
mod measures;
mod progress;
mod refresh;
mod standing;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::counters::{Counters, MAX_COUNTERS};
pub use self::measures::{ClusterUse, LimitUse, RowCounts, Scanned, Stage, Traffic};
pub use self::progress::{Partial, SourceKind, SourceProgress, WriteState};
pub use self::refresh::{Refresh, Strategy, ViewSource};
pub use self::standing::Standing;
use crate::spec::TaskOutline;
use crate::{Audience, Error, ErrorKind, Hint, Resources, SnapshotId, Subject, new_run_id, secrets};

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
    /// Of a task that refreshes a materialized view.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refresh: Option<Refresh>,
    pub rows: RowCounts,
    /// How many source rows failed each of the task's expectations.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub expectations: BTreeMap<String, u64>,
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
    /// One for each component whose functions the task's SQL names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub functions: Vec<ComponentReport>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub preview: Vec<Preview>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub difference: Option<Difference>,
}

/// How the target would differ between two versions of a component.
#[derive(Clone, Debug, Default, Deserialize, Serialize, ToSchema)]
pub struct Difference {
    /// Rows that only the workload's own version would leave.
    pub before: u64,
    /// Rows that only the tried version would leave.
    pub after: u64,
    /// Some of both, with the action `before` or `after`.
    pub rows: Vec<Preview>,
}

/// An error, worded for whoever reads the report.
#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
pub struct Failure {
    pub kind: ErrorKind,
    pub message: String,
    pub retryable: bool,
    /// For code in the same process. The message says the same in words.
    #[serde(skip)]
    pub subject: Box<Subject>,
}

#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
pub struct Preview {
    pub action: String,
    /// The row as it would be written, or as it was if it is deleted or rejected.
    #[schema(value_type = Object)]
    pub row: Box<serde_json::value::RawValue>,
}

impl Failure {
    pub fn new(error: impl Into<Error>, audience: Audience) -> Self {
        let error = error.into();
        Self {
            kind: error.kind,
            message: secrets::hidden(error.text(audience)),
            retryable: error.kind.retryable() && error.details.hint != Some(Hint::NewKey),
            subject: error.details.subject.into(),
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let mut error = Self::new(failure.kind, failure.message);
        error.details.subject = *failure.subject;
        error
    }
}

#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
pub struct ComponentReport {
    pub digest: String,
    pub log: String,
    pub limits: Vec<LimitUse>,
    /// Of all its instances.
    #[serde(default)]
    pub cpu_ms: u64,
    /// For the rows that the report's `rows` count.
    #[serde(default, skip_serializing_if = "Counters::is_empty")]
    pub counters: Counters,
    /// The SQL functions that it computed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<String>,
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
    /// The report of a run on the command line that could not start.
    pub fn refused(error: Error, dry_run: bool) -> Self {
        Self {
            id: new_run_id(),
            status: Status::Failed,
            dry_run,
            tasks: Vec::new(),
            error: Some(Failure::new(error, Audience::CommandLine)),
            resources: None,
        }
    }
}

impl TaskReport {
    pub fn unstarted(step: &TaskOutline, status: Status) -> Self {
        Self { name: step.name.clone(), status, ..Self::default() }
    }

    pub fn failed(step: &TaskOutline, error: Failure, write_state: WriteState) -> Self {
        Self { write_state, error: Some(error), ..Self::unstarted(step, Status::Failed) }
    }
}
