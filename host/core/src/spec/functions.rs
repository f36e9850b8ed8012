//! A workload's `[functions]`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Error, Result};

/// A SQL function that a component computes.
#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
#[serde(untagged, expecting = "a component, or a table with `component` and perhaps `function` and `limits`")]
pub enum FunctionSpec {
    Component(String),
    Detailed(FunctionKeys),
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FunctionKeys {
    pub component: String,
    /// What the component calls it, if not the same as SQL.
    pub function: Option<String>,
    #[serde(default)]
    #[schema(value_type = Object)]
    pub limits: toml::Table,
}

impl FunctionSpec {
    pub fn keys(&self) -> FunctionKeys {
        match self {
            Self::Component(component) => FunctionKeys { component: component.clone(), ..FunctionKeys::default() },
            Self::Detailed(keys) => keys.clone(),
        }
    }

    pub(super) fn component_mut(&mut self) -> &mut String {
        match self {
            Self::Component(component) | Self::Detailed(FunctionKeys { component, .. }) => component,
        }
    }
}

/// In lower case, as SQL looks it up.
pub fn function_name(written: &str) -> Result<String> {
    let is_plain = written.starts_with(|first: char| !first.is_ascii_digit())
        && written.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if !is_plain {
        return Err(Error::invalid(format!("`{written}` cannot name a function; use letters, digits and `_`")));
    }
    Ok(written.to_ascii_lowercase())
}
