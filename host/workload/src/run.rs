use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use serac_engine::task::{RunOptions, TaskRun, WriteState};
use serac_engine::{Engine, Error, Meter};
use serac_lake::{ErrorKind, panic_message};

use crate::{Report, Status, TaskReport, Workload, WorkloadTask};

/// Follows a run as it goes.
pub trait Observer: Send {
    fn started(&mut self, _task: &str, _meter: &Arc<Meter>) {}

    fn finished(&mut self, _report: &TaskReport) {}
}

impl Observer for () {}

pub(crate) fn new_id() -> String {
    uuid::Uuid::now_v7().to_string()
}

impl Workload {
    /// Runs the tasks one after another. One that waits for a task that did not succeed is skipped.
    pub async fn run(&self, engine: &Engine, options: &RunOptions, observer: &mut dyn Observer) -> Report {
        let options = RunOptions { run_id: new_id(), ..options.clone() };
        let mut tasks: Vec<TaskReport> = Vec::new();
        for task in &self.tasks {
            let is_held_up =
                tasks.iter().any(|earlier| task.after.contains(&earlier.name) && earlier.status != Status::Succeeded);
            let unstarted = |status| TaskReport { name: task.name.clone(), status, ..TaskReport::default() };
            let report = if options.cancellation.is_cancelled() {
                unstarted(Status::Cancelled)
            } else if is_held_up {
                unstarted(Status::Skipped)
            } else {
                let (meter, earlier) = (Arc::default(), engine.lake().traffic());
                observer.started(&task.name, &meter);
                let run = run_task(task, engine, &options, &meter).await;
                let object_store = engine.lake().traffic() - earlier;
                TaskReport { object_store, ..TaskReport::new(task, run, &meter, &options.cancellation) }
            };
            observer.finished(&report);
            tasks.push(report);
        }
        let is_present = |status: &Status| tasks.iter().any(|task| task.status == *status);
        let status = [Status::Failed, Status::Cancelled].into_iter().find(is_present).unwrap_or(Status::Succeeded);
        Report { id: options.run_id, status, dry_run: options.is_dry, tasks, error: None }
    }
}

/// A fault in a library still ends in a report.
async fn run_task(task: &WorkloadTask, engine: &Engine, options: &RunOptions, meter: &Arc<Meter>) -> TaskRun {
    AssertUnwindSafe(task.task.run(engine, options, meter)).catch_unwind().await.unwrap_or_else(|payload| TaskRun {
        write_state: if meter.stage() >= serac_engine::Stage::Publish {
            WriteState::Unknown
        } else {
            WriteState::NotPublished
        },
        error: Some(Error::new(ErrorKind::Internal, format!("internal error: {}", panic_message(&*payload)))),
        ..TaskRun::default()
    })
}
