//! Work on workloads and components.

use std::sync::Arc;

use serac_core::report::{Failure, SourceProgress, Status, TaskReport, WriteState};
use serac_core::spec::{Limits, Spec, parse_resume};
use serac_core::{Audience, Error, ErrorKind, Result, secrets};
use serac_merge::{BatchFile, Meter};
use serac_sandbox::{Component, World};
use serac_server::protocol::{ComponentFile, REJECTS_SHOWN, SqlJob, Supplied, TaskJob};
use serac_server::{SqlAnswer, Standings, TaskStanding, TaskValidation, Validation};
use serac_task::{Deadline, Logic, Replay, RunOptions, Supplies, Task, Workload, WorkloadTask};
use serde_json::Value;

use crate::abridge;
use crate::worker::{Worker, read_component};

impl Worker {
    /// A task whose component is not supplied gets an empty one, and can do all but run.
    fn workload(&self, spec: &Value, supplied: &Supplied, ceilings: Option<&Limits>) -> Result<Workload> {
        let component = |written: &str| match (
            written.strip_prefix("builtin:"),
            supplied.components.iter().find(|file| file.reference == written),
        ) {
            (Some(name), _) => Ok(Component::builtin(name)?),
            (_, Some(file)) => read_component(file),
            _ => Ok(Component::new(written, Vec::new())),
        };
        let secret = |name: &str| supplied.secrets.get(name).cloned();
        Workload::new(
            Spec::from_json(spec)?,
            &Supplies { component: &component, secret: &secret, ceilings, origin: None },
        )
    }

    pub fn idle_workload(&self, spec: &Value) -> Result<Workload> {
        self.workload(spec, &Supplied::default(), None)
    }

    fn idle_task(&self, spec: &Value, name: &str) -> Result<WorkloadTask> {
        self.idle_workload(spec)?.task(Some(name)).cloned()
    }

    pub async fn compile(&self, file: &ComponentFile) -> Result<Option<String>> {
        let component = read_component(file)?;
        let limits = Limits { stack_bytes: Limits::default().stack_bytes, ..self.ceilings.clone() };
        let outline = component.inspect()?;
        let sandbox = self.engine.sandbox();
        if outline.worlds.contains(&World::Function) {
            sandbox.compile_functions(&component, &limits).await?;
        }
        if outline.worlds != [World::Function].into() {
            sandbox.compile(&component, &limits).await?;
        }
        Ok(outline.interface_version)
    }

    pub async fn validate(&self, spec: &Value, supplied: &Supplied) -> Result<Validation> {
        let mut tasks = Vec::new();
        let rehearsal = self.engine.rehearsal()?;
        for mut task in self.workload(spec, supplied, Some(&self.ceilings))?.tasks {
            let meter = Arc::<Meter>::default();
            hold_to_quota(&mut task);
            let error =
                task.task.validate(&rehearsal, &meter).await.err().map(|error| Failure::new(error, Audience::Api));
            let notices = meter.notices().into_iter().map(secrets::hidden).collect();
            let progress = task.task.held_progress(&rehearsal).await;
            tasks.push(TaskValidation { name: task.name, error, notices, progress });
        }
        Ok(Validation { valid: tasks.iter().all(|task| task.error.is_none()), tasks })
    }

    pub async fn all_standings(&self, specs: &[Value]) -> Result<Vec<Standings>> {
        let mut all = Vec::new();
        for spec in specs {
            let mut tasks = Vec::new();
            for WorkloadTask { name, task, .. } in self.idle_workload(spec)?.tasks {
                let standing =
                    TaskStanding::new(name, task.standing(&self.engine, &Arc::default()).await, Audience::Api);
                tasks.push(TaskStanding { named: task.named_tables(&self.engine), ..standing });
            }
            tasks.iter_mut().flat_map(|task| &mut task.error).for_each(abridge::failure);
            all.push(Standings { tasks });
        }
        Ok(all)
    }

    pub async fn reset(&self, spec: &Value, task: &str, to: &str, confirm: bool) -> Result<SourceProgress> {
        let to = parse_resume(to).map_err(|problem| Error::invalid(format!("`to`: {problem}")))?;
        self.idle_task(spec, task)?.task.reset(&self.engine, to, confirm, &self.new_meter()).await
    }

