//! A run of a task: one round, or within bounds as many as fit.

use std::sync::Arc;
use std::time::Duration;

use serac_lake::ErrorKind;

use super::bounds::Allowance;
use super::round::Round;
use super::{RunOptions, SourceProgress, Task, TaskRun, WriteState};
use crate::scope::Scope;
use crate::{Cancellation, Engine, Error, Meter};

/// How long a cancelled run waits for the answer to a commit that it has sent.
const GRACE: Duration = Duration::from_secs(5);

impl Task {
    pub async fn run(&self, engine: &Engine, options: &RunOptions, meter: &Arc<Meter>) -> TaskRun {
        let stop = options.deadline.map_or(options.cancellation.clone(), |_| Cancellation::default());
        let (scope, log) = (Scope { cancellation: stop.clone(), ..self.scope(engine, meter) }, self.new_log());
        let mut give_up = std::pin::pin!(async {
            let time_left = options.deadline.map_or(Duration::MAX, |deadline| deadline.time_left());
            _ = tokio::time::timeout(time_left, options.cancellation.cancelled()).await;
            stop.cancel();
            // Half of the margin is for the report.
            tokio::time::sleep(options.deadline.map_or(GRACE, |deadline| deadline.margin / 2)).await;
        });
        let mut allowance = Allowance::new(options.max_snapshots, options.max_bytes, options.deadline);
        let mut so_far: Option<TaskRun> = None;
        loop {
            let mut round = Round::new(self, options, &scope, log.as_ref());
            let outcome = tokio::select! {
                biased;
                () = &mut give_up => Err(Cancellation::error()),
                outcome = Box::pin(round.apply(&allowance)) => outcome,
            };
            // A signal reaches the compiler's process too, and what fails for that reason has been cancelled.
            let is_stop = |error: &Error| stop.is_cancelled() && error.kind != ErrorKind::UnknownOutcome;
            let failure = outcome.err().map(|error| if is_stop(&error) { Cancellation::error() } else { error });
            let (portion, latest) = (round.portion.take(), round.into_report(failure));
            let has_more = latest.write_state == WriteState::Published
                && latest.error.is_none()
                && latest.source.is_some_and(|source| source.pending_snapshots > 0);
            let mut report = match so_far.take() {
                Some(earlier) => earlier.followed_by(latest),
                None => latest,
            };
            if let Some(portion) = portion.as_ref().filter(|portion| has_more && portion.invites_more) {
                allowance.spend(portion.snapshots(), portion.bytes);
                if !allowance.is_used_up() && !stop.is_cancelled() {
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

impl TaskRun {
    /// This round, which has published, and the next as one.
    pub(super) fn followed_by(self, next: Self) -> Self {
        if next.write_state != WriteState::Published {
            let write_state =
                if next.write_state == WriteState::Unknown { WriteState::Unknown } else { self.write_state };
            return Self { write_state, error: next.error, ..self };
        }
        let from_snapshot = self.source.and_then(|source| source.from_snapshot);
        Self {
            source: next.source.map(|source| SourceProgress { from_snapshot, ..source }),
            lag_at_start_seconds: self.lag_at_start_seconds,
            rows: self.rows + next.rows,
            ..next
        }
    }

    /// The deadline is no failure of a run that has published something.
    fn meet_deadline(&mut self, advice: Option<String>) {
        self.is_overdue = self.write_state != WriteState::Published;
        let advice = advice.unwrap_or("allow more time".into());
        let error = Error::new(ErrorKind::Limit, format!("the deadline came before anything was published: {advice}"));
        self.error = self.is_overdue.then_some(error);
    }
}
