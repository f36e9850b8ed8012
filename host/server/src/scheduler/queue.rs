//! Each change of a run's status, made under its tenant's lock.

use serac_core::report::{Failure, Status, TaskReport};
use serac_core::spec::Overlap;

use crate::error::{ApiError, Result};
use crate::model::{AlertBody, Lag, Run, RunRequest, Tenant, Time, Trigger, Usage, Workload};
use crate::server::Server;
use crate::settings::DEFAULT_COMPUTE;
use crate::store::{Candidate, Db, StoredRun, Window};

pub struct Queue<'a> {
    server: &'a Server,
    pub db: Db,
    pub tenant: Tenant,
    /// Runs that someone may be waiting to hear of.
    changed: Vec<String>,
}

pub(super) enum Claimed {
    Run(Box<StoredRun>),
    /// Another run of the tenant's may start.
    NotThisOne,
    TenantIsFull,
}

impl<'a> Queue<'a> {
    pub async fn lock(server: &'a Server, tenant: &str) -> Result<Self> {
        let mut db = server.store.lock(tenant).await?;
        Ok(Self { server, tenant: db.tenant(tenant).await?, db, changed: Vec::new() })
    }

    pub async fn commit(self) -> Result<()> {
        self.db.commit().await?;
        if !self.changed.is_empty() {
            self.server.events.runs_changed(&self.changed);
        }
        Ok(())
    }

    /// Adds a run, as the workload's `overlap` says. `None` if one that is queued will do the same.
    pub async fn add(
        &mut self,
        workload: &Workload,
        trigger: Trigger,
        request: RunRequest,
        idempotency_key: Option<&str>,
    ) -> Result<Option<Run>> {
        let outline = workload.outline()?;
        let tenant = self.tenant.name.clone();
        let run = Run::new(&workload.name, trigger, &request, outline.compute.as_deref().unwrap_or(DEFAULT_COMPUTE));
        let mut open = self.db.open_runs(&tenant, &workload.name).await?;
        // A dry run changes nothing, so it neither gives way nor makes others do so.
        open.retain(|other| !other.run.dry_run && !run.dry_run);
        let mut reason_to_skip = None;
        match outline.overlap {
            Overlap::Wait => {
                let will_do_the_same = |other: &StoredRun| other.run.started_at.is_none() && other.request == request;
                if trigger != Trigger::Manual && open.iter().any(will_do_the_same) {
                    return Ok(None);
                }
            }
            Overlap::Skip => reason_to_skip = open.first().map(|other| format!("run {} is still open", other.run.id)),
            Overlap::Replace => {
                for other in open {
                    self.cancel(other, &format!("Replaced by run {}", run.id)).await?;
                }
            }
        }
        if reason_to_skip.is_none() && self.is_full().await? {
            match ApiError::quota("queued_runs", self.tenant.quotas.queued_runs) {
                refusal if trigger == Trigger::Manual => return Err(refusal),
                refusal => reason_to_skip = Some(refusal.error.message),
            }
        }
        let stored = StoredRun { tenant, run, request, spec: serde_json::Value::Null, claim: None };
        self.db.add_run(&stored, idempotency_key).await?;
        self.changed.push(stored.run.id.clone());
        match reason_to_skip {
            Some(reason) => {
                self.finish(noted(stored, format!("Skipped, since {reason}")), Status::Skipped).await.map(Some)
            }
            None => Ok(Some(stored.run)),
        }
    }

    pub(super) async fn is_full(&mut self) -> Result<bool> {
        let queued = self.db.workloads_with_runs(&self.tenant.name, Status::Queued).await?;
        Ok(queued.len() as u64 >= self.tenant.quotas.queued_runs)
    }

    pub async fn cancel_all(&mut self, reason: &str) -> Result<()> {
        let tenant = self.tenant.name.clone();
        for workload in self.db.workloads(&tenant, Window::ALL).await? {
            for open in self.db.open_runs(&tenant, &workload.name).await? {
                self.cancel(open, reason).await?;
            }
        }
        Ok(())
    }

    /// Lets commits that have started a workload before start it again.
    pub async fn forget_sources(&mut self) -> Result<()> {
        for mut workload in self.db.workloads(&self.tenant.name, Window::ALL).await? {
            workload.forget_sources();
            self.db.save_workload(&self.tenant.name, &workload).await?;
        }
        Ok(())
    }

    /// A run that has started is only asked to stop, since it must say what it has written.
    pub async fn cancel(&mut self, mut stored: StoredRun, reason: &str) -> Result<Run> {
        if !stored.run.status.is_open() || stored.run.cancel_requested {
            return Ok(stored.run);
        }
        stored.run.cancel_requested = true;
        stored.run.note(reason);
        if stored.run.started_at.is_none() {
            return self.finish(stored, Status::Cancelled).await;
        }
        self.save(stored).await.map(|stored| stored.run)
    }

