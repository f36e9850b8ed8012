//! Reading a task's progress, and finishing what earlier runs have left.

use std::sync::Arc;

use serac_core::spec::Start;
use serac_lake::Table;
use serac_lake::progress::{EventsCheckpoint, Marker, RecalledProgress};
use serac_merge::Attempt;
use serac_source::Interval;
use serac_source::postgres::Purpose;
use serac_spark::Result;
use serac_sql::{events, rejects};

use super::Round;
use crate::task::Track;

/// The task's progress, and what follows it in the source.
pub(super) struct Recalled {
    pub marker: Option<Marker>,
    /// The target's marker for change events, if the task applies such.
    pub events: Option<Marker>,
    pub unread: Arc<dyn Interval>,
    /// Whether the round replaces all that the target has.
    pub is_refresh: bool,
}

impl Round<'_> {
    #[tracing::instrument(level = "debug", skip_all)]
    pub(super) async fn recall(&self, track: &Track, target: &Table) -> Result<Attempt<Recalled>> {
        let may_write = !self.options.is_dry && target.exists();
        let purpose = Purpose { may_write, ..self.options.purpose() };
        if target.is_emptied() {
            if may_write {
                rejects::finish_all(self.scope, target).await?;
            }
            let source = self.task.open(self.scope, track, Some(target), purpose).await?;
            let unread = source.starting_at(Start::All).await?;
            return Ok(Attempt::Done(Recalled { marker: None, events: None, unread, is_refresh: true }));
        }

        let RecalledProgress { progress, mut corrected } = target.progress(&self.task.id).await?;
        if corrected.is_none() && self.task.events().is_some() {
            corrected = target.progress(&EventsCheckpoint::task()).await?.corrected;
        }
        if may_write && let Some(corrected) = corrected {
            // Whether or not this lands, the target must be loaded again.
            _ = self.committer.commit_metadata(&corrected).await?;
            return Ok(Attempt::Stale);
        }
        let marker = track.marker(progress)?;
        if may_write && let Some(marker) = &marker {
            rejects::finish(self.scope, &self.task.id, target, marker).await?;
        }
        let events = if self.task.events().is_some() { events::recall(target).await? } else { None };
        let unread = self.task.unread(self.scope, track, target, marker.as_ref(), purpose).await?;
        tracing::debug!(source = unread.source().name(), unread_commits = unread.commits(), "found the progress");
        Ok(Attempt::Done(Recalled { marker, events, unread, is_refresh: false }))
    }
}