    pub async fn task(&self, job: TaskJob) -> Result<TaskReport> {
        let mut workload = self.workload(&job.spec, &job.supplied, Some(&self.ceilings))?;
        let tasks = workload.tasks.len();
        match &job.request.task {
            Some(first) if job.request.full_refresh => workload.narrow_to_downstream(first, &self.engine)?,
            Some(only) => workload.narrow_to(Some(only))?,
            None => {}
        }
        let Ok(mut task) = workload.task(Some(&job.task)).cloned() else { return Ok(left_out(job.task)) };
        let options = self.run_options(&job, &workload)?;
        if options.retry.is_some() {
            task.task.check_retriable()?;
        }
        if !job.own_components.is_empty() {
            // Of two files for one reference, the first counts.
            let mut supplied = job.supplied.clone();
            supplied.components.splice(..0, job.own_components.clone());
            let mut own = self.workload(&job.spec, &supplied, Some(&self.ceilings))?.task(Some(&job.task))?.clone();
            hold_to_quota(&mut own);
            task.compare_with(own.task);
        }

        let mut report = if options.is_dry {
            let rehearsal = self.engine.rehearsal()?;
            let upstream =
                workload.upstream(&task.name, &self.engine).into_iter().filter(|_| options.last_commits.is_none());
            for mut earlier in upstream.cloned().collect::<Vec<_>>() {
                hold_to_quota(&mut earlier);
                workload.try_out(&earlier, &self.engine, &rehearsal, &options, &Arc::default()).await;
            }
            hold_to_quota(&mut task);
            workload.try_out(&task, &self.engine, &rehearsal, &options, &self.new_meter()).await
        } else {
            hold_to_quota(&mut task);
            task.attempt(&self.engine, &options, job.is_in_doubt, &self.new_meter()).await
        };
        let unreleased = workload.release(&self.engine, &options, std::slice::from_ref(&report)).await;
        report.notices.extend(unreleased);
        self.count_rows(&report.rows, report.write_state == WriteState::Published);
        abridge::report(&mut report, tasks);
        Ok(report)
    }

    fn run_options(&self, job: &TaskJob, workload: &Workload) -> Result<RunOptions> {
        let request = &job.request;
        let deadline = request.time()?.map(|time| Deadline::after(time).begun(job.elapsed));
        Ok(RunOptions {
            run_id: job.run_id.clone(),
            max_snapshots: request.max_snapshots.map(|most| most.get() as usize),
            max_bytes: request.max_bytes.map(u64::from),
            deadline: deadline.map(|deadline| workload.share_of(deadline, &job.task)),
            is_dry: request.dry_run,
            last_commits: request.last.map(|count| count.get() as usize),
            is_full_refresh: request.full_refresh,
            retry: request.retry_rejects.clone(),
            replay: request.replay.map(|replay| Replay { from: replay.from.map(|id| id.0), to: replay.to.0 }),
            save_batch: job.save_batch.clone().map(|path| BatchFile { path, place: "with the run".into() }),
            cancellation: self.stop.clone(),
            ..RunOptions::default()
        })
    }

    pub async fn purge(&self, specs: &[Value]) -> Result<()> {
        for spec in specs {
            match self.idle_workload(spec)?.drop_slots(&self.engine).await {
                // The connection is no longer granted, so its slots are out of reach.
                Err(error) if error.kind == ErrorKind::NotFound => {}
                dropped => _ = dropped?,
            }
        }
        self.engine.lake().purge_all().await
    }

    pub async fn published(&self, spec: &Value, task: &str, run_id: &str) -> Result<Option<TaskReport>> {
        let found = self.idle_task(spec, task)?.published(&self.engine, run_id).await?;
        Ok(found.inspect(|report| self.count_rows(&report.rows, true)))
    }

    pub async fn rejects(&self, spec: &Value, name: &str, run_id: &str) -> Result<SqlAnswer> {
        let task = self.idle_task(spec, name)?.task;
        let missing = || Error::new(ErrorKind::NotFound, format!("task `{name}` has no `rejects` table"));
        let sql = task.rejects_query(run_id).ok_or_else(missing)?;
        let Task { catalog, namespace, .. } = task;
        self.run_script(&SqlJob { sql, catalog, namespace, max_rows: Some(REJECTS_SHOWN), ..SqlJob::default() }).await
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

/// This process has its own limit. A cluster's executors go by the task's.
fn hold_to_quota(task: &mut WorkloadTask) {
    if let Logic::Component(logic) = &mut task.task.logic {
        logic.limits.cpu_time = serac_sandbox::cpu_time_left();
    }
}
