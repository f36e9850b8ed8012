//! Moving a task's progress on purpose.

use std::sync::Arc;

use serac_core::report::SourceProgress;
use serac_core::spec::{Resume, Start};
use serac_core::{ErrorKind, Hint, TaskId, new_run_id};
use serac_lake::Table;
use serac_lake::progress::{Checkpoint, EventsCheckpoint, Marker, OutdatedRejects, Progress, StagedRejects};
use serac_merge::{Committer, Meter, Written};
use serac_source::postgres::Purpose;
use serac_source::{Interval, Source};
use serac_spark::{Error, Result};
use serac_sql::{Binder, Engine, Scope, rejects};

use crate::Task;
use crate::open::LOOKING;
use crate::progress::{only_checkpoint, stored};
use crate::refresh::is_restart;

impl Task {
    /// Changes no row. Returns where the task now stands.
    ///
    /// Applying all of the source to a target that has rows needs `is_confirmed`.
    #[tracing::instrument(level = "debug", skip_all, fields(task = %self.id))]
    pub async fn reset(
        &self,
        engine: &Engine,
        to: Resume,
        is_confirmed: bool,
        meter: &Arc<Meter>,
    ) -> serac_core::Result<SourceProgress> {
        if self.refreshes_view() {
            let error = Error::invalid("a materialized view always equals its query, so its progress cannot be moved");
            return Err(error.advise("a full refresh computes all its rows again").into());
        }
        let untracked = || Error::invalid("the task tracks no table, so it has no progress");
        let track = self.track.as_ref().ok_or_else(untracked)?;
        let scope = self.scope(engine, meter);
        let committer = Committer::default();
        let attempt = || async {
            let target = self.target(&mut Binder::new(&scope)).await?;
            let last = last_marker(&self.id, &target.table, to).await?;
            if let Some(marker) = &last {
                rejects::finish(&scope, &self.id, &target.table, marker).await?;
            }
            let source = self.open(&scope, track, Some(&target.table), Purpose { may_write: true, ..LOOKING }).await?;
            let unread = match (to, last) {
                (Resume::At(start), _) => starting_at(&*source, &target.table, start, is_confirmed).await?,
                (Resume::Recorded, Some(marker)) if is_restart(&marker) => source.starting_at(Start::All).await?,
                (Resume::Recorded, Some(marker)) => source.after_confirmed(only_checkpoint(&marker)?).await?,
                (Resume::Recorded, None) => {
                    return Err(Error::invalid("the target holds no progress of this task to confirm"));
                }
            };
            self.leave_reader_note(&scope, track, &*source, &target.table).await;
            let checkpoint = stored(&scope, &*unread, unread.start()).await?;
            let events = self.events_after_reset(&target.table, to).await?;
            let rejects = self.rejects_after_reset(&scope, to).await?;
            let stamp = |written: &mut Written, snapshot| {
                if let Some(events) = &events {
                    let marker = Marker::new(events.clone(), &written.target.table, snapshot);
                    marker.add_to(&mut written.publication, &EventsCheckpoint::task())?;
                }
                let marker = Marker::new(vec![checkpoint.clone()], &written.target.table, snapshot);
                Ok(Marker { rejects: rejects.clone(), ..marker }.add_to(&mut written.publication, &self.id)?)
            };
            let published = committer.publish(&scope, Written::nothing(target), stamp, |_| Ok(false)).await?;
            Ok(published.map(|_| unread.progress_before()))
        };
        Ok(committer.retry(attempt).await?)
    }

    /// Rows that will be read again leave the rejects table, or a retry would apply them twice.
    async fn rejects_after_reset(&self, scope: &Scope, to: Resume) -> Result<Option<StagedRejects>> {
        let table =
            self.rejects_table(scope, true).await?.filter(|table| table.exists() && to == Resume::At(Start::All));
        let mut staged = table.map(|table| StagedRejects::new(&table, Vec::new()));
        staged.iter_mut().for_each(|staged| staged.outdated = Some(OutdatedRejects::Before(new_run_id())));
        Ok(staged)
    }

    /// The target remembers its change events, unless it is to be filled anew.
    async fn events_after_reset(&self, target: &Table, to: Resume) -> Result<Option<Vec<Checkpoint>>> {
        if self.events().is_none() {
            return Ok(None);
        }
        if to == Resume::At(Start::All) && !target.has_data_files().await? {
            return Ok(Some(Vec::new()));
        }
        let last = last_marker(&EventsCheckpoint::task(), target, Resume::Recorded).await?;
        Ok(Some(last.map(|marker| marker.sources).unwrap_or_default()))
    }
}

async fn last_marker(task: &TaskId, target: &Table, to: Resume) -> Result<Option<Marker>> {
    match target.progress(task).await.map(|recalled| recalled.progress) {
        Ok(Progress::At(marker)) => Ok(Some(*marker)),
        Ok(Progress::Unclear(_)) if to == Resume::Recorded => Ok(target.recorded_marker(task)?),
        // Progress that cannot be read is what a reset repairs.
        Err(error) if error.kind != ErrorKind::Progress => Err(error.into()),
        _ => Ok(None),
    }
}

async fn starting_at(
    source: &dyn Source,
    target: &Table,
    start: Start,
    is_confirmed: bool,
) -> Result<Arc<dyn Interval>> {
    let unread = source.starting_at(start).await?;
    let reads_all = unread.progress_before().from_snapshot.is_none() && unread.commits() > 0;
    if reads_all && !is_confirmed && target.has_data_files().await? {
        let message = format!(
            "`{}` has rows, and the next run would apply all of `{}` to it, which doubles them unless the task's logic \
             replaces rows by key",
            target.name(),
            source.name()
        );
        return Err(Error::invalid(message).with_hint(Hint::ConfirmReset));
    }
    Ok(unread)
}
