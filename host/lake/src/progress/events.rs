//! What a target knows of the change events that it has had. All of its tasks share it.

use serac_core::TaskId;
use serde::{Deserialize, Serialize};

use super::Replica;

/// Each sequence is a value as JSON, in the type that the log has for it.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct EventsCheckpoint {
    pub log: Replica,
    pub form: EventsForm,
    /// The ids of the columns that the log began with. An event may have been logged without any other.
    pub first_columns: Vec<i32>,
    /// No event in the log has a higher sequence.
    pub highest: Option<String>,
    /// Events up to this sequence may have left the log.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub horizon: Option<String>,
    /// The sequence of the last truncation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub truncated: Option<String>,
    /// When old events were last removed, in milliseconds since 1970.
    pub pruned_ms: i64,
}

/// What a log's events mean. It cannot change without a new log.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct EventsForm {
    /// The ids of the target's key columns, ascending.
    pub key: Vec<i32>,
    pub keeps_history: bool,
    pub ignores_nulls: bool,
}

impl EventsCheckpoint {
    /// The name under which a target has it. No workload has this id.
    pub fn task() -> TaskId {
        TaskId { workload: String::new(), task: "events".into() }
    }
}
