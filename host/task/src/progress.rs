//! Where a task stands in its source.

use std::sync::Arc;

use futures::FutureExt;
use serac_core::report::{SourceProgress, Standing};
use serac_core::spec::Start;
use serac_core::{ErrorKind, Hint};
use serac_lake::progress::{Checkpoint, Marker, Progress};
use serac_lake::{Rule, Table};
use serac_merge::{Committer, Meter};
use serac_source::postgres::Purpose;
use serac_source::{Interval, Source};
use serac_spark::{Error, Result};
use serac_sql::{Binder, Engine, Scope, materialized, side_tables};

use crate::Task;
use crate::open::LOOKING;
use crate::refresh::is_restart;
use crate::task::{Origin, Track};

impl Task {
    /// How far the task has read, if it tracks a source.
    pub async fn standing(&self, engine: &Engine, meter: &Arc<Meter>) -> serac_core::Result<Option<Standing>> {
        let scope = self.scope(engine, meter);
        if let Some(statement) = &self.view {
            return Ok(Some(
                materialized::standing(&scope, statement).boxed().await.map_err(|error| self.point_at(error))?,
            ));
        }
        let Some(track) = &self.track else { return Ok(None) };
        let target = match self.target(&mut Binder::new(&scope)).await {
            Err(missing) if missing.kind == ErrorKind::NotFound && self.creation.is_some() => {
                let source = self.open(&scope, track, None, LOOKING).await?;
                let progress = source.starting_at(track.start.unwrap_or(Start::All)).await?.progress_before();
                let source = source.table().map(|table| table.name().clone());
                return Ok(Some(Standing { source, progress, ..Standing::default() }));
            }
            target => target?.table,
        };
        let marker = track.marker(target.progress(&self.id).await?.progress)?;
        let unread = self.unread(&scope, track, &target, marker.as_ref(), LOOKING).await?;
        let source = unread.source();
        let progress = unread.progress_before();
        let kept_seconds = source.retention()?.map_or(u64::MAX, |kept| kept.as_secs());
        if marker.is_some() && progress.pending_snapshots > 0 && progress.lag_seconds >= kept_seconds / 4 * 3 {
            meter.notice(format!(
                "the oldest commit of `{}` that `{}` has not read is {} s old, \
                 and another engine may expire it at {kept_seconds} s",
                source.name(),
                self.id,
                progress.lag_seconds
            ));
        }
        Ok(Some(Standing {
            source: source.table().map(|table| table.name().clone()),
            view_sources: None,
            progress,
            target: Some(target.name().clone()),
            published: marker.map(|marker| marker.published.snapshot_id),
        }))
    }

    /// Where it stands, if its target has progress of it. Whatever hides that is left for a validation to report.
    pub async fn held_progress(&self, engine: &Engine) -> Option<SourceProgress> {
        let target = self.target(&mut Binder::new(&self.scope(engine, &Arc::default()))).await.ok()?;
        target.table.recorded_marker(&self.id).ok()??;
        let standing = self.standing(engine, &Arc::default()).await.ok()??;
        standing.published.map(|_| standing.progress)
    }

    /// All that the task has yet to read.
    pub(crate) async fn unread(
        &self,
        scope: &Scope,
        track: &Track,
        target: &Table,
        marker: Option<&Marker>,
        purpose: Purpose,
    ) -> Result<Arc<dyn Interval>> {
        let source = self.open(scope, track, Some(target), purpose).await?;
        match marker {
            Some(marker) if is_restart(marker) => return source.starting_at(Start::All).await,
            Some(marker) => return source.after(only_checkpoint(marker)?).await,
            None => {}
        }
        self.check_not_renamed(track, &*source, target)?;
        self.check_not_rebuilt(&*source, target).await?;
        let start = track.start.unwrap_or(Start::All);
        if track.is_mirror() && start == Start::All && target.has_data_files().await? {
            let message = format!("`{}` has rows, and a mirror's first copy would replace them", target.name());
            return Err(Error::new(ErrorKind::Progress, message)
                .with_table(target.name())
                .with_hint(Hint::ConfirmReplace));
        }
        source.starting_at(start).await
    }

