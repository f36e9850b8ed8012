//! Work on workloads and components.

use std::sync::Arc;
use std::time::Duration;

use serac_core::report::{Failure, Status, TaskReport, WriteState};
use serac_core::spec::{Limits, Spec, parse_resume};
use serac_core::{Audience, Error, ErrorKind, Result, SnapshotId, lock};
use serac_merge::Meter;
use serac_sandbox::Component;
use serac_server::protocol::{ComponentFile, REJECTS_SHOWN, SqlJob, TaskJob};
use serac_server::{SqlAnswer, Standings, TaskStanding, TaskValidation, Validation};
use serac_task::{Logic, RunOptions, Supplies, Workload, WorkloadTask};
use serde_json::Value;

use crate::abridge;
use crate::worker::Worker;

impl Worker {
    /// The most that a task's `limits` may ask for. Every thread may have an instance.
    fn ceilings(&self) -> Limits {
        let memory_bytes = self.memory_bytes as usize;
        Limits {
            memory_bytes: memory_bytes / 2 / self.threads,
            compile_memory_bytes: memory_bytes,
            stack_bytes: 16 << 20,
            // The run's timeout and the tenant's quota bound these.
            call_time: Duration::MAX,
            run_time: Duration::MAX,
            ..Limits::default()
        }
    }

    /// A task whose component is not among `files` gets an empty one, and can do all but run.
    fn workload(&self, spec: &Value, files: &[ComponentFile], ceilings: Option<&Limits>) -> Result<Workload> {
        let component = |written: &str| match (
            written.strip_prefix("builtin:"),
            files.iter().find(|file| file.reference == written),
        ) {
            (Some(name), _) => Ok(Component::builtin(name)?),
            (_, Some(file)) => read(file),
            _ => Ok(Component::new(written, Vec::new())),
        };
        Workload::new(Spec::from_json(spec)?, &Supplies { component: &component, ceilings, origin: None })
    }

    fn idle_task(&self, spec: &Value, name: &str) -> Result<WorkloadTask> {
        self.workload(spec, &[], None)?.task(Some(name)).cloned()
    }

    pub async fn compile(&self, file: &ComponentFile) -> Result<Option<String>> {
        let component = read(file)?;
        let limits = Limits { compile_memory_bytes: self.memory_bytes as usize, ..Limits::default() };
        self.engine.sandbox().compile(&component, &limits).await?;
        Ok(component.inspect()?.interface_version)
    }

    pub async fn validate(&self, spec: &Value, files: &[ComponentFile], sandbox_time: Duration) -> Result<Validation> {
        let mut tasks = Vec::new();
        let mut used = Duration::ZERO;
        let rehearsal = self.engine.rehearsal()?;
        for mut task in self.workload(spec, files, Some(&self.ceilings()))?.tasks {
            let meter = Arc::<Meter>::default();
            let left = sandbox_time.saturating_sub(used);
            hold_to_quota(&mut task, left);
            let mut error =
                task.task.validate(&rehearsal, &meter).await.err().map(|error| Failure::new(error, Audience::Api));
            name_quota(&mut error, meter.opening_time(), left);
            used += meter.opening_time();
            tasks.push(TaskValidation { name: task.name, error, notices: meter.notices() });
        }
        lock(&self.usage).sandbox_ms = used.as_millis() as u64;
        Ok(Validation { valid: tasks.iter().all(|task| task.error.is_none()), tasks })
    }

    pub async fn all_standings(&self, specs: &[Value]) -> Result<Vec<Standings>> {
        let mut all = Vec::new();
        for spec in specs {
            let mut tasks = Vec::new();
            for WorkloadTask { name, task } in self.workload(spec, &[], None)?.tasks {
                tasks.push(TaskStanding::new(name, task.standing(&self.engine, &Arc::default()).await, Audience::Api));
            }
            tasks.iter_mut().flat_map(|task| &mut task.error).for_each(abridge::failure);
            all.push(Standings { tasks });
        }
        Ok(all)
    }

    pub async fn reset(&self, spec: &Value, task: &str, to: &str, confirm: bool) -> Result<Option<SnapshotId>> {
        let to = parse_resume(to).map_err(|problem| Error::invalid(format!("`to`: {problem}")))?;
        Ok(self.idle_task(spec, task)?.task.reset(&self.engine, to, confirm, &self.new_meter()).await?.from_snapshot)
    }

