//! A workload as it is written, in TOML or JSON.

use serde::Deserialize;
use utoipa::ToSchema;

use super::TaskSpec;
use crate::{Error, Result};

/// A workload, with the keys of a workload file.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Spec {
    pub(crate) name: String,
    pub(crate) id: Option<String>,
    /// `on-change`, or a cron line. Without it, the workload is started by hand.
    pub(crate) schedule: Option<String>,
    pub(crate) timezone: Option<String>,
    #[serde(default)]
    pub(crate) overlap: Overlap,
    pub(crate) compute: Option<String>,
    #[serde(default)]
    pub(crate) retries: u32,
    pub(crate) retry_delay: Option<String>,
    pub(crate) timeout: Option<String>,
    pub task: Vec<TaskSpec>,
}

/// What becomes of a start while an earlier run is open.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Overlap {
    #[default]
    Wait,
    Skip,
    Replace,
}

impl Spec {
    pub fn from_toml(text: &str) -> Result<Self> {
        toml::from_str(text).map_err(malformed)
    }

    pub fn from_json(value: &serde_json::Value) -> Result<Self> {
        Self::deserialize(value).map_err(malformed)
    }

    /// The JSON form of a workload file, which must be well formed.
    pub fn toml_to_json(text: &str) -> Result<serde_json::Value> {
        Self::from_toml(text)?;
        toml::from_str(text).map(|table| toml_to_json(toml::Value::Table(table))).map_err(malformed)
    }
}

fn malformed(error: impl ToString) -> Error {
    // The message may quote a line that has a database's address.
    let lines: Vec<_> = error.to_string().trim_end().lines().map(without_passwords).collect();
    Error::invalid(lines.join("\n"))
}

fn without_passwords(line: &str) -> String {
    let address = line.find("://").filter(|start| line[*start..].contains('@') || line[*start..].contains("password="));
    address.map_or(line.into(), |start| format!("{}://***", &line[..start]))
}

/// A date or a time becomes its text.
pub fn toml_to_json(value: toml::Value) -> serde_json::Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(toml_to_json).collect(),
        toml::Value::Table(table) => table.into_iter().map(|(key, value)| (key, toml_to_json(value))).collect(),
    }
}
