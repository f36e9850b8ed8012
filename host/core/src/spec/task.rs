//! One task as it is written.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::TaskOutline;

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
    pub sql: Option<String>,
    pub component: Option<String>,
    pub source: Option<String>,
    pub target: Option<String>,
    pub on: Option<Texts>,
    pub order_by: Option<Texts>,
    #[schema(value_type = Option<Object>)]
    pub config: Option<toml::Table>,
    pub new_columns: Option<NewColumns>,
    pub rejects: Option<String>,
    pub max_rejects: Option<u64>,
    #[schema(value_type = Option<Object>)]
    pub limits: Option<toml::Table>,
}

#[derive(Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "a table, such as { table = \"changes\" }")]
pub struct TrackSpec {
    pub table: String,
    pub branch: Option<String>,
    #[serde(default)]
    pub reads: Reads,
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

impl TaskSpec {
    pub fn id(&self) -> &str {
        self.id.as_deref().unwrap_or(&self.name)
    }

    pub fn step(&self) -> TaskOutline {
        TaskOutline {
            name: self.name.clone(),
            after: list(self.after.clone()),
            is_tracking: self.track.is_some(),
            component: self.component.clone(),
        }
    }
}
