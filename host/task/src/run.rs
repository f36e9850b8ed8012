//! A run of a task: one round, or within bounds as many as fit.

use std::sync::Arc;
use std::time::Duration;

use serac_core::report::WriteState;
use serac_core::{Cancellation, ErrorKind};
use serac_merge::Meter;
use serac_spark::Error;
use serac_sql::Engine;

use crate::bounds::Budget;
use crate::outcome::TaskRun;
use crate::round::{Record, Round};
use crate::task::{RunOptions, Task};

/// How long a cancelled run waits for the answer to a commit that it has sent.
const GRACE: Duration = Duration::from_secs(5);

impl Task {
    #[tracing::instrument(level = "debug", name = "task", skip_all, fields(id = %self.id))]
    pub(crate) async fn run(&self, engine: &Engine, options: &RunOptions, meter: &Arc<Meter>) -> TaskRun {
        // A deadline stops this task alone.
        let stop = if options.deadline.is_some() { Cancellation::default() } else { options.cancellation.clone() };
        let mut scope = self.scope(engine, meter);
        scope.context.cancellation = stop.clone();
        scope.context.now = options.now.unwrap_or(scope.now);
        scope.cache = options.cache.clone();
        let log = self.new_log();
        let mut give_up = std::pin::pin!(stop_in_time(options, &stop));
        let mut budget = Budget::new(options.max_snapshots, options.max_bytes, options.deadline);
        let mut so_far: Option<TaskRun> = None;
        loop {
            let round = Round::new(self, options, &scope, log.as_ref());
            let failure = tokio::select! {
                biased;
                () = &mut give_up => Some(Cancellation::error().into()),
                outcome = Box::pin(round.apply(&budget)) => outcome.err(),
            };
            // A signal reaches the compiler's process too, and what fails for that reason has been cancelled.
            let is_stop = |error: &Error| stop.is_cancelled() && error.kind != ErrorKind::UnknownOutcome;
            let failure = failure.map(|error| if is_stop(&error) { Cancellation::error().into() } else { error });
            let Record { report: latest, portion } = round.finish(failure);
            let has_more = latest.write_state == WriteState::Published
                && latest.error.is_none()
                && (options.retry.is_some() || latest.source.is_some_and(|source| source.pending_snapshots > 0));
            let mut report = match so_far.take() {
                Some(earlier) => earlier.followed_by(latest),
                None => latest,
            };
            if let Some(portion) =
                portion.as_ref().filter(|portion| has_more && (portion.invites_more || options.retry.is_some()))
            {
                budget.spend(portion.finished_commits(), portion.bytes);
                if !budget.is_used_up() && !stop.is_cancelled() {
                    so_far = Some(report);
                    meter.begin_round();
                    continue;
                }
            }
            let was_stopped = report.error.as_ref().is_some_and(|error| error.kind == ErrorKind::Cancelled);
            if was_stopped && !options.cancellation.is_cancelled() {
                report.meet_deadline(portion.map(|portion| portion.advice()));
            }
            return TaskRun { guest: log.map(|log| (log.text(), log.usage())), ..report };
        }
    }
}

/// Tells the run to stop when it is cancelled or its deadline comes. Returns once it has had its time to do so.
async fn stop_in_time(options: &RunOptions, stop: &Cancellation) {
    let time_left = options.deadline.map_or(Duration::MAX, |deadline| deadline.time_left());
    _ = tokio::time::timeout(time_left, options.cancellation.cancelled()).await;
    stop.cancel();
    // Half of the margin is for the report.
    tokio::time::sleep(options.deadline.map_or(GRACE, |deadline| deadline.margin / 2)).await;
}
