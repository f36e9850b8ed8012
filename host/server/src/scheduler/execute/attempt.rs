//! One attempt at a task, in a worker.

use std::path::Path;
use std::time::Duration;

use serac_core::Cancellation;
use serac_core::report::TaskReport;
use serac_core::spec::TaskOutline;

use super::Execution;
use crate::error::{ApiError, Result};
use crate::limits::BATCH_BYTES;
use crate::model::{Time, UsedComponent};
use crate::store::StoredRun;
use crate::worker::{ComponentFile, Ended, Job, Process, TaskJob, Worker};

impl Execution<'_> {
    async fn job(&self, step: &TaskOutline, is_in_doubt: bool, folder: &Path) -> Result<TaskJob> {
        let StoredRun { run, request, spec, .. } = self.claimed;
        // A dry run tries the task on what the tasks before it would write.
        let mut needed = run.components.clone();
        let named = self.components_of(step)?;
        needed.retain(|used| run.dry_run || named.contains(&used.reference));
        Ok(TaskJob {
            spec: spec.clone(),
            task: step.name.clone(),
            supplied: self.server.supplied(self.tenant, spec, &needed).await?,
            own_components: self.own_components(step).await?,
            run_id: run.id.clone(),
            request: request.clone(),
            elapsed: self.elapsed(),
            is_in_doubt,
            save_batch: request.save_batch.then(|| folder.join("batch")),
        })
    }

    pub(super) fn elapsed(&self) -> Duration {
        self.claimed.run.started_at.map(Time::elapsed).unwrap_or_default()
    }

    /// As they are written: the task's own, and those of the workload's functions.
    fn components_of(&self, step: &TaskOutline) -> Result<Vec<String>> {
        Ok(step.component.iter().cloned().chain(self.outline()?.function_components).collect())
    }

    /// The versions that the task would run, where this run tries others.
    async fn own_components(&self, step: &TaskOutline) -> Result<Vec<ComponentFile>> {
        let StoredRun { tenant, run, request, .. } = self.claimed;
        if request.components.is_empty() {
            return Ok(Vec::new());
        }
        let named = self.components_of(step)?;
        let is_replaced = |own: &UsedComponent| {
            run.components.iter().any(|tried| tried.reference == own.reference && tried.digest != own.digest)
        };
        let mut all_own = self.server.store.read().await?.resolve_components(tenant, &self.outline()?, &[]).await?;
        all_own.retain(|own| named.contains(&own.reference) && is_replaced(own));
        let mut files = Vec::new();
        for own in &all_own {
            files.push(self.server.component_file(tenant, own).await?);
        }
        Ok(files)
    }

    async fn keep_batch(&self, step: &TaskOutline, path: &Path) -> Result<()> {
        if path.metadata()?.len() > BATCH_BYTES {
            return Err(ApiError::too_large(format!("it is larger than {} MiB", BATCH_BYTES >> 20)));
        }
        let content = tokio::fs::read(path).await?;
        let mut db = self.server.store.lock(&self.tenant.name).await?;
        db.save_batch(&self.tenant.name, &self.claimed.run.id, &step.name, &content).await?;
        db.commit().await
    }

    fn worker(&self, time: Duration) -> Result<Worker<'_>> {
        let compute = self.server.settings.compute(Some(&self.claimed.run.compute))?;
        Ok(Worker { server: self.server, tenant: self.tenant, compute, time })
    }

    pub(super) async fn in_worker(
        &mut self,
        step: &TaskOutline,
        is_in_doubt: bool,
        stop: &Cancellation,
    ) -> Result<Ended<TaskReport>> {
        let mut process = Process::start(self.server, self.tenant)?;
        let job = self.job(step, is_in_doubt, process.folder()).await?;
        let batch = job.save_batch.clone();
        self.server.make_room(self.tenant).await;
        // The run's timeout comes by way of `stop`.
        let worker = self.worker(Duration::MAX)?;
        let (mut ended, usage) = worker.run_in::<TaskReport>(&mut process, Job::Task(job.into()), stop, &mut ()).await;
        self.usage.add(&usage);
        if let (Ended::Done(report), Some(path)) = (&mut ended, batch.filter(|path| path.exists()))
            && let Err(refusal) = self.keep_batch(step, &path).await
        {
            report.notices.push(format!("the server could not keep the batch: {}", refusal.error.message));
        }
        Ok(ended)
    }

    /// The report of a commit whose worker did not live to tell of it.
    pub(super) async fn published(&mut self, step: &TaskOutline) -> Option<TaskReport> {
        let spec = self.claimed.spec.clone();
        let run_id = self.claimed.run.id.clone();
        let job = Job::Published { spec, task: step.name.clone(), run_id };
        let (ended, usage) =
            self.worker(self.server.settings.query_timeout).ok()?.run(job, &Cancellation::default()).await;
        self.usage.add(&usage);
        if let Ended::Done(found) = ended { found } else { None }
    }
}
