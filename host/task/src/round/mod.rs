//! One round of a run. Its one commit holds the rows and the progress.

mod outdated;
mod publish;
mod recall;
mod tracked;
mod untracked;
mod view;

use std::sync::Mutex;

use futures::FutureExt;
use serac_core::report::{SourceProgress, WriteState};
use serac_core::{ErrorKind, SnapshotId, lock};
use serac_merge::{Attempt, Committer, Target, WriteResult, maintenance};
use serac_sandbox::RunLog;
use serac_spark::{Error, Result};
use serac_sql::{Binder, Scope, Unmet};

use crate::bounds::Budget;
use crate::outcome::TaskRun;
use crate::portion::Portion;
use crate::{RunOptions, Task};

pub struct Round<'a> {
    task: &'a Task,
    options: &'a RunOptions,
    scope: &'a Scope,
    log: Option<&'a RunLog>,
    committer: Committer,
    unmet: Unmet,
    /// The steps only write it. It is kept here because a deadline may drop the round at any point.
    record: Mutex<Record>,
}

#[derive(Default)]
pub struct Record {
    pub report: TaskRun,
    /// What the latest attempt took on.
    pub portion: Option<Portion>,
}

impl<'a> Round<'a> {
    pub fn new(task: &'a Task, options: &'a RunOptions, scope: &'a Scope, log: Option<&'a RunLog>) -> Self {
        let committer = Committer::default();
        Self { task, options, scope, log, committer, unmet: Unmet::default(), record: Mutex::default() }
    }

    #[tracing::instrument(level = "debug", name = "round", skip_all)]
    pub async fn apply(&self, budget: &Budget) -> Result<()> {
        let outcome = match (&self.task.track, &self.task.view) {
            (Some(track), _) => self.apply_tracked(track, budget).boxed().await,
            (None, Some(statement)) => self.refresh_view(statement).boxed().await,
            (None, None) => self.apply_untracked().boxed().await,
        };
        match outcome {
            Err(error) if self.task.awaits(self.scope, &error) && lock(&self.record).report.snapshot.is_none() => {
                self.scope.meter.notice(format!("it waits for another task to create a table: {}", error.message));
                lock(&self.record).report.write_state = WriteState::Unchanged;
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// A dry run commits only to a rehearsal, and only what a later task will read.
    fn commits(&self) -> bool {
        !self.options.is_dry || (self.options.feeds_others && self.scope.lake.is_rehearsal())
    }

    /// The logic has been planned on the draft. Whoever then creates the table, the next attempt loads it.
    async fn create<T>(&self, draft: &Target) -> Result<Attempt<T>> {
        if let Attempt::Done(()) = self.committer.commit_metadata(&draft.table).await? {
            let verb = if self.options.is_dry { "would be" } else { "was" };
            self.scope.meter.notice(format!("`{}` {verb} created", draft.table.name()));
        }
        Ok(Attempt::Stale)
    }

    /// With nowhere to put a row that fails, nothing is written until all are known to pass.
    async fn check_expectations(&self, binder: &Binder) -> Result<()> {
        if binder.screen.sets_aside {
            return Ok(());
        }
        self.scope.cancellation.interrupt(Box::pin(binder.check_expectations(&self.unmet))).await
    }

    /// What is left to do once the round's snapshot is in the target.
    #[tracing::instrument(level = "debug", skip_all)]
    async fn conclude(&self, target: &Target, result: &WriteResult) -> Result<()> {
        if result.rejects.is_some()
            && let Some(latest) = target.table.reload().await?
        {
            let advice = "the rows are published, and the next run will append the rejected ones";
            self.task.finish_rejects(self.scope, &latest).await.map_err(|error| error.context(advice))?;
        }
        // On a cluster it would bring rows to the coordinator.
        if !self.scope.engine.has_cluster() {
            maintenance::after_run(self.scope, target, &result.key).await;
        }
        self.task.maintain_if_due(self.scope, &target.table, true).await;
        Ok(())
    }

    fn record_preview(&self, result: WriteResult) {
        let report = &mut lock(&self.record).report;
        report.rows = result.counts;
        report.counters = result.counters;
        report.preview = result.preview;
    }

    fn record_commit(&self, snapshot: SnapshotId, result: &WriteResult, progress: Option<SourceProgress>) {
        let report = &mut lock(&self.record).report;
        report.write_state = WriteState::Published;
        report.snapshot = Some(snapshot);
        report.rows = result.counts;
        report.counters = result.counters.clone();
        report.source = progress;
    }

    pub fn finish(self, failure: Option<Error>) -> Record {
        let mut record = std::mem::take(&mut *lock(&self.record));
        record.report.expectations = self.unmet.counts();
        let Some(mut error) = failure else { return record };
        if record.report.write_state != WriteState::Published {
            error = self.committer.explain(self.task.point_at(error));
        }
        if error.kind == ErrorKind::UnknownOutcome {
            record.report.write_state = WriteState::Unknown;
        }
        record.report.error = Some(error.into());
        record
    }
}
