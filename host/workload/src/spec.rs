//! A workload as it is written, in TOML or JSON.

use serac_engine::{Error, Result};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::task_spec::{TaskSpec, json};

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
    pub(crate) task: Vec<TaskSpec>,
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
        toml::from_str(text).map(|table| json(toml::Value::Table(table))).map_err(malformed)
    }
}

fn malformed(error: impl ToString) -> Error {
    Error::invalid(error.to_string().trim_end())
}
