//! How change events are applied: the clauses of `AUTO CDC`, which are also the config of `builtin:cdc`.

use serde::{Deserialize, Deserializer, Serialize};

use super::task::{Texts, list};
use crate::{Error, Result};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Events {
    /// Expressions that order a key's events.
    #[serde(deserialize_with = "one_or_many")]
    pub sequence_by: Vec<String>,
    pub delete_when: Option<String>,
    pub truncate_when: Option<String>,
    pub ignore_null_updates: bool,
    pub columns: Option<Vec<String>>,
    pub except_columns: Vec<String>,
    pub scd_type: Option<u8>,
    pub track_history_on: Option<Vec<String>>,
    pub track_history_except: Vec<String>,
    /// What the expressions may call the source.
    #[serde(skip)]
    pub alias: Option<String>,
}

fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    Texts::deserialize(deserializer).map(|texts| list(Some(texts)))
}

impl Events {
    pub fn keeps_history(&self) -> bool {
        self.scd_type == Some(2)
    }

    pub fn check(&self) -> Result<()> {
        let tracks_some = self.track_history_on.is_some() || !self.track_history_except.is_empty();
        let problem = if self.sequence_by.is_empty() {
            "change events need `sequence_by`, which orders them"
        } else if !matches!(self.scd_type, None | Some(1 | 2)) {
            "the SCD type must be 1 or 2"
        } else if tracks_some && !self.keeps_history() {
            "only SCD type 2 has a history to track"
        } else if self.columns.is_some() && !self.except_columns.is_empty() {
            "give `columns` or `except_columns`, but not both"
        } else if self.track_history_on.is_some() && !self.track_history_except.is_empty() {
            "give `track_history_on` or `track_history_except`, but not both"
        } else if self.truncate_when.is_some() && self.keeps_history() {
            return Err(Error::unsupported("a truncation in SCD type 2"));
        } else {
            return Ok(());
        };
        Err(Error::invalid(problem))
    }
}
