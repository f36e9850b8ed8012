//! Running tasks in this process.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use serac_core::report::{Failure, Report, Status, TaskReport, WriteState};
use serac_core::runner::{Runner, run_in_order};
use serac_core::spec::TaskOutline;
use serac_core::{Cancellation, Error, ErrorKind, new_run_id};
use serac_merge::Meter;
use serac_sql::Engine;

use super::report::task_report;
use super::{Workload, WorkloadTask};
use crate::Deadline;
use crate::outcome::TaskRun;
use crate::task::RunOptions;

/// Follows a run as it goes.
pub trait Observer: Send {
    fn started(&mut self, _task: &str, _meter: &Arc<Meter>) {}

    fn will_retry(&mut self, _failed: &TaskReport, _pause: Duration) {}

    fn finished(&mut self, _report: &TaskReport) {}

    /// Of the run as a whole, after its last task.
    fn notice(&mut self, _text: &str) {}
}

impl Observer for () {}

struct LocalRunner<'a> {
    workload: &'a Workload,
    engine: &'a Engine,
    /// In a dry run, where its tasks see each other's rows.
    rehearsal: Option<serac_core::Result<Engine>>,
    options: &'a RunOptions,
    observer: &'a mut dyn Observer,
}

impl Runner for LocalRunner<'_> {
    async fn attempt(&mut self, step: &TaskOutline, is_in_doubt: bool, stop: &Cancellation) -> TaskReport {
        let deadline = self.options.deadline.map(|deadline| self.workload.share_of(deadline, &step.name));
        let options = RunOptions { cancellation: stop.clone(), deadline, ..self.options.clone() };
        let meter = Arc::default();
        self.observer.started(&step.name, &meter);
        let found = self.workload.task(Some(&step.name));
        let rehearsal = self.rehearsal.clone().transpose();
        match found.and_then(|task| Ok((task, rehearsal?))) {
            Ok((task, None)) => task.attempt(self.engine, &options, is_in_doubt, &meter).await,
            Ok((task, Some(rehearsal))) => self.workload.try_out(task, self.engine, &rehearsal, &options, &meter).await,
            Err(error) => {
                TaskReport::failed(step, Failure::new(error, self.engine.audience()), WriteState::NotPublished)
            }
        }
    }

    fn has_time_for(&self, pause: Duration) -> bool {
        self.options.deadline.is_none_or(|deadline| deadline.time_left() > 2 * pause)
    }

    async fn will_retry(&mut self, failed: &TaskReport, pause: Duration) {
        self.observer.will_retry(failed, pause);
    }

    async fn finished(&mut self, report: &TaskReport) {
        self.observer.finished(report);
    }
}

impl Workload {
    /// A task's part of the run's time, which it shares with those that are still to come.
    pub fn share_of(&self, deadline: Deadline, task: &str) -> Deadline {
        let to_come = self.outline.steps.iter().skip_while(|other| other.name != task).count();
        Deadline { follows_other_tasks: to_come < self.tasks.len(), ..deadline.shared_by(to_come) }
    }

    pub async fn run(&self, engine: &Engine, options: &RunOptions, observer: &mut dyn Observer) -> Report {
        let options = RunOptions { run_id: new_run_id(), cache: Arc::default(), ..options.clone() };
        let rehearsal = options.is_dry.then(|| engine.rehearsal());
        let mut runner = LocalRunner { workload: self, engine, rehearsal, options: &options, observer };
        let mut tasks = run_in_order(&self.outline, &[], &options.cancellation, &mut runner).await;
        if let Some(notice) = self.release(engine, &options, &tasks).await {
            observer.notice(&notice);
            tasks.last_mut().into_iter().for_each(|last| last.notices.push(notice.clone()));
        }
        let resources = Some(engine.resources());
        Report {
            id: options.run_id,
            status: Status::of(&tasks),
            dry_run: options.is_dry,
            tasks,
            error: None,
            resources,
        }
    }
}

impl WorkloadTask {
    /// One attempt. If an earlier one of the same run `is_in_doubt`, the target is searched for its commit first.
    pub async fn attempt(
        &self,
        engine: &Engine,
        options: &RunOptions,
        is_in_doubt: bool,
        meter: &Arc<Meter>,
    ) -> TaskReport {
        let earlier = engine.lake().traffic();
        let starts_late = options
            .deadline
            .is_some_and(|deadline| deadline.follows_other_tasks && deadline.time_left() < deadline.allowed / 2);
        let run = match is_in_doubt && !options.is_dry {
            true => self.resume(engine, options, meter).await,
            false => self.run(engine, options, meter).await,
        };
        let object_store = engine.lake().traffic() - earlier;
        let is_put_off = run.is_overdue && starts_late;
        let mut report =
            TaskReport { object_store, ..task_report(self, run, meter, &options.cancellation, engine.audience()) };
        if is_put_off {
            report.status = Status::Skipped;
            report.error = None;
            report.notices.push("earlier tasks left too little time before the deadline".into());
        }
        report
    }

    /// The report of a commit that a run has made, if the target shows one.
    pub async fn published(&self, engine: &Engine, run_id: &str) -> serac_core::Result<Option<TaskReport>> {
        let found = self.task.find_published(engine, run_id).await?;
        Ok(found.map(|run| task_report(self, run, &Meter::default(), &Cancellation::default(), engine.audience())))
    }

    async fn resume(&self, engine: &Engine, options: &RunOptions, meter: &Arc<Meter>) -> TaskRun {
        let unknown = |error| TaskRun { write_state: WriteState::Unknown, error: Some(error), ..TaskRun::default() };
        let find = || self.task.find_published(engine, &options.run_id);
        match find().await {
            Ok(Some(run)) => return run,
            Err(error) => return unknown(error),
            // Only progress keeps a second attempt from repeating the first.
            Ok(None) if !self.task.is_tracking() || options.replay.is_some() => {
                let message = "an attempt was cut off, and its commit is not in the target, though it may yet land. \
                               A second attempt could repeat its rows, so none is made";
                return unknown(Error::new(ErrorKind::UnknownOutcome, message));
            }
            Ok(None) => {}
        }
        let run = self.run(engine, options, meter).await;
        match run.write_state {
            WriteState::NotPublished => TaskRun { write_state: WriteState::Unknown, ..run },
            WriteState::Unchanged => find().await.ok().flatten().unwrap_or(run),
            WriteState::Published | WriteState::Unknown => run,
        }
    }

    /// A fault in a library still ends in a report.
    async fn run(&self, engine: &Engine, options: &RunOptions, meter: &Arc<Meter>) -> TaskRun {
        let run = AssertUnwindSafe(self.task.run(engine, options, meter).boxed()).catch_unwind().await;
        run.unwrap_or_else(|payload| TaskRun {
            write_state: if meter.has_begun_publishing() { WriteState::Unknown } else { WriteState::NotPublished },
            error: Some(Error::from_panic(&*payload)),
            ..TaskRun::default()
        })
    }
}
