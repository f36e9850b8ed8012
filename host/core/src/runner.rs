//! The course of a run: order, retries and the timeout. It is the same wherever the tasks themselves run.

use std::time::Duration;

use crate::report::{Failure, Status, TaskReport, WriteState};
use crate::spec::{Outline, RetryPolicy, TaskOutline};
use crate::{Audience, Cancellation, Error, ErrorKind};

const LONGEST_PAUSE: Duration = Duration::from_secs(10 * 60);

#[allow(async_fn_in_trait, reason = "callers name the runner's type, and so see that its futures are Send")]
pub trait Runner {
    /// `is_in_doubt` says that an earlier attempt of this run may have published.
    async fn attempt(&mut self, step: &TaskOutline, is_in_doubt: bool, stop: &Cancellation) -> TaskReport;

    fn has_time_for(&self, _pause: Duration) -> bool {
        true
    }

    async fn will_retry(&mut self, failed: &TaskReport, pause: Duration);

    async fn finished(&mut self, report: &TaskReport);
}

/// Runs the tasks one after another. One that waits for a task that did not succeed is skipped.
///
/// `earlier` holds the reports of a run that was cut off. Its finished tasks stand, and a running one is in doubt.
pub async fn run_in_order(
    outline: &Outline,
    earlier: &[TaskReport],
    cancellation: &Cancellation,
    runner: &mut impl Runner,
) -> Vec<TaskReport> {
    let Some(timeout) = outline.policy.timeout else {
        return Run { outline, cancellation, stop: cancellation }.follow(earlier, runner).await;
    };
    let stop = Cancellation::default();
    let alarm = async {
        _ = tokio::time::timeout(timeout, cancellation.cancelled()).await;
        stop.cancel();
        std::future::pending().await
    };
    let run = Run { outline, cancellation, stop: &stop };
    tokio::select! {
        biased;
        reports = alarm => reports,
        reports = run.follow(earlier, runner) => reports,
    }
}

struct Run<'a> {
    outline: &'a Outline,
    cancellation: &'a Cancellation,
    /// Follows `cancellation` and the timeout.
    stop: &'a Cancellation,
}

impl Run<'_> {
    async fn follow(&self, earlier: &[TaskReport], runner: &mut impl Runner) -> Vec<TaskReport> {
        let mut reports: Vec<TaskReport> = Vec::new();
        for step in &self.outline.steps {
            let before = earlier.iter().find(|report| report.name == step.name);
            if let Some(finished) = before.filter(|report| !report.status.is_open()) {
                reports.push(finished.clone());
                continue;
            }
            let is_held_up =
                reports.iter().any(|done| step.after.contains(&done.name) && done.status != Status::Succeeded);
            let report = match before.filter(|report| report.status == Status::Running) {
                // Even a cancelled run must find out what it has published.
                Some(_) => self.persist(step, true, runner).await,
                None if is_held_up && !self.cancellation.is_cancelled() => TaskReport::unstarted(step, Status::Skipped),
                None if self.stop.is_cancelled() => TaskReport::unstarted(step, Status::Cancelled),
                None => self.persist(step, false, runner).await,
            };
            let mut report = self.with_timeout_named(report);
            // Without progress, a new run could repeat what this one may have written.
            if let Some(error) =
                report.error.as_mut().filter(|_| !step.is_tracking && report.write_state == WriteState::Unknown)
            {
                error.retryable = false;
            }
            runner.finished(&report).await;
            reports.push(report);
        }
        reports
    }

    async fn persist(&self, step: &TaskOutline, mut is_in_doubt: bool, runner: &mut impl Runner) -> TaskReport {
        let mut attempts = 0;
        loop {
            attempts += 1;
            let report = TaskReport { attempts, ..runner.attempt(step, is_in_doubt, self.stop).await };
            let is_passing = report.error.as_ref().is_some_and(|error| error.retryable);
            // What is left to do after a commit, the next run does.
            let is_over = self.stop.is_cancelled() || report.write_state == WriteState::Published;
            let pause = self.outline.policy.pause_after(attempts);
            if !is_passing || is_over || attempts > self.outline.policy.retries || !runner.has_time_for(pause) {
                return report;
            }
            runner.will_retry(&report, pause).await;
            if tokio::time::timeout(pause, self.stop.cancelled()).await.is_ok() {
                return TaskReport { status: Status::Cancelled, ..report };
            }
            is_in_doubt = report.write_state == WriteState::Unknown;
        }
    }

    fn with_timeout_named(&self, report: TaskReport) -> TaskReport {
        let is_late =
            report.status == Status::Cancelled && self.stop.is_cancelled() && !self.cancellation.is_cancelled();
        let Some(timeout) = self.outline.policy.timeout.filter(|_| is_late) else { return report };
        let error = Error::limit("timeout", format!("the run passed its `timeout` of {timeout:?}"));
        let timed_out = Failure::new(error, Audience::Api);
        let doubt = report.error.clone().filter(|cause| cause.kind == ErrorKind::UnknownOutcome);
        TaskReport { status: Status::Failed, error: Some(doubt.unwrap_or(timed_out)), ..report }
    }
}

impl RetryPolicy {
    /// Doubles each time, with up to a quarter more, so that runs that failed together do not return together.
    fn pause_after(&self, attempts: u32) -> Duration {
        let doubled = self.retry_delay.saturating_mul(1 << (attempts - 1).min(20));
        doubled.min(LONGEST_PAUSE.max(self.retry_delay)).mul_f64(1.0 + rand::random::<f64>() / 4.0)
    }
}
