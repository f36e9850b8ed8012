//! When a workload starts, and in what order its tasks do.

use std::collections::HashSet;
use std::time::Duration;

use super::maintenance::duration;
use super::{Maintenance, Notify, Overlap, Schedule, Spec};
use crate::names::suggestion;
use crate::{Error, ErrorKind, Hint, Result};

const DEFAULT_RETRY_DELAY: Duration = Duration::from_secs(5);

#[derive(Clone, Debug)]
pub struct Outline {
    pub name: String,
    /// Whose progress the tasks keep.
    pub id: String,
    /// Only a server needs it to be right, so a fault in it is kept for whoever asks.
    pub schedule: Result<Schedule>,
    pub overlap: Overlap,
    pub compute: Option<String>,
    pub policy: RetryPolicy,
    pub maintenance: Option<Maintenance>,
    pub notify: Option<Notify>,
    /// Each comes after those that it waits for.
    pub steps: Vec<TaskOutline>,
    /// The components of its `[functions]`, as they are written.
    pub function_components: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct RetryPolicy {
    /// Further attempts at each task, after a passing fault.
    pub retries: u32,
    pub retry_delay: Duration,
    /// For the whole run.
    pub timeout: Option<Duration>,
}

/// A task, as far as ordering needs to know it.
#[derive(Clone, Debug)]
pub struct TaskOutline {
    pub name: String,
    pub after: Vec<String>,
    /// Whether it has `track`, or refreshes a materialized view.
    pub is_tracking: bool,
    /// As it is written.
    pub component: Option<String>,
}

impl Spec {
    pub fn outline(&self) -> Result<Outline> {
        let id = self.id.clone().unwrap_or(self.name.clone());
        if self.task.is_empty() || id.is_empty() {
            return Err(Error::invalid("a workload needs a name, and at least one [[task]]"));
        }
        let mut names = HashSet::new();
        let mut ids = HashSet::new();
        if let Some(task) = self.task.iter().find(|task| !names.insert(&task.name) || !ids.insert(task.id())) {
            return Err(Error::invalid(format!("task `{}`: another task has the same name or id", task.name)));
        }
        let policy = RetryPolicy {
            retries: self.retries,
            retry_delay: duration("retry_delay", &self.retry_delay)?.unwrap_or(DEFAULT_RETRY_DELAY),
            timeout: duration("timeout", &self.timeout)?,
        };
        Schedule::check_form(self.schedule.as_deref())?;
        Ok(Outline {
            name: self.name.clone(),
            id,
            schedule: Schedule::parse(self.schedule.as_deref(), self.timezone.as_deref()),
            overlap: self.overlap,
            compute: self.compute.clone(),
            policy,
            maintenance: self.maintenance.as_ref().map(|written| written.parsed()).transpose()?,
            notify: self.notify.as_ref().map(|written| written.parsed()).transpose()?,
            steps: in_order(self.task.iter().map(|task| task.step()).collect())?,
            function_components: self.functions.values().map(|function| function.keys().component).collect(),
        })
    }
}

impl Outline {
    /// Those of its tasks and of its functions, as they are written.
    pub fn components(&self) -> impl Iterator<Item = &String> {
        self.steps.iter().flat_map(|step| &step.component).chain(&self.function_components)
    }

    /// The task with this name, or with no name the only one.
    pub fn step(&self, name: Option<&str>) -> Result<&TaskOutline> {
        let names = || self.steps.iter().map(|step| step.name.as_str()).collect::<Vec<_>>().join(", ");
        match (name, &self.steps[..]) {
            (None, [only]) => Ok(only),
            (None, _) => {
                Err(Error::invalid(format!("the workload has the tasks {}", names())).with_hint(Hint::NameTask))
            }
            (Some(name), steps) => {
                let missing =
                    || Error::new(ErrorKind::NotFound, format!("there is no task `{name}`; the tasks are {}", names()));
                steps.iter().find(|step| step.name == name).ok_or_else(missing)
            }
        }
    }

    /// Leaves out every other task.
    pub fn narrow_to(&mut self, name: Option<&str>) -> Result<()> {
        self.steps = vec![self.step(name)?.clone()];
        Ok(())
    }
}

fn in_order(mut waiting: Vec<TaskOutline>) -> Result<Vec<TaskOutline>> {
    let names: HashSet<_> = waiting.iter().map(|step| step.name.clone()).collect();
    if let Some(unknown) = waiting.iter().flat_map(|step| &step.after).find(|name| !names.contains(*name)) {
        let near = suggestion(unknown, waiting.iter().map(|step| &step.name));
        return Err(Error::invalid(format!("`after` names `{unknown}`, which is not a task{near}")));
    }
    let mut ordered = Vec::new();
    let mut placed = HashSet::new();
    while let Some(first) = waiting.first() {
        let cycle = || Error::invalid(format!("task `{}` can never start: `after` forms a cycle", first.name));
        let ready = waiting.iter().position(|step| step.after.iter().all(|name| placed.contains(name)));
        let step = waiting.remove(ready.ok_or_else(cycle)?);
        placed.insert(step.name.clone());
        ordered.push(step);
    }
    Ok(ordered)
}
