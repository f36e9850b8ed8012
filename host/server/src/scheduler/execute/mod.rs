//! Carries out a claimed run, with a worker for each task, and writes down each step before the next.

mod attempt;

use std::time::Duration;

use serac_core::report::{Failure, Status, TaskReport, WriteState};
use serac_core::runner::{Runner, run_in_order};
use serac_core::spec::{Outline, Spec, TaskOutline};
use serac_core::{Audience, Cancellation, Error, ErrorKind};

use super::{Queue, log_failure};
use crate::error::Result;
use crate::model::{Tenant, Usage};
use crate::server::{Server, next_change};
use crate::store::StoredRun;
use crate::worker::Ended;

/// How soon a cancellation is seen that came through another server.
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// How long a stopping server waits for a worker to say what it has written.
const HALT_PATIENCE: Duration = Duration::from_secs(3);
const DATABASE_PAUSE: Duration = Duration::from_secs(1);

struct Execution<'a> {
    server: &'a Server,
    tenant: &'a Tenant,
    /// As it was when it was claimed.
    claimed: &'a StoredRun,
    /// Not yet written down.
    usage: Usage,
}

pub(super) async fn run(server: &Server, tenant: &Tenant, claimed: &StoredRun) {
    let id = &claimed.run.id;
    let cancellation = Cancellation::default();
    tracing::info!(tenant = tenant.name, workload = claimed.run.workload, run = id, "a run started");
    if claimed.run.cancel_requested {
        cancellation.cancel();
    }
    let mut execution = Execution { server, tenant, claimed, usage: Usage::default() };
    let halt = async {
        server.events.halted.cancelled().await;
        cancellation.cancel();
        tokio::time::sleep(HALT_PATIENCE).await;
    };
    tokio::select! {
        biased;
        () = execution.carry_out(&cancellation) => return,
        () = hold_lease(server, claimed, &cancellation) => return tracing::warn!(run = id, "a run was taken over"),
        () = halt => {}
    }
    // If this fails, the lease runs out.
    log_failure("put a run back", execution.try_to_record(&Change::PutBack).await.map(drop));
}

/// Passes on a cancellation. Returns when the run is no longer this server's.
async fn hold_lease(server: &Server, claimed: &StoredRun, cancellation: &Cancellation) {
    let id = &claimed.run.id;
    let lease = server.settings.lease;
    let mut changes = server.events.run_changed.subscribe();
    loop {
        next_change(&mut changes, id, LOOK_EVERY.min(lease / 4)).await;
        let renew = async {
            let mut db = server.store.lock(&claimed.tenant).await?;
            let run = db.renew_lease(id, claimed.claim.as_deref().unwrap_or_default(), lease).await?;
            db.commit().await.map(|()| run)
        };
        match renew.await {
            Ok(None) => return,
            Ok(Some(run)) if run.cancel_requested => cancellation.cancel(),
            other => log_failure("renew a run's lease", other.map(drop)),
        }
    }
}

enum Change {
    /// A task's new state, and a line for the log.
    Task(Box<TaskReport>, String),
    Finish(Status),
    Refuse(Failure),
    PutBack,
}

