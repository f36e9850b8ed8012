//! What the statements of a script gave.

use serac_core::report::{Failure, RowCounts};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

/// A line of JSON for each [`ScriptEvent`]. Rows are an Arrow stream, unless the parameter `rows` names another format.
pub const SCRIPT_MEDIA_TYPE: &str = "application/vnd.serac.script";

#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ScriptEvent {
    /// So many bytes of a query's rows follow the line.
    Rows(usize),
    Statement(Box<StatementOutcome>),
    End(Option<Failure>),
}

/// What the last statement gave, and how each ended.
#[derive(Debug, Default, Deserialize, Serialize, ToSchema)]
pub struct SqlAnswer {
    pub columns: Vec<String>,
    pub types: Vec<String>,
    #[schema(value_type = Vec<Vec<serde_json::Value>>)]
    pub rows: Vec<Box<RawValue>>,
    /// Whether `max_rows` left rows out.
    pub truncated: bool,
    /// If the statement wrote rows.
    pub changed: Option<RowCounts>,
    /// Of all statements.
    pub notices: Vec<String>,
    pub milliseconds: u64,
    /// Where the session stands at the end.
    pub catalog: String,
    pub namespace: String,
    pub statements: Vec<StatementOutcome>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, ToSchema)]
pub struct ResultRows {
    pub columns: Vec<String>,
    pub types: Vec<String>,
    #[schema(value_type = Vec<Vec<serde_json::Value>>)]
    pub rows: Vec<Box<RawValue>>,
    pub truncated: bool,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, ToSchema)]
pub struct StatementOutcome {
    /// From 1.
    pub number: usize,
    /// Where it starts in the script.
    pub line: u64,
    pub status: StatementStatus,
    pub changed: Option<RowCounts>,
    /// Whether it had been committed before, under the same idempotency key.
    pub repeated: bool,
    pub notices: Vec<String>,
    /// Where the session stands after it.
    pub catalog: String,
    pub namespace: String,
    /// The first rows of a query that is not the last statement.
    pub result: Option<ResultRows>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum StatementStatus {
    /// It has succeeded, and only read.
    Done,
    Committed,
    #[default]
    Failed,
    /// It may have been committed.
    Unknown,
}

/// What a push has appended.
#[derive(Debug, Deserialize, Serialize, ToSchema)]
pub struct Loaded {
    pub rows: u64,
    /// Whether they had been appended before, under the same idempotency key.
    pub repeated: bool,
    pub notices: Vec<String>,
}

/// A statement or a push that was committed under an idempotency key.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct KeyedWrite {
    /// The digest of the whole request.
    pub request: String,
    /// The statement's. A push has 0.
    pub number: usize,
    pub changed: Option<RowCounts>,
}