    pub(super) async fn claim(&mut self, candidate: &Candidate) -> Result<Claimed> {
        let running = self.db.workloads_with_runs(&candidate.tenant, Status::Running).await?;
        if running.len() as u64 >= self.tenant.quotas.concurrent_runs {
            return Ok(Claimed::TenantIsFull);
        }
        let mut stored = self.db.run(&candidate.tenant, &candidate.id).await?;
        if stored.run.status != Status::Queued || running.contains(&candidate.workload) {
            return Ok(Claimed::NotThisOne);
        }
        // It was added just as the tenant was suspended.
        if self.tenant.is_suspended && stored.run.started_at.is_none() {
            return self.cancel(stored, "Cancelled, since the tenant is suspended").await.map(|_| Claimed::NotThisOne);
        }
        if stored.run.started_at.is_none() {
            match self.begin(&mut stored).await {
                Err(error) if error.status.is_server_error() => return Err(error),
                Err(error) => return self.refuse(stored, error.error).await.map(|_| Claimed::NotThisOne),
                Ok(()) => {}
            }
        }
        let claim = uuid::Uuid::new_v4().to_string();
        stored.run.status = Status::Running;
        stored.claim = Some(claim.clone());
        self.db.save_run(&stored).await?;
        self.db.renew_lease(&stored.run.id, &claim, self.server.settings.lease).await?;
        Ok(Claimed::Run(stored.into()))
    }

    /// Fixes the spec and the versions. That comes late, so that an edit or a rollback reaches runs that are queued.
    async fn begin(&mut self, StoredRun { tenant, run, request, spec, .. }: &mut StoredRun) -> Result<()> {
        let workload = self.db.workload(tenant, &run.workload).await?;
        let mut outline = workload.outline()?;
        request.narrow(&mut outline)?;
        self.server.settings.compute(Some(&run.compute))?;
        run.components = self.db.resolve_components(tenant, &outline, &request.components).await?;
        run.tasks = outline.steps.iter().map(|step| TaskReport::unstarted(step, Status::Queued)).collect();
        run.revision = Some(workload.revision);
        run.started_at = Some(Time::now());
        *spec = workload.spec;
        run.note(format!("Started on compute `{}`, with revision {} of the workload", run.compute, workload.revision));
        Ok(())
    }

    pub(super) async fn refuse(&mut self, mut stored: StoredRun, error: Failure) -> Result<Run> {
        stored.run.error = Some(error);
        self.finish(stored, Status::Failed).await
    }

    /// For a run whose server has stopped. Its finished tasks stand, and one that was running is in doubt.
    pub(super) async fn put_back(&mut self, mut stored: StoredRun) -> Result<()> {
        stored.run.status = Status::Queued;
        stored.claim = None;
        tracing::warn!(tenant = stored.tenant, run = stored.run.id, "a run is back in the queue");
        self.save(noted(stored, "Back in the queue, since its server stopped")).await.map(drop)
    }

    pub(super) async fn finish(&mut self, mut stored: StoredRun, status: Status) -> Result<Run> {
        stored.run.status = status;
        stored.run.finished_at = Some(Time::now());
        stored.claim = None;
        let StoredRun { tenant, run, .. } = self.save(stored).await?;
        let count = |counted| u64::from(status == counted);
        let runs_succeeded = count(Status::Succeeded);
        let runs_failed = count(Status::Failed);
        let runs_cancelled = count(Status::Cancelled);
        self.db.add_usage(&tenant, &Usage { runs_succeeded, runs_failed, runs_cancelled, ..Usage::default() }).await?;
        self.db.forget_runs_beyond(&tenant, &run.workload, self.server.settings.keep_runs.get()).await?;
        self.record_in_workload(&run).await?;
        tracing::info!(tenant, workload = run.workload, run = run.id, status = status.name(), "a run finished");
        Ok(run)
    }

    async fn record_in_workload(&mut self, run: &Run) -> Result<()> {
        if run.dry_run || run.status == Status::Skipped {
            return Ok(());
        }
        let tenant = &self.tenant.name;
        let mut workload = self.db.workload(tenant, &run.workload).await?;
        let outline = workload.outline()?;
        workload.totals.count(run, &outline);
        // Only a run in which every tracking task saw its source knows the whole workload's lag.
        let source_of = |name: &str| run.tasks.iter().find(|task| task.name == name)?.source;
        let tracking = outline.steps.iter().filter(|step| step.is_tracking);
        let sources: Option<Vec<_>> = tracking.map(|step| source_of(&step.name)).collect();
        if let Some(lag) = sources.and_then(Lag::of) {
            workload.set_lag(lag);
        }
        self.db.save_workload(tenant, &workload).await?;
        match outline.notify {
            Some(notify) if run.status == Status::Failed => {
                self.db.add_alert(notify.webhook, AlertBody::of_failure(tenant, run)).await
            }
            _ => Ok(()),
        }
    }

    async fn save(&mut self, stored: StoredRun) -> Result<StoredRun> {
        self.db.save_run(&stored).await?;
        self.changed.push(stored.run.id.clone());
        Ok(stored)
    }
}

fn noted(mut stored: StoredRun, message: impl Into<String>) -> StoredRun {
    stored.run.note(message);
    stored
}