    /// A renamed task must not apply the source a second time unasked.
    pub(crate) fn check_not_renamed(&self, track: &Track, source: &dyn Source, target: &Table) -> Result<()> {
        if track.start.is_some() {
            return Ok(());
        }
        let Some(other) = target.other_reader(&self.id, |checkpoint| source.holds(checkpoint))? else { return Ok(()) };
        let message = format!(
            "`{}` already holds rows of `{}`, from the task `{other}`. If that is this task under another name, set `id` \
             to the old name. Otherwise say where to begin, with `start` in `track`: \"all\" or \"now\"",
            target.name(),
            source.name()
        );
        Err(Error::new(ErrorKind::Progress, message).with_table(target.name()))
    }

    /// A copy of the target has its rows, and not its progress.
    async fn check_not_rebuilt(&self, source: &dyn Source, target: &Table) -> Result<()> {
        let has_namesake = source.table().is_some_and(|source| source.was_read_into_namesake(&self.id, target));
        if !has_namesake || target.recorded_marker(&self.id)?.is_some() || !target.has_data_files().await? {
            return Ok(());
        }
        let message = format!(
            "this task has written to an earlier table named `{}`, and the one that has the name now has rows and no \
             progress",
            target.name()
        );
        Err(Error::new(ErrorKind::Progress, message).with_table(target.name()).with_hint(Hint::ResetAfterGap))
    }

    /// Leaves a note for the source's expiry. The source may be read-only to us, so the run goes on without it.
    pub(crate) async fn leave_reader_note(&self, scope: &Scope, track: &Track, source: &dyn Source, target: &Table) {
        let (Some(source), Origin::Table { branch, .. }) = (source.table(), &track.origin) else { return };
        let committer = &Committer::default();
        let attempt = |source: Table| async move {
            committer.commit_metadata(&source.with_reader(&self.id, branch, target)?).await
        };
        if let Err(error) = committer.retry_on(source, attempt).await {
            scope.meter.notice(format!(
                "`{}` has no note that this task reads it, so its expiry will not wait for the task, and a rebuilt \
                 target would get its rows again: {error}",
                source.name()
            ));
        }
    }
}

impl Track {
    /// The marker to go on from. `None` means that the task begins where `start` says.
    pub(crate) fn marker(&self, progress: Progress) -> Result<Option<Marker>> {
        match progress {
            Progress::At(marker) => Ok(Some(*marker)),
            Progress::Undone(_) if self.start == Some(Start::Now) && Rule::SettledStart.applies() => {
                let message = "the target was rolled back to before this task's first run, \
                               which had settled what start = \"now\" means";
                Err(Error::new(ErrorKind::Progress, message).with_hint(Hint::ResetStart))
            }
            Progress::NotStarted | Progress::Undone(_) => Ok(None),
            Progress::Unclear(error) => Err(error.into()),
        }
    }
}

/// The checkpoint as a target may hold it, once what it names in a side table is stored.
pub(crate) async fn stored(scope: &Scope, interval: &dyn Interval, checkpoint: Checkpoint) -> Result<Checkpoint> {
    match interval.side_write(&checkpoint).await? {
        Some(write) => Box::pin(side_tables::store(scope, &write, checkpoint)).await,
        None => Ok(checkpoint),
    }
}

/// A task tracks one source.
pub(crate) fn only_checkpoint(marker: &Marker) -> Result<&Checkpoint> {
    match &marker.sources[..] {
        [only] => Ok(only),
        all => {
            let message = format!("the task tracks one source, and its progress is in {}", all.len());
            Err(Error::new(ErrorKind::Progress, message).with_hint(Hint::Reset))
        }
    }
}
