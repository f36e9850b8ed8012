//! Trying a task in a rehearsal.

use std::sync::Arc;

use chrono::Utc;
use futures::FutureExt;
use serac_core::report::{Failure, Status, TaskReport};
use serac_core::{Error, Result};
use serac_merge::Meter;
use serac_sandbox::Component;
use serac_sql::Engine;

use super::report::hide_secrets;
use super::{Workload, WorkloadTask};
use crate::task::{Logic, RunOptions, Task};

impl WorkloadTask {
    /// Has a dry run use this component, and compare what it does with what the task's own does.
    pub fn try_component(&mut self, component: Component) -> Result<()> {
        let own = self.task.clone();
        let Logic::Component(logic) = &mut self.task.logic else {
            return Err(Error::invalid(format!("task `{}` has no component", self.name)));
        };
        logic.component = component;
        self.compare_with(own);
        Ok(())
    }

    /// Has a dry run compare what it does with what the workload's own version of the task does.
    pub fn compare_with(&mut self, own: Task) {
        self.own = Some(own.into());
    }

    fn own_version(&self) -> Option<Self> {
        Some(Self { name: self.name.clone(), task: *self.own.clone()?, own: None })
    }

    async fn rehearse(&self, rehearsal: &Engine, options: RunOptions, meter: &Arc<Meter>) -> Result<TaskReport> {
        let Some(commits) = options.last_commits else { return self.compare(rehearsal, options, meter).await };
        let options = self.task.rewind(rehearsal, commits, options, meter).await?;
        let starts_empty = options.is_full_refresh;
        let mut report = self.compare(rehearsal, options, meter).await?;
        // The rows that the target has now were only taken away for the trial.
        if starts_empty {
            report.rows.deleted = 0;
        }
        Ok(report)
    }

    /// With no other component to try, it is a plain attempt.
    async fn compare(&self, rehearsal: &Engine, options: RunOptions, meter: &Arc<Meter>) -> Result<TaskReport> {
        let Some(own) = self.own_version() else {
            return Ok(self.attempt(rehearsal, &options, false, meter).await);
        };

        let options = RunOptions { feeds_others: true, now: Some(Utc::now()), ..options };
        let version = self.task.target_version(rehearsal).await?;
        let beside = rehearsal.rehearsal()?;
        let before =
            own.attempt(&beside, &RunOptions { save_batch: None, ..options.clone() }, false, &Arc::default()).await;
        let mut report = self.attempt(rehearsal, &options, false, meter).await;
        let end = |report: &TaskReport| report.source.map(|source| (source.to_snapshot, source.pending_snapshots));
        let obstacle = match &before.error {
            _ if report.error.is_some() => return Ok(report),
            Some(error) => format!("the workload's own fails: {}", error.message),
            None if end(&before) != end(&report) => "the source changed between their runs".into(),
            None => {
                report.difference = Some(self.task.difference(version, &beside, rehearsal).await?);
                hide_secrets(&mut report);
                return Ok(report);
            }
        };
        report.notices.push(format!("the two versions were not compared, since {obstacle}"));
        Ok(report)
    }
}

impl Workload {
    /// A dry run of one task, after those of the tasks before it in the same rehearsal of the engine.
    pub async fn try_out(
        &self,
        task: &WorkloadTask,
        engine: &Engine,
        rehearsal: &Engine,
        options: &RunOptions,
        meter: &Arc<Meter>,
    ) -> TaskReport {
        let attempt = async {
            // A target that is taken back would leave its readers ahead of it, so each task goes back by itself.
            if options.last_commits.is_some() {
                return task.rehearse(&engine.rehearsal()?, options.clone(), meter).await;
            }
            let options = RunOptions { feeds_others: self.feeds_others(task, engine), ..options.clone() };
            let stands_alone = || {
                let needs_rehearsal = options.feeds_others || task.task.events().is_some() || task.own.is_some();
                !needs_rehearsal && self.upstream(&task.name, engine).is_empty()
            };
            let engine = if engine.has_cluster() && stands_alone() { engine } else { rehearsal };
            task.rehearse(engine, options, meter).await
        };
        attempt.boxed().await.unwrap_or_else(|error| TaskReport {
            name: task.name.clone(),
            status: Status::Failed,
            attempts: 1,
            error: Some(Failure::new(error, engine.audience())),
            ..TaskReport::default()
        })
    }
}
