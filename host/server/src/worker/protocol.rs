//! What the server and a worker say to each other. Both are the same program, so the form is free to change.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serac_core::report::Failure;
use serac_core::results::ResultFormat;
use serac_core::{SnapshotId, TableName};
use serac_lake::{Grants, Room};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::model::{Catalogs, RunRequest, Usage};
use crate::script::{KeyedWrite, StatementOutcome};

#[derive(Deserialize, Serialize)]
pub struct Order {
    pub tenant: String,
    pub home: PathBuf,
    pub catalogs: Catalogs,
    pub grants: Grants,
    pub has_cloud_identity: bool,
    /// The operator's ceilings for tasks' `limits`.
    pub limits: BTreeMap<String, String>,
    pub cache_bytes: u64,
    pub compiled: PathBuf,
    pub own_compiled: PathBuf,
    pub memory_bytes: u64,
    pub temporary_bytes: u64,
    pub room: Option<Room>,
    /// What is left of the tenant's quota.
    pub sandbox_time: Duration,
    pub threads: usize,
    pub cluster: Option<serac_core::cluster::Access>,
    pub job: Job,
}

/// Each comment names the answer.
#[derive(Deserialize, Serialize)]
pub enum Job {
    /// Nothing, after the rows.
    Sql(SqlJob),
    /// `Loaded`
    Push(PushJob),
    /// `Vec<String>`
    Namespaces { catalog: String, parent: Option<String> },
    /// `Vec<String>`
    Tables { catalog: String, namespace: String },
    /// `TableDetail`
    Table { name: TableName, specs: Vec<Value> },
    /// `Vec<Snapshot>`, newest first.
    Snapshots { name: TableName, after: Option<SnapshotId>, limit: usize },
    /// `Option<String>`, the interface's version.
    Compile(ComponentFile),
    /// `Validation`
    Validate { spec: Value, supplied: Supplied },
    /// `Vec<Standings>`
    Standings { specs: Vec<Value> },
    /// `SourceProgress`
    Reset { spec: Value, task: String, to: String, confirm: bool },
    /// `TaskReport`
    Task(Box<TaskJob>),
    /// `Option<TaskReport>`
    Published { spec: Value, task: String, run_id: String },
    /// `SqlAnswer`
    Rejects { spec: Value, task: String, run_id: String },
    /// `u64`, the stored bytes.
    Measure,
    /// Nothing.
    Purge { specs: Vec<Value> },
}

impl Job {
    pub fn may_write(&self) -> bool {
        match self {
            Self::Sql(job) => job.may_write,
            Self::Task(job) => !job.request.dry_run,
            other => matches!(other, Self::Push(_) | Self::Reset { .. }),
        }
    }

    pub fn may_run_guests(&self) -> bool {
        matches!(self, Self::Sql(_) | Self::Task(_) | Self::Validate { .. })
    }

    pub fn idempotency_key(&self) -> Option<&str> {
        match self {
            Self::Sql(job) => job.key.as_deref(),
            Self::Push(job) => job.key.as_deref(),
            _ => None,
        }
    }
}

#[derive(Default, Deserialize, Serialize)]
pub struct SqlJob {
    pub sql: String,
    pub parameters: BTreeMap<String, String>,
    /// Arrow files, each with the name by which statements read it.
    pub data: Vec<(String, PathBuf)>,
    pub typed_parameters: Option<PathBuf>,
    pub catalog: Option<String>,
    pub namespace: Option<String>,
    pub max_rows: Option<usize>,
    pub may_write: bool,
    pub form: AnswerForm,
    pub key: Option<String>,
    /// What the server remembers under the key.
    pub earlier: Vec<KeyedWrite>,
}

/// What a script's rows are sent as.
#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize)]
pub enum AnswerForm {
    /// An `SqlAnswer`, after the last statement has ended.
    #[default]
    Document,
    /// The last statement's.
    File(ResultFormat),
    /// A file for each query.
    Script(ResultFormat),
}

#[derive(Deserialize, Serialize)]
pub struct PushJob {
    pub table: String,
    pub body: PathBuf,
    pub content_type: Option<String>,
    pub query: Vec<(String, String)>,
    pub key: Option<String>,
    /// What the server remembers under the key.
    pub earlier: Vec<KeyedWrite>,
}

#[derive(Deserialize, Serialize)]
pub struct TaskJob {
    pub spec: Value,
    pub task: String,
    pub supplied: Supplied,
    /// The workload's own versions of those of the task's components for which a dry run tries another.
    pub own_components: Vec<ComponentFile>,
    pub run_id: String,
    pub request: RunRequest,
    /// Since the run started.
    pub elapsed: Duration,
    pub is_in_doubt: bool,
    pub save_batch: Option<PathBuf>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Supplied {
    pub components: Vec<ComponentFile>,
    pub secrets: BTreeMap<String, String>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct ComponentFile {
    /// As a task writes it.
    pub reference: String,
    pub digest: String,
    pub path: PathBuf,
}

#[derive(Deserialize, Serialize)]
pub enum Instruction {
    Stop,
    /// Answers [`Message::Committed`].
    GoOn,
    Room(Room),
    /// Answers [`Message::Wants`].
    Component(Result<ComponentFile, Failure>),
}

#[derive(Deserialize, Serialize)]
pub enum Message {
    /// Now and then, so that it counts even if the worker is killed.
    Used(Used),
    /// With the outcome that stands if no other follows.
    Begun(Box<StatementOutcome>),
    Ended(Box<StatementOutcome>),
    /// The worker waits until the server has written it down.
    Committed(KeyedWrite),
    /// A statement names this component.
    Wants(String),
    /// So many bytes follow the line.
    Rows(usize),
    Reply(Reply),
}

/// So far.
#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize)]
pub struct Used {
    pub usage: Usage,
    pub stored_bytes: u64,
    pub is_inexact: bool,
}

#[derive(Deserialize, Serialize)]
pub struct Reply {
    pub outcome: Outcome,
    pub used: Used,
}

#[derive(Deserialize, Serialize)]
pub enum Outcome {
    Done(Box<RawValue>),
    Failed(Failure),
    /// The work was abandoned where it stood.
    CutOff {
        cause: Failure,
        may_have_committed: bool,
    },
}
