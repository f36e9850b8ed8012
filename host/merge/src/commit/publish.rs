//! Committing a job's files, and reusing them when another commit comes first.

use serac_core::report::Stage;
use serac_core::{Cancellation, SnapshotId, lock};
use serac_lake::{CommitOutcome, Rule, Table};
use serac_spark::Result;

use super::{Attempt, Commit, Committer, Unanswered};
use crate::{Context, Target, Written};

enum Sent {
    Committed(Box<Commit>),
    /// The files cannot be reused. The target is as it is now, if it exists.
    Superseded(Option<Box<Table>>),
}

impl Committer {
    /// Commits the work, with whatever `stamp` adds for each try.
    ///
    /// After a conflict, the work moves to the target's new state if `may_reuse` agrees and its rows are not affected.
    #[tracing::instrument(level = "debug", skip_all)]
    pub async fn publish(
        &self,
        context: &Context,
        mut written: Written,
        stamp: impl Fn(&mut Written, SnapshotId) -> Result<()>,
        may_reuse: impl Fn(&Table) -> Result<bool>,
    ) -> Result<Attempt<Commit>> {
        context.meter.enter(Stage::Publish);
        let unanswered_before = lock(&self.0).unanswered.len();
        let sent = self.send_while_reusable(context, &mut written, stamp, may_reuse).await;
        let may_be_in_table =
            matches!(sent, Ok(Sent::Committed(_))) || lock(&self.0).unanswered.len() > unanswered_before;
        if !may_be_in_table {
            written.publication.staging.discard().await;
        }
        let commit = match sent? {
            Sent::Committed(commit) => Some(*commit),
            Sent::Superseded(Some(latest)) => self.landed(&latest)?,
            Sent::Superseded(None) => None,
        };
        Ok(commit.map_or(Attempt::Stale, Attempt::Done))
    }

    async fn send_while_reusable(
        &self,
        context: &Context,
        written: &mut Written,
        stamp: impl Fn(&mut Written, SnapshotId) -> Result<()>,
        may_reuse: impl Fn(&Table) -> Result<bool>,
    ) -> Result<Sent> {
        let mut latest = written.target.table.clone();
        while self.landed(&latest)?.is_none() {
            if context.cancellation.is_cancelled() {
                return Err(Cancellation::error().into());
            }
            let snapshot = SnapshotId::random();
            stamp(written, snapshot)?;
            if let Attempt::Done(commit) = self.send(context, written, snapshot).await? {
                return Ok(Sent::Committed(commit.into()));
            }
            let Some(reloaded) = written.target.table.reload().await? else { return Ok(Sent::Superseded(None)) };
            latest = reloaded;
            if self.landed(&latest)?.is_some() || !may_reuse(&latest)? || !written.rebase(&latest, context).await? {
                break;
            }
        }
        Ok(Sent::Superseded(Some(latest.into())))
    }

    async fn send(&self, context: &Context, written: &Written, snapshot: SnapshotId) -> Result<Attempt<Commit>> {
        let Target { table, branch, .. } = &written.target;
        let commit = Commit { snapshot, result: written.result.clone(), summary: written.publication.summary.clone() };
        let sequence_number = table.metadata().next_sequence_number();
        let note_unanswered = |cause| {
            lock(&self.0).unanswered.push(Unanswered { commit: commit.clone(), sequence_number, cause });
        };
        let prepared = table.prepare(branch, snapshot, &written.publication, &context.cancellation).await?;
        // It counts as unanswered from now, since the run may be dropped while it waits.
        note_unanswered(Cancellation::error());
        let outcome = prepared.commit().await;
        lock(&self.0).unanswered.pop();
        match outcome? {
            CommitOutcome::Committed => {
                tracing::debug!(%snapshot, "committed");
                return Ok(Attempt::Done(commit));
            }
            CommitOutcome::Conflict => tracing::debug!(%snapshot, "another commit came first"),
            CommitOutcome::Unknown(_) if !Rule::UnknownOutcome.applies() => {}
            CommitOutcome::Unknown(cause) => {
                tracing::debug!(%snapshot, cause = cause.message, "the commit got no answer");
                note_unanswered(cause);
            }
        }
        self.back_off(table).await
    }
}

impl Written {
    /// Moves the work onto a later state of the target, if it would have come out the same there.
    async fn rebase(&mut self, latest: &Table, context: &Context) -> Result<bool> {
        if latest.has_base_of(&self.target.table) {
            return Ok(true);
        }
        let moved = Target { table: latest.clone(), ..self.target.clone() };
        let holds = !Rule::Conflict.applies()
            || self.dependence.holds(&self.publication, &self.target, &moved, context).await?;
        if holds {
            self.target = moved;
        }
        Ok(holds)
    }
}
