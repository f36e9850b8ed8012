//! A workload whose tasks are ready to run.

mod builtins;
mod dry_run;
mod functions;
mod graph;
mod report;
mod run;
mod slots;
mod task_spec;
mod track_spec;
mod written;

pub use self::report::limit_use;
pub use self::run::Observer;
pub use self::task_spec::Supplies;
pub use self::written::WrittenWorkload;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use serac_core::spec::{GivenValues, Outline, Spec};
use serac_core::{Error, ErrorKind, Result};
use serac_lake::Lake;
use serac_sandbox::Component;
pub use serac_sql::Location;

use crate::task::Task;

const BUILTIN: &str = "builtin:";

#[derive(Clone, Debug)]
pub struct Workload {
    pub outline: Outline,
    /// One for each of the outline's steps, in their order.
    pub tasks: Vec<WorkloadTask>,
    /// The tasks that track PostgreSQL tables, also those that a run leaves out.
    slot_readers: Vec<WorkloadTask>,
}

#[derive(Clone, Debug)]
pub struct WorkloadTask {
    pub name: String,
    pub task: Task,
    /// The task as the workload has it, if `task` tries other components.
    own: Option<Box<Task>>,
}

/// A built-in component, or the one at a path from `folder`.
pub fn component(written: &str, folder: &Path) -> Result<Component> {
    if let Some(builtin) = written.strip_prefix(BUILTIN) {
        return Ok(Component::builtin(builtin)?);
    }
    let location = Location::new(written);
    Ok(Component::new(location.path(), location.clone().in_folder(folder).read_here()?))
}

impl Workload {
    /// Reads the spec, and the files that it names.
    pub async fn load(location: &Location, lake: &Lake, given: &GivenValues) -> Result<Self> {
        let WrittenWorkload { spec, .. } = WrittenWorkload::read(location, lake, given).await?;
        let workload = async {
            let mut fetched = HashMap::new();
            for written in spec.outline()?.components() {
                if !written.starts_with(BUILTIN) && !fetched.contains_key(written) {
                    let bytes = location.sibling(written).read(lake).await;
                    fetched.insert(
                        written.clone(),
                        bytes.map(|bytes| Component::new(Location::new(written).path(), bytes)),
                    );
                }
            }
            let find =
                |written: &str| fetched.get(written).cloned().unwrap_or_else(|| component(written, Path::new("")));
            let secret = |name: &str| given.secret(name);
            Self::new(spec, &Supplies { component: &find, secret: &secret, ceilings: None, origin: Some(location) })
        };
        workload.await.map_err(|error| error.context(location))
    }

    /// Paths start from `folder`.
    pub fn parse(text: &str, folder: &Path) -> Result<Self> {
        Self::parse_with(text, folder, &GivenValues::default())
    }

    pub fn parse_with(text: &str, folder: &Path, given: &GivenValues) -> Result<Self> {
        let origin = Location::new("workload.toml").in_folder(folder);
        let supplies = Supplies {
            component: &|name| component(name, folder),
            secret: &|name| given.secret(name),
            ceilings: None,
            origin: Some(&origin),
        };
        Self::new(Spec::from_toml(text)?.resolve(given)?, &supplies)
    }

    pub fn new(spec: Spec, supplies: &Supplies) -> Result<Self> {
        let outline = spec.outline()?;
        let functions = functions::build(&spec.functions, supplies)?;
        let variables = Arc::new(spec.values);
        let mut tasks = Vec::new();
        for task in spec.task {
            let context = format!("task `{}`", task.name);
            tasks
                .push(task_spec::build(task, &outline, &variables, supplies).map_err(|error| error.context(&context))?);
        }
        tasks.sort_by_cached_key(|task| outline.steps.iter().position(|step| step.name == task.name));
        let creators = tasks.iter().map(|task| &task.task).filter(|task| task.creates_target());
        let awaited: Arc<[_]> = creators.filter_map(|task| Some((task.settings(), task.target_name().ok()?))).collect();
        let mut written = Vec::new();
        for WorkloadTask { task, .. } in &mut tasks {
            task.awaited = awaited.clone();
            task.functions.clone_from(&functions);
            task.written_earlier.clone_from(&written);
            written.extend(task.target_name().ok().filter(|_| !task.is_tracking()).map(|name| (task.settings(), name)));
        }
        let reads_slot =
            |task: &&WorkloadTask| task.task.track.as_ref().is_some_and(|track| track.postgres().is_some());
        Ok(Self { outline, slot_readers: tasks.iter().filter(reads_slot).cloned().collect(), tasks })
    }

    /// The task with this name, or with no name the only one.
    pub fn task(&self, name: Option<&str>) -> Result<&WorkloadTask> {
        let name = &self.outline.step(name)?.name;
        let task = self.tasks.iter().find(|task| task.name == *name);
        task.ok_or_else(|| Error::new(ErrorKind::Internal, format!("task `{name}` was not built")))
    }

    /// For `starter`, which may start it any number of times.
    pub fn check_repeatable(&self, starter: &str) -> Result<()> {
        match self.outline.steps.iter().find(|step| !step.is_tracking) {
            Some(step) => {
                Err(Error::invalid(format!("{starter} would repeat task `{}`, since it has no `track`", step.name)))
            }
            None => Ok(()),
        }
    }

    /// Leaves out every other task.
    pub fn narrow_to(&mut self, name: Option<&str>) -> Result<()> {
        self.tasks = vec![self.task(name)?.clone()];
        self.outline.narrow_to(name)
    }
}
