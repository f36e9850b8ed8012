//! One task as it is written.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::TaskOutline;
use super::refresh::is_refresh;
use crate::TableName;

#[derive(Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TaskSpec {
    pub name: String,
    pub id: Option<String>,
    pub after: Option<Texts>,
    pub catalog: Option<String>,
    pub namespace: Option<String>,
    #[serde(default)]
    pub case_sensitive: bool,
    pub track: Option<TrackSpec>,
    pub latest: Option<LatestSpec>,
    /// Whether a missing target is made from what the task writes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub create: bool,
    /// The columns of a target that is created, where they are not those that the task writes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub columns: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partitioned_by: Option<Texts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub properties: Option<toml::Table>,
    pub sql: Option<String>,
    /// It is read into `sql` before a workload is sent to a server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sql_file: Option<String>,
    pub component: Option<String>,
    pub source: Option<String>,
    pub target: Option<String>,
    pub on: Option<Texts>,
    pub order_by: Option<Texts>,
    #[schema(value_type = Option<Object>)]
    pub config: Option<toml::Table>,
    pub new_columns: Option<NewColumns>,
    /// How long change events are remembered: a duration, or `forever`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep_events: Option<String>,
    /// Conditions that each source row must meet, by their names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expect: Option<BTreeMap<String, String>>,
    pub rejects: Option<String>,
    pub max_rejects: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_error: Option<OnError>,
    #[schema(value_type = Option<Object>)]
    pub limits: Option<toml::Table>,
}

/// It names one source: `files`, `delta`, `postgres` with a `table`, or a `table` alone.
#[derive(Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "a table, such as { table = \"changes\" }")]
pub struct TrackSpec {
    pub table: Option<String>,
    pub files: Option<String>,
    pub delta: Option<String>,
    /// A URL, or a connection's name.
    #[serde(skip_serializing)]
    pub postgres: Option<String>,
    /// What the task's SQL calls the interval.
    #[serde(rename = "as")]
    pub alias: Option<String>,
    pub branch: Option<String>,
    pub reads: Option<Reads>,
    pub format: Option<String>,
    #[schema(value_type = Option<Object>)]
    pub options: Option<toml::Table>,
    pub columns: Option<String>,
    pub slot: Option<String>,
    /// The namespace of the table in which a PostgreSQL table's rows are kept.
    pub keep_in: Option<String>,
    /// The columns of a PostgreSQL table that are read as text.
    pub text_columns: Option<Texts>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub skip_deletes: bool,
    #[serde(default)]
    pub skip_rewrites: bool,
    #[schema(value_type = Option<serde_json::Value>)]
    pub start: Option<toml::Value>,
}

#[derive(Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "a table, such as { key = [\"id\"], by = \"version\" }")]
pub struct LatestSpec {
    pub key: Texts,
    pub by: Option<Texts>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub trust_file_order: bool,
}

#[derive(Clone, Deserialize, Serialize, ToSchema)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
pub enum Texts {
    One(String),
    Many(Vec<String>),
}

impl From<Vec<String>> for Texts {
    fn from(texts: Vec<String>) -> Self {
        Self::Many(texts)
    }
}

pub fn list(texts: Option<Texts>) -> Vec<String> {
    match texts {
        Some(Texts::One(text)) => vec![text],
        Some(Texts::Many(texts)) => texts,
        None => Vec::new(),
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Reads {
    #[default]
    Appends,
    Changes,
}

/// What to do about a source column that the target lacks.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum NewColumns {
    #[default]
    Fail,
    Add,
    Ignore,
}

/// What to do about a row that the logic fails on, and a line of a file that is no row.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnError {
    #[default]
    Fail,
    Reject,
}

/// The tables that a task's spec names. They need not exist, and their letter case is as it was written.
#[derive(Debug, Default, Deserialize, Serialize, ToSchema)]
pub struct NamedTables {
    pub source: Option<TableName>,
    pub target: Option<TableName>,
    /// In its SQL.
    pub read: Vec<TableName>,
}

impl TaskSpec {
    pub fn id(&self) -> &str {
        self.id.as_deref().unwrap_or(&self.name)
    }

    pub fn step(&self) -> TaskOutline {
        TaskOutline {
            name: self.name.clone(),
            after: list(self.after.clone()),
            is_tracking: self.track.is_some() || self.sql.as_deref().is_some_and(is_refresh),
            component: self.component.clone(),
        }
    }
}
