//! What the server and a worker say to each other. Both are the same program, so the form is free to change.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serac_core::report::Failure;
use serac_core::{SnapshotId, TableName};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::model::{Catalogs, RunRequest, Usage};

#[derive(Deserialize, Serialize)]
pub struct Order {
    pub tenant: String,
    pub home: PathBuf,
    pub catalogs: Catalogs,
    /// Those that the operator grants the tenant.
    pub connections: std::collections::BTreeMap<String, serac_lake::Connection>,
    pub cache_bytes: u64,
    pub compiled: PathBuf,
    pub memory_bytes: u64,
    pub threads: usize,
    pub cluster: Option<serac_core::cluster::Access>,
    pub job: Job,
}

/// Each comment names the answer.
#[derive(Deserialize, Serialize)]
pub enum Job {
    /// `SqlAnswer`
    Sql(SqlJob),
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
    Validate { spec: Value, components: Vec<ComponentFile>, sandbox_time: Duration },
    /// `Vec<Standings>`
    Standings { specs: Vec<Value> },
    /// `Option<SnapshotId>`
    Reset { spec: Value, task: String, to: String, confirm: bool },
    /// `TaskReport`
    Task(TaskJob),
    /// `Option<TaskReport>`
    Published { spec: Value, task: String, run_id: String },
    /// `SqlAnswer`
    Rejects { spec: Value, task: String, run_id: String },
}

impl Job {
    pub fn runs_a_component(&self) -> bool {
        let tasks = |spec: &'_ Value| spec["task"].as_array().cloned().unwrap_or_default();
        let applies_events =
            |sql: &str| ["cdc", "changes"].iter().any(|word| sql.to_lowercase().contains(&format!("{word} into")));
        let has_one = |task: &Value| task["component"].is_string() || task["sql"].as_str().is_some_and(applies_events);
        match self {
            Self::Validate { spec, .. } => tasks(spec).iter().any(has_one),
            Self::Task(job) => {
                tasks(&job.spec).iter().any(|task| (job.request.dry_run || task["name"] == job.task) && has_one(task))
            }
            _ => false,
        }
    }
}

#[derive(Deserialize, Serialize)]
pub struct SqlJob {
    pub sql: String,
    pub parameters: BTreeMap<String, String>,
    pub catalog: Option<String>,
    pub namespace: Option<String>,
    pub max_rows: Option<usize>,
    pub may_write: bool,
}

#[derive(Deserialize, Serialize)]
pub struct TaskJob {
    pub spec: Value,
    pub task: String,
    pub components: Vec<ComponentFile>,
    pub run_id: String,
    pub request: RunRequest,
    pub is_in_doubt: bool,
    /// What is left of the tenant's quota.
    pub sandbox_time: Duration,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct ComponentFile {
    /// As a task writes it.
    pub reference: String,
    pub digest: String,
    pub path: PathBuf,
}

#[derive(Deserialize, Serialize)]
pub struct Reply {
    pub outcome: Outcome,
    pub usage: Usage,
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
