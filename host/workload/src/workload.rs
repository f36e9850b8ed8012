//! A workload whose tasks are ready to run.

use std::path::Path;

use serac_engine::task::Task;
use serac_engine::{Error, Result};
use serac_lake::ErrorKind;
use serac_sandbox::Component;

use crate::{Outline, Spec, Supplies};

#[derive(Clone, Debug)]
pub struct Workload {
    pub outline: Outline,
    /// One for each of the outline's steps, in their order.
    pub tasks: Vec<WorkloadTask>,
}

#[derive(Clone, Debug)]
pub struct WorkloadTask {
    pub name: String,
    pub task: Task,
}

fn read_error(path: &Path, cause: &std::io::Error) -> Error {
    let kind = if cause.kind() == std::io::ErrorKind::NotFound { ErrorKind::NotFound } else { ErrorKind::InvalidInput };
    Error::new(kind, format!("cannot read {}: {cause}", path.display()))
}

/// A built-in component, or the one at a path from `folder`.
pub fn component(name: &str, folder: &Path) -> Result<Component> {
    if let Some(builtin) = name.strip_prefix("builtin:") {
        return Ok(Component::builtin(builtin)?);
    }
    let path = folder.join(name);
    Ok(Component::new(name, std::fs::read(&path).map_err(|cause| read_error(&path, &cause))?))
}

impl Workload {
    pub fn load(path: &Path) -> Result<Self> {
        let text = serac_ingest::read_text(path)?;
        Self::parse(&text, path.parent().unwrap_or(Path::new(""))).map_err(|error| error.context(path.display()))
    }

    /// Components' paths start from `folder`.
    pub fn parse(text: &str, folder: &Path) -> Result<Self> {
        Self::new(Spec::from_toml(text)?, &Supplies { component: &|name| component(name, folder), ceilings: None })
    }

    pub fn new(spec: Spec, supplies: &Supplies) -> Result<Self> {
        let (outline, mut tasks) = (spec.outline()?, Vec::new());
        for task in spec.task {
            let context = format!("task `{}`", task.name);
            tasks.push(task.build(&outline.id, supplies).map_err(|error| error.context(&context))?);
        }
        tasks.sort_by_cached_key(|task| outline.steps.iter().position(|step| step.name == task.name));
        Ok(Self { outline, tasks })
    }

    /// The task with this name, or with no name the only one.
    pub fn task(&self, name: Option<&str>) -> Result<&WorkloadTask> {
        let name = &self.outline.step(name)?.name;
        let task = self.tasks.iter().find(|task| task.name == *name);
        task.ok_or_else(|| Error::new(ErrorKind::Internal, format!("task `{name}` was not built")))
    }

    /// Leaves out every other task.
    pub fn narrow_to(&mut self, name: Option<&str>) -> Result<()> {
        self.tasks = vec![self.task(name)?.clone()];
        self.outline.narrow_to(name)
    }
}
