//! A workload's `[maintenance]`.

use std::num::NonZeroUsize;
use std::time::Duration;

use serde::Deserialize;
use utoipa::ToSchema;

use crate::{Error, Result, units};

const DEFAULT_AGE: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// A snapshot expires when it is older than `expire_after`, unless it is among the newest `keep_snapshots`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MaintenanceSpec {
    expire_after: Option<String>,
    #[schema(value_type = Option<u32>, minimum = 1)]
    keep_snapshots: Option<NonZeroUsize>,
    every: Option<String>,
}

/// How much history a table keeps. Where it says nothing, the table's own properties decide.
#[derive(Clone, Copy, Debug, Default)]
pub struct History {
    pub expire_after: Option<Duration>,
    pub keep_snapshots: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct Maintenance {
    pub history: History,
    pub every: Option<Duration>,
}

impl History {
    /// A count by itself means that only so many are kept.
    pub fn new(expire_after: Option<Duration>, keep_snapshots: Option<NonZeroUsize>) -> Self {
        Self {
            expire_after: expire_after.or(keep_snapshots.map(|_| Duration::ZERO)),
            keep_snapshots: keep_snapshots.map(usize::from),
        }
    }
}

impl MaintenanceSpec {
    pub(super) fn parsed(&self) -> Result<Maintenance> {
        let mut history = History::new(duration("maintenance.expire_after", &self.expire_after)?, self.keep_snapshots);
        history.expire_after.get_or_insert(DEFAULT_AGE);
        Ok(Maintenance { history, every: duration("maintenance.every", &self.every)? })
    }
}

pub(super) fn duration(key: &str, text: &Option<String>) -> Result<Option<Duration>> {
    let parsed = text.as_deref().map(units::duration).transpose();
    parsed.map_err(|problem| Error::invalid(format!("`{key}`: {problem}")))
}
