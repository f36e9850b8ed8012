//! Committing a round's files with the task's new progress, after all that the progress names.

use serac_core::report::SourceProgress;
use serac_lake::progress::{Checkpoint, EventsCheckpoint, Marker, OutdatedRejects, StagedRejects};
use serac_lake::{Rule, Table};
use serac_merge::{Attempt, Commit, Written};
use serac_spark::Result;

use super::Round;
use super::recall::Recalled;
use crate::portion::Portion;
use crate::progress::stored;
use crate::refresh;
use crate::task::Track;
use crate::work::Done;

/// How applying a portion moves the task.
pub(super) struct Move {
    pub before: SourceProgress,
    pub after: SourceProgress,
    checkpoint: Checkpoint,
}

/// The checkpoints of a commit, as the target is to hold them.
struct Checkpoints {
    source: Checkpoint,
    events: Vec<Checkpoint>,
}

impl Round<'_> {
    pub(super) fn progress_around(&self, recalled: &Recalled, portion: &Portion) -> Move {
        let interval = &portion.interval;
        let mut shown = recalled.unread.progress_before();
        if self.options.replay.is_some() {
            // A replay shows its own interval.
            let SourceProgress { from_snapshot, to_snapshot, .. } = interval.progress_after();
            shown = SourceProgress { from_snapshot, to_snapshot, ..shown };
        } else if self.options.retry.is_some() {
            shown.to_snapshot = shown.from_snapshot;
        } else {
            return Move {
                before: interval.progress_before(),
                after: interval.progress_after(),
                checkpoint: interval.end(),
            };
        }
        Move { before: shown, after: shown, checkpoint: recalled.unread.start() }
    }

    pub(super) async fn publish(
        &self,
        track: &Track,
        recalled: &Recalled,
        portion: &Portion,
        outdated: Option<OutdatedRejects>,
        mut done: Done,
    ) -> Result<Attempt<Commit>> {
        let task = self.task;
        let source = recalled.unread.source();
        task.leave_reader_note(self.scope, track, source, &done.written.target.table).await;
        let progress = self.progress_around(recalled, portion);
        let prepare = async {
            if let Some(outdated) = outdated
                && let Some(table) = task.rejects_table(self.scope, false).await?
            {
                done.written.result.rejects.get_or_insert_with(|| StagedRejects::new(&table, Vec::new())).outdated =
                    Some(outdated);
            }
            self.store_side_tables(recalled, portion, progress.checkpoint, &mut done).await
        };
        let checkpoints = match self.scope.cancellation.interrupt(Box::pin(prepare)).await {
            Ok(Attempt::Done(checkpoints)) => checkpoints,
            stopped => {
                done.discard().await;
                _ = stopped?;
                return self.committer.back_off(&done.written.target.table).await;
            }
        };

        let stamp = |written: &mut Written, snapshot| {
            task.add_receipt(self.scope, written, &self.options.run_id, Some(progress.after), None)?;
            if recalled.is_refresh {
                refresh::stamp(written, snapshot, &self.options.run_id)?;
            }
            let marker = Marker::new(checkpoints.events.clone(), &written.target.table, snapshot);
            if task.events().is_some() {
                marker.add_to(&mut written.publication, &EventsCheckpoint::task())?;
            }
            let sources = vec![checkpoints.source.clone()];
            let marker = Marker { sources, rejects: written.result.rejects.clone(), ..marker };
            Ok(marker.add_to(&mut written.publication, &task.id)?)
        };
        let has_same_progress = |latest: &Table| {
            let is_at = |id, marker: &Option<Marker>| {
                Ok::<_, serac_core::Error>(latest.evident_progress(id)?.is_some_and(|now| now.is(marker.as_ref())))
            };
            let events = EventsCheckpoint::task();
            let is_same = !recalled.is_refresh
                && is_at(&task.id, &recalled.marker)?
                && (task.events().is_none() || is_at(&events, &recalled.events)?);
            let may_start = || recalled.marker.is_some() || task.check_not_renamed(track, source, latest).is_ok();
            Ok(!Rule::Progress.applies() || (is_same && may_start()))
        };
        self.committer.publish(self.scope, done.written, stamp, has_same_progress).await
    }

    async fn store_side_tables(
        &self,
        recalled: &Recalled,
        portion: &Portion,
        checkpoint: Checkpoint,
        done: &mut Done,
    ) -> Result<Attempt<Checkpoints>> {
        let source = stored(self.scope, &*portion.interval, checkpoint).await?;
        let Some(events) = done.events.take() else {
            let events = recalled.events.iter().flat_map(|marker| marker.sources.clone()).collect();
            return Ok(Attempt::Done(Checkpoints { source, events }));
        };
        Ok(Box::pin(events.store()).await?.map(|events| Checkpoints { source, events: events.into_iter().collect() }))
    }
}
