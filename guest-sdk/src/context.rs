use serde::de::DeserializeOwned;

use crate::schema::Side;
use crate::{Column, Error, Result, Schema, raw};

/// What a task is told when it opens.
#[derive(Clone, Debug)]
pub struct Context {
    source: Schema,
    target: Schema,
    keys: Vec<(u32, u32)>,
    config: String,
    run_id: String,
    run_timestamp_micros: i64,
    reads_changes: bool,
}

impl Context {
    pub(crate) fn from_raw(context: raw::Context) -> Result<Self> {
        let is_set = |key: &str, value: &str| context.options.iter().any(|option| option.0 == key && option.1 == value);
        let case_sensitive = is_set("case-sensitive", "true");
        Ok(Self {
            reads_changes: is_set("reads", "changes"),
            source: Schema::from_raw(Side::Source, context.source, case_sensitive)?,
            target: Schema::from_raw(Side::Target, context.target, case_sensitive)?,
            keys: context.keys,
            config: context.config,
            run_id: context.run_id,
            run_timestamp_micros: context.run_timestamp,
        })
    }

    pub fn source(&self) -> &Schema {
        &self.source
    }

    pub fn target(&self) -> &Schema {
        &self.target
    }

    /// The source and target columns of the task's `on`. A transform has none.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = (&Column, &Column)> {
        let (source, target) = (self.source.columns(), self.target.columns());
        self.keys.iter().map(|&(from, to)| (&source[from as usize], &target[to as usize]))
    }

    /// The task's `config`. With `#[serde(deny_unknown_fields)]` on `T`, a misspelt key fails the run.
    pub fn config<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(&self.config).map_err(|error| {
            // The position is in JSON that the user never wrote.
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
            Error::new(format!("invalid config: {cause}"))
        })
    }

    pub fn run_id(&self) -> &str {
        &self.run_id
    }

    /// Microseconds since 1970. The task's clock stands still at this time.
    pub fn run_timestamp_micros(&self) -> i64 {
        self.run_timestamp_micros
    }

    /// Whether the source is a change feed, with `_change_type`, `_commit_version` and `_commit_timestamp`.
    pub fn reads_changes(&self) -> bool {
        self.reads_changes
    }
}
