//! What a refresh of a materialized view did, and where the view stands in its sources.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::SourceProgress;
use crate::TableName;

#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
pub struct Refresh {
    pub strategy: Strategy,
    pub reason: String,
    pub sources: Vec<ViewSource>,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    Incremental,
    Full,
    None,
}

/// A table that a materialized view reads.
#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
pub struct ViewSource {
    /// For a Delta table, its location.
    pub name: String,
    /// If it is a table of a catalog.
    pub table: Option<TableName>,
    pub progress: SourceProgress,
}

impl Strategy {
    pub fn name(self) -> &'static str {
        match self {
            Self::Incremental => "incremental",
            Self::Full => "full",
            Self::None => "none",
        }
    }
}

impl Refresh {
    /// As it stands once it is committed.
    #[must_use]
    pub fn applied(mut self) -> Self {
        for source in &mut self.sources {
            source.progress.pending_snapshots = 0;
            source.progress.lag_seconds = 0;
        }
        self
    }
}

impl SourceProgress {
    /// That of the source which is furthest behind, with the unread commits of all.
    pub fn of_view(sources: &[ViewSource]) -> Self {
        let all = || sources.iter().map(|source| source.progress);
        let furthest = all().rev().max_by_key(|own| (own.lag_seconds, own.from_snapshot != own.to_snapshot));
        Self { pending_snapshots: all().map(|own| own.pending_snapshots).sum(), ..furthest.unwrap_or_default() }
    }
}