    pub async fn task(&self, job: TaskJob) -> Result<TaskReport> {
        let mut workload = self.workload(&job.spec, &job.components, Some(&self.ceilings()))?;
        let tasks = workload.tasks.len();
        match &job.request.task {
            Some(first) if job.request.full_refresh => workload.narrow_to_downstream(first, &self.engine)?,
            Some(only) => workload.narrow_to(Some(only))?,
            None => {}
        }
        let Ok(mut task) = workload.task(Some(&job.task)).cloned() else { return Ok(left_out(job.task)) };
        let options = RunOptions {
            run_id: job.run_id,
            max_snapshots: job.request.max_snapshots.map(|most| most.get() as usize),
            is_dry: job.request.dry_run,
            is_full_refresh: job.request.full_refresh,
            retry: job.request.retry_rejects,
            cancellation: self.stop.clone(),
            ..RunOptions::default()
        };
        if options.retry.is_some() {
            task.task.check_retriable()?;
        }

        let mut used = Duration::ZERO;
        let mut report = if options.is_dry {
            let rehearsal = self.engine.rehearsal()?;
            for mut earlier in workload.upstream(&task.name, &self.engine).into_iter().cloned() {
                hold_to_quota(&mut earlier, job.sandbox_time.saturating_sub(used));
                used += sandbox_time(
                    &workload.try_out(&earlier, &self.engine, &rehearsal, &options, &Arc::default()).await,
                );
            }
            hold_to_quota(&mut task, job.sandbox_time.saturating_sub(used));
            workload.try_out(&task, &self.engine, &rehearsal, &options, &self.new_meter()).await
        } else {
            hold_to_quota(&mut task, job.sandbox_time);
            task.attempt(&self.engine, &options, job.is_in_doubt, &self.new_meter()).await
        };
        let unreleased = workload.release(&self.engine, &options, std::slice::from_ref(&report)).await;
        report.notices.extend(unreleased);
        self.count_rows(&report.rows, report.write_state == WriteState::Published);
        used += sandbox_time(&report);
        lock(&self.usage).sandbox_ms = used.as_millis() as u64;
        if report.component.is_some() {
            name_quota(&mut report.error, used, job.sandbox_time);
        }
        abridge::report(&mut report, tasks);
        Ok(report)
    }

    pub async fn published(&self, spec: &Value, task: &str, run_id: &str) -> Result<Option<TaskReport>> {
        let found = self.idle_task(spec, task)?.published(&self.engine, run_id).await?;
        Ok(found.inspect(|report| self.count_rows(&report.rows, true)))
    }

    pub async fn rejects(&self, spec: &Value, name: &str, run_id: &str) -> Result<SqlAnswer> {
        let task = self.idle_task(spec, name)?.task;
        let missing = || Error::new(ErrorKind::NotFound, format!("task `{name}` has no `rejects` table"));
        let sql = task.rejects_query(run_id).ok_or_else(missing)?;
        let catalog = task.catalog;
        let namespace = task.namespace;
        self.sql(SqlJob {
            sql,
            parameters: Default::default(),
            catalog,
            namespace,
            max_rows: Some(REJECTS_SHOWN),
            may_write: false,
        })
        .await
    }
}

/// The report of a task that a full refresh does not reach. Those that wait for it may go on.
fn left_out(name: String) -> TaskReport {
    TaskReport {
        name,
        status: Status::Succeeded,
        write_state: WriteState::Unchanged,
        notices: vec!["the full refresh does not reach this task, so it did not run".into()],
        ..TaskReport::default()
    }
}

fn sandbox_time(report: &TaskReport) -> Duration {
    let time = report.component.iter().flat_map(|used| &used.limits).find(|limit| limit.name == "run_time");
    Duration::from_millis(time.map_or(0, |time| time.used))
}

fn hold_to_quota(task: &mut WorkloadTask, left: Duration) {
    if let Logic::Component(logic) = &mut task.task.logic {
        logic.limits.run_time = logic.limits.run_time.min(left);
    }
}

/// The sandbox blames the task's own limit.
fn name_quota(error: &mut Option<Failure>, used: Duration, left: Duration) {
    if let Some(error) =
        error.as_mut().filter(|error| used >= left && error.subject.limit.as_deref() == Some("run_time"))
    {
        let quota = Error::new(ErrorKind::Quota, "the tenant has used its quota `sandbox_seconds_per_day`");
        *error = Failure::new(quota, Audience::Api);
    }
}

/// A copy that is damaged is removed, and the server makes it again for the next attempt.
fn read(file: &ComponentFile) -> Result<Component> {
    let component = Component::new(&file.reference, std::fs::read(&file.path).unwrap_or_default());
    if component.digest() == file.digest {
        return Ok(component);
    }
    _ = std::fs::remove_file(&file.path);
    Err(Error::new(
        ErrorKind::Storage,
        format!("this server's copy of `{}` was missing or damaged; try again", file.reference),
    ))
}
