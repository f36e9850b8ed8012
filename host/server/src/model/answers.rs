//! What workers find out about a tenant's tables.

use std::collections::BTreeMap;

use serac_core::report::{Failure, SourceKind, SourceProgress, Standing, ViewSource};
use serac_core::spec::NamedTables;
use serac_core::{Audience, SnapshotId, TableName};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Time;
use crate::error::{ApiError, Result};

#[derive(Debug, Deserialize, Serialize, ToSchema)]
pub struct Validation {
    pub valid: bool,
    pub tasks: Vec<TaskValidation>,
}

#[derive(Debug, Deserialize, Serialize, ToSchema)]
pub struct TaskValidation {
    pub name: String,
    pub error: Option<Failure>,
    pub notices: Vec<String>,
    /// Where it stands, if its target already has progress of it.
    pub progress: Option<SourceProgress>,
}

#[derive(Debug, Deserialize, Serialize, ToSchema)]
pub struct Standings {
    pub tasks: Vec<TaskStanding>,
}

/// A task that tracks no table has only its name, and the tables that it names.
#[derive(Debug, Default, Deserialize, Serialize, ToSchema)]
pub struct TaskStanding {
    pub name: String,
    #[serde(default)]
    pub named: NamedTables,
    pub source: Option<SourceProgress>,
    pub source_table: Option<TableName>,
    /// If the task refreshes a materialized view. `source` then sums them up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub view_sources: Option<Vec<ViewSource>>,
    pub target_table: Option<TableName>,
    /// The one that holds the task's progress.
    pub target_snapshot: Option<SnapshotId>,
    pub error: Option<Failure>,
}

impl Validation {
    /// Fails with the first task's error.
    pub(crate) fn into_result(self) -> Result<()> {
        match self.tasks.into_iter().find_map(|task| Some((task.name, task.error?))) {
            Some((task, error)) => Err(ApiError::from(error).context(format!("task `{task}`"))),
            None => Ok(()),
        }
    }
}

impl TaskStanding {
    /// Each source and the target, with no name where one is not a table of a catalog.
    pub(crate) fn tables(&self) -> Vec<&Option<TableName>> {
        let sources = match &self.view_sources {
            Some(sources) => sources.iter().map(|source| &source.table).collect(),
            None => vec![&self.source_table],
        };
        sources.into_iter().chain([&self.target_table]).collect()
    }

    /// Its progress in each source.
    pub(crate) fn in_each_source(&self) -> impl Iterator<Item = SourceProgress> {
        self.source.into_iter().chain(self.view_sources.iter().flatten().map(|source| source.progress))
    }

    pub fn new(name: String, found: serac_core::Result<Option<Standing>>, audience: Audience) -> Self {
        match found {
            Ok(Some(standing)) => Self {
                name,
                source: Some(standing.progress),
                source_table: standing.source,
                view_sources: standing.view_sources,
                target_table: standing.target,
                target_snapshot: standing.published,
                ..Self::default()
            },
            other => Self { name, error: other.err().map(|error| Failure::new(error, audience)), ..Self::default() },
        }
    }
}

#[derive(Debug, Deserialize, Serialize, ToSchema)]
pub struct TableDetail {
    pub name: TableName,
    pub format_version: u8,
    pub location: String,
    pub comment: Option<String>,
    pub columns: Vec<Column>,
    /// As `PARTITIONED BY` writes it.
    pub partitioning: Vec<String>,
    pub properties: BTreeMap<String, String>,
    pub current_snapshot: Option<SnapshotId>,
    pub positions: Vec<Position>,
    /// Of a materialized view.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub view_sources: Option<Vec<ViewSource>>,
    /// Why a view's sources cannot be told, or why its next refresh would be refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub view_error: Option<Failure>,
}

#[derive(Debug, Deserialize, Serialize, ToSchema)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: String,
    pub required: bool,
    pub comment: Option<String>,
}

/// Where a task stands in a table.
#[derive(Debug, Deserialize, Serialize, ToSchema)]
pub struct Position {
    pub workload: String,
    pub task: String,
    pub role: TableRole,
    /// Whether the task has `track`, or refreshes a materialized view.
    pub tracks: bool,
    /// Of what it tracks.
    pub kind: Option<SourceKind>,
    /// Why its progress cannot be read.
    pub error: Option<Failure>,
    /// In a source, the last that was read. In a target, the one that holds the progress.
    pub snapshot: Option<SnapshotId>,
    pub pending_snapshots: usize,
    pub lag_seconds: u64,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum TableRole {
    Source,
    Target,
    /// Its SQL names the table, and it does not track it.
    Reader,
}

#[derive(Debug, Deserialize, Serialize, ToSchema)]
pub struct Snapshot {
    pub id: SnapshotId,
    pub parent: Option<SnapshotId>,
    /// Iceberg's sequence number.
    pub version: i64,
    pub committed_at: Time,
    pub operation: String,
    pub summary: BTreeMap<String, String>,
    /// Those whose history holds it, with `main` first.
    pub branches: Vec<String>,
    pub tags: Vec<String>,
}