impl Execution<'_> {
    async fn carry_out(&mut self, cancellation: &Cancellation) {
        let end = match self.outline() {
            Ok(outline) => match run_in_order(&outline, &self.claimed.run.tasks, cancellation, self).await {
                reports if reports.iter().any(|report| self.is_interrupted(report)) => Change::PutBack,
                reports => Change::Finish(Status::of(&reports)),
            },
            Err(error) => Change::Refuse(Failure::new(error, Audience::Api)),
        };
        self.record(end).await;
        if !self.claimed.run.dry_run {
            _ = self.server.events.tables_changed.send(self.tenant.name.clone());
        }
    }

    /// Whether the task stopped only because the server does, and is to go on later.
    fn is_interrupted(&self, report: &TaskReport) -> bool {
        self.server.events.halted.is_cancelled()
            && report.status == Status::Cancelled
            && report.write_state != WriteState::Published
    }

    fn outline(&self) -> serac_core::Result<Outline> {
        let mut outline = Spec::from_json(&self.claimed.spec)?.outline()?;
        let longest = self.server.settings.run_timeout;
        self.claimed.request.narrow(&mut outline)?;
        outline.policy.timeout = Some(outline.policy.timeout.unwrap_or(longest).min(longest));
        Ok(outline)
    }

    /// Waits out a database that is away. If the run has been taken over, it never returns, and the lease ends it.
    async fn record(&mut self, change: Change) {
        loop {
            match self.try_to_record(&change).await {
                Ok(true) => return,
                Ok(false) => std::future::pending().await,
                Err(error) => log_failure("record a run's progress", Err(error)),
            }
            tokio::time::sleep(DATABASE_PAUSE).await;
        }
    }

    /// `false` if the run has been taken over.
    async fn try_to_record(&mut self, change: &Change) -> Result<bool> {
        let mut queue = Queue::lock(self.server, &self.tenant.name).await?;
        let mut stored = queue.db.run(&self.tenant.name, &self.claimed.run.id).await?;
        if stored.claim != self.claimed.claim {
            return Ok(false);
        }
        match change {
            Change::Task(report, message) => {
                stored.run.set_task((**report).clone());
                stored.run.note(message);
                queue.db.save_run(&stored).await?;
            }
            Change::Finish(status) => _ = queue.finish(stored, *status).await?,
            Change::Refuse(error) => _ = queue.refuse(stored, error.clone()).await?,
            Change::PutBack => queue.put_back(stored).await?,
        }
        if self.usage.compute_ms > 0 {
            queue.db.add_usage(&self.tenant.name, &self.usage).await?;
        }
        queue.commit().await?;
        self.usage = Usage::default();
        Ok(true)
    }
}

impl Runner for Execution<'_> {
    async fn attempt(&mut self, step: &TaskOutline, is_in_doubt: bool, stop: &Cancellation) -> TaskReport {
        let verb = if is_in_doubt { "is looked for in its target, and goes on if that is safe" } else { "started" };
        let running = TaskReport::unstarted(step, Status::Running);
        self.record(Change::Task(running.into(), format!("Task `{}` {verb}", step.name))).await;
        let (cause, may_have_committed) = match self.in_worker(step, is_in_doubt, stop).await {
            Ok(Ended::Done(report)) => return report,
            Ok(Ended::CutOff { cause, may_have_committed }) => (cause, may_have_committed || is_in_doubt),
            Ok(Ended::Failed(cause)) => (cause, is_in_doubt),
            Err(error) => (error.error, is_in_doubt),
        };
        let is_unknown = may_have_committed && !self.claimed.run.dry_run;
        if is_unknown && let Some(mut report) = self.published(step).await {
            report.notices.push(format!("after the commit, {}", Error::from(cause)));
            return report;
        }
        let status = if cause.kind == ErrorKind::Cancelled { Status::Cancelled } else { Status::Failed };
        let write_state = if is_unknown { WriteState::Unknown } else { WriteState::NotPublished };
        TaskReport { status, ..TaskReport::failed(step, cause, write_state) }
    }

    fn has_time_for(&self, pause: Duration) -> bool {
        self.claimed.request.time().ok().flatten().is_none_or(|time| time > self.elapsed() + 2 * pause)
    }

    async fn will_retry(&mut self, failed: &TaskReport, pause: Duration) {
        let cause = failed.error.as_ref().map_or("", |error| &error.message);
        let message = format!("Task `{}` will be tried again in {:.1} s: {cause}", failed.name, pause.as_secs_f64());
        self.record(Change::Task(to_go_on(failed).into(), message)).await;
    }

    async fn finished(&mut self, report: &TaskReport) {
        if self.is_interrupted(report) {
            let waiting = TaskReport { error: None, ..to_go_on(report) };
            let message = format!("Task `{}` waits for a server", report.name);
            return self.record(Change::Task(waiting.into(), message)).await;
        }
        let cause =
            report.error.as_ref().map(|error| format!(": {}", error.message.lines().next().unwrap_or_default()));
        let message = format!("Task `{}` {}{}", report.name, report.status.name(), cause.unwrap_or_default());
        self.record(Change::Task(report.clone().into(), message)).await;
    }
}

/// To whoever takes the run up again, only a task that is marked as running is in doubt.
fn to_go_on(report: &TaskReport) -> TaskReport {
    let status = if report.write_state == WriteState::Unknown { Status::Running } else { Status::Queued };
    TaskReport { status, ..report.clone() }
}
