//! A write that no task tracks.

use std::sync::Mutex;

use serac_core::report::Stage;
use serac_core::{ErrorKind, SnapshotId, lock};
use serac_lake::progress::Marker;
use serac_lake::{Placeholder, Table};
use serac_spark::{Error, Result};

use super::{Attempt, Commit, Committer};
use crate::{Context, Job, JobProgress, Replaces, Target, WriteResult, Written};

pub struct Untracked {
    /// As the last attempt found it.
    pub target: Target,
    /// None if no file changed.
    pub snapshot: Option<SnapshotId>,
    pub result: WriteResult,
}

impl Committer {
    /// Plans, writes and commits, and begins again whenever another commit makes the work stale.
    ///
    /// If the plan finds nothing to do, so does this.
    pub async fn write<F: Future<Output = Result<Option<Job>>>>(
        &self,
        context: &Context,
        plan: impl Fn() -> F,
        stamp: impl Fn(&mut Written) -> Result<()>,
    ) -> Result<Option<Untracked>> {
        let placeholder = Mutex::new(None);
        let attempt = || async {
            context.meter.enter(Stage::Plan);
            match context.cancellation.interrupt(Box::pin(plan())).await? {
                Some(job) => Ok(self.try_write(context, job, &stamp, &placeholder).await?.map(Some)),
                None => Ok(Attempt::Done(None)),
            }
        };
        let outcome = self.retry(attempt).await;
        let placeholder = lock(&placeholder).take();
        match (outcome, placeholder) {
            (Err(error), Some(placeholder)) => Err(abandon(context, placeholder, error).await),
            (outcome, _) => outcome,
        }
    }

    async fn try_write(
        &self,
        context: &Context,
        mut job: Job,
        stamp: impl Fn(&mut Written) -> Result<()>,
        placeholder: &Mutex<Option<Placeholder>>,
    ) -> Result<Attempt<Untracked>> {
        let target = job.target.clone();
        let done = |snapshot, result| Untracked { target, snapshot, result };
        if let Some(Commit { snapshot, result, .. }) = self.landed(&job.target.table)? {
            return Ok(Attempt::Done(done(Some(snapshot), result)));
        }
        if let Some(counts) = context.earlier_write(&job.target.table)? {
            return Ok(Attempt::Done(done(None, WriteResult { counts, ..WriteResult::default() })));
        }
        if job.target.table.needs_placeholder() {
            let Some(created) = job.target.table.create_placeholder().await? else {
                return self.back_off(&job.target.table).await;
            };
            job.target.table = lock(placeholder).insert(created).unmarked()?;
        }
        let progress = job.progress.take();
        let has_no_rows = job.steps.is_empty() && job.replaces == Replaces::Nothing;
        // A write that changes nothing now might change something if it were repeated later.
        let is_replacement = job.target.is_altered && job.target.table.exists();
        let records_key = context.write_key.is_some() && (!has_no_rows || is_replacement);
        let written = if has_no_rows { Written::nothing(job.target) } else { job.run(context, false).await? };
        if written.publication.changes_files() || progress.is_some() || records_key {
            let stamp = |written: &mut Written, snapshot| {
                if let Some(JobProgress { task, sources, .. }) = &progress {
                    let marker = Marker::new(sources.clone(), &written.target.table, snapshot);
                    Marker { rejects: written.result.rejects.clone(), ..marker }
                        .add_to(&mut written.publication, task)?;
                }
                context.add_write_key(written)?;
                stamp(written)
            };
            let has_same_progress = |latest: &Table| {
                if context.earlier_write(latest)?.is_some() {
                    return Ok(false);
                }
                let Some(JobProgress { task, recalled, .. }) = &progress else { return Ok(true) };
                Ok(latest.evident_progress(task)?.is_some_and(|now| now.is(recalled.as_ref())))
            };
            let published = self.publish(context, written, stamp, has_same_progress).await?;
            return Ok(published.map(|commit| done(Some(commit.snapshot), commit.result)));
        }
        if written.target.is_altered && matches!(self.commit_metadata(&written.target.table).await?, Attempt::Stale) {
            return Ok(Attempt::Stale);
        }
        self.check_settled(&written.target.table)?;
        Ok(Attempt::Done(done(None, written.result)))
    }
}

/// Takes back a creation that has failed with `error`, unless its rows may yet land.
async fn abandon(context: &Context, placeholder: Placeholder, error: Error) -> Error {
    if error.kind == ErrorKind::UnknownOutcome {
        return error;
    }
    match placeholder.abandon(&context.lake).await {
        Ok(()) => error,
        Err(cause) => error.advise(format!("the empty table is left, and must be dropped: {cause}")),
    }
}
