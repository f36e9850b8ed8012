//! A round of a task that tracks nothing: a write that reads its tables whole, or a procedure.

use std::sync::Mutex;

use serac_core::lock;
use serac_core::report::WriteState;
use serac_lake::progress::Progress;
use serac_merge::{Attempt, Job, JobProgress, Untracked, Written};
use serac_spark::{Error, Result};
use serac_sql::{Binder, Called, Screen, call_as_task};

use super::Round;
use crate::Logic;
use crate::passes::{FailedPass, Passes};

impl Round<'_> {
    pub(super) async fn apply_untracked(&self) -> Result<()> {
        if self.options.replay.is_some() {
            return Err(Error::invalid("the task tracks no table, so it has nothing to replay"));
        }
        if let Logic::Sql(sql) = &self.task.logic
            && let Some(called) = call_as_task(self.scope, sql, self.options.is_dry).await?
        {
            self.record_call(called);
            return Ok(());
        }

        if self.options.is_full_refresh {
            self.scope.meter.notice("the task tracks nothing, so a full refresh runs it as usual");
        }
        match self.write_in_passes().await? {
            Some(done) if self.options.is_dry => self.record_preview(done.result),
            Some(Untracked { target, snapshot: Some(snapshot), result }) => {
                self.record_commit(snapshot, &result, None);
                self.conclude(&target, &result).await?;
            }
            None if self.options.is_dry => {}
            unchanged => {
                let report = &mut lock(&self.record).report;
                report.write_state = WriteState::Unchanged;
                let result = unchanged.map(|done| done.result).unwrap_or_default();
                report.rows = result.counts;
                report.counters = result.counters;
            }
        }
        Ok(())
    }

    fn record_call(&self, Called { has_committed, result }: Called) {
        if self.options.is_dry {
            return self.scope.meter.notice("a dry run calls no procedure");
        }
        lock(&self.record).report.write_state =
            if has_committed { WriteState::Published } else { WriteState::Unchanged };
        if !result.is_empty() {
            self.scope.meter.notice(format!("the procedure gave {result}"));
        }
    }

    async fn write_in_passes(&self) -> Result<Option<Untracked>> {
        let mut passes = Passes::new(self.task, self.options, self.log);
        loop {
            let pass = Mutex::new(None);
            let plan = || self.committer.retry(|| self.plan_untracked(&passes.screen, &pass));
            let outcome = if self.commits() && !passes.only_explains() {
                let stamp = |written: &mut Written| {
                    self.task.add_receipt(self.scope, written, &self.options.run_id, None, None)
                };
                self.committer.write(self.scope, plan, stamp).await
            } else {
                async { self.preview(plan().await?).await }.await
            };
            let pass = lock(&pass).take();
            match (outcome, pass) {
                (Ok(done), _) => return passes.accept(done),
                (Err(error), Some(pass)) => passes.learn_from(error, pass).await?,
                (Err(error), None) => return Err(passes.refuse(error)),
            }
        }
    }

    pub(super) async fn preview(&self, job: Option<Job>) -> Result<Option<Untracked>> {
        let Some(job) = job.filter(|job| !job.steps.is_empty()) else { return Ok(None) };
        let Written { target, result, .. } = job.run(self.scope, true).await?;
        Ok(Some(Untracked { target, snapshot: None, result }))
    }

    /// It leaves in `pass` what to know of the job if that fails.
    async fn plan_untracked(&self, screen: &Screen, pass: &Mutex<Option<FailedPass>>) -> Result<Attempt<Option<Job>>> {
        lock(pass).take();
        let is_dry = self.options.is_dry;
        let mut binder = Binder::new(self.scope);
        binder.screen = screen.clone();
        let target =
            if self.task.creation.is_some() { self.task.target_or_draft(&mut binder, is_dry).await? } else { None };
        let work = self.task.plan(&mut binder, self.options, self.log).await?;
        if let Some(draft) =
            target.filter(|target| !target.table.exists() && (!is_dry || self.scope.lake.is_rehearsal()))
        {
            return self.create(&draft).await;
        }
        let Some(mut work) = work else { return Ok(Attempt::Done(None)) };
        self.check_expectations(&binder).await?;
        if work.job.rejects.is_some() && !is_dry {
            work.job.progress = Some(self.progress_for_rejects(&work.job).await?);
        }
        work.screen(&binder, &self.unmet);
        *lock(pass) = Some(work.with_context(binder, self.task.key()));
        Ok(Attempt::Done(Some(work.job)))
    }

    /// Rejected rows reach their table by way of a marker.
    async fn progress_for_rejects(&self, job: &Job) -> Result<JobProgress> {
        if job.progress.is_some() {
            return Err(Error::unsupported("`rejects` for this statement").advise("use a task that has `track`"));
        }
        let task = self.task.marker_id();
        self.task.finish_rejects(self.scope, &job.target.table).await?;
        let recalled = match job.target.table.progress(&task).await?.progress {
            Progress::At(marker) => Some(*marker),
            _ => None,
        };
        Ok(JobProgress { task, recalled, sources: Vec::new() })
    }
}
