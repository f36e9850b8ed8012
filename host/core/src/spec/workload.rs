//! A workload as it is written, in TOML or JSON.

use std::collections::BTreeMap;

use serde::Deserialize;
use utoipa::ToSchema;

use super::maintenance::MaintenanceSpec;
use super::notify::NotifySpec;
use super::{FunctionSpec, TaskSpec};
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
    pub(crate) maintenance: Option<MaintenanceSpec>,
    pub(crate) notify: Option<NotifySpec>,
    /// The values of variables that are given no other.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub(crate) vars: toml::Table,
    /// The component functions that its SQL may call, by their names there.
    #[serde(default)]
    pub functions: BTreeMap<String, FunctionSpec>,
    pub task: Vec<TaskSpec>,
    /// Of the variables that it uses, once it is resolved.
    #[serde(skip)]
    pub values: BTreeMap<String, String>,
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

    /// It is resolved, by its own `vars` alone.
    pub fn from_json(value: &serde_json::Value) -> Result<Self> {
        Self::deserialize(value).map_err(malformed)?.resolve(&Default::default())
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

/// For a value that is used as text.
pub fn toml_to_text(value: &toml::Value) -> Result<String> {
    match value {
        toml::Value::String(text) => Ok(text.clone()),
        toml::Value::Datetime(time) => Ok(time.to_string()),
        toml::Value::Array(_) | toml::Value::Table(_) => Err(Error::invalid("it must be a single value")),
        other => Ok(other.to_string()),
    }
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
