//! The workload file.

use std::path::Path;

use serac_engine::task::{ComponentLogic, Latest, Logic, NewColumns, Reads, Task, Track};
use serac_engine::{Error, Result, Sql};
use serac_lake::ErrorKind;
use serac_lake::names::suggestion;
use serac_lake::progress::TaskId;
use serac_sandbox::Component;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{limits, start};

#[derive(Clone, Debug)]
pub struct Workload {
    pub name: String,
    pub schedule: Option<String>,
    /// Each comes after those that it waits for.
    pub tasks: Vec<WorkloadTask>,
}

#[derive(Clone, Debug)]
pub struct WorkloadTask {
    pub name: String,
    pub after: Vec<String>,
    pub task: Task,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WorkloadSpec {
    name: String,
    id: Option<String>,
    schedule: Option<String>,
    #[serde(rename = "overlap")]
    _overlap: Option<Overlap>,
    task: Vec<TaskSpec>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Overlap {
    Wait,
    Skip,
    Replace,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct TaskSpec {
    name: String,
    id: Option<String>,
    after: Option<Texts>,
    catalog: Option<String>,
    namespace: Option<String>,
    #[serde(default)]
    case_sensitive: bool,
    track: Option<TrackSpec>,
    latest: Option<LatestSpec>,
    sql: Option<String>,
    component: Option<String>,
    source: Option<String>,
    target: Option<String>,
    on: Option<Texts>,
    order_by: Option<Texts>,
    config: Option<toml::Table>,
    new_columns: Option<NewColumns>,
    rejects: Option<String>,
    max_rejects: Option<u64>,
    limits: Option<toml::Table>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a table, such as { table = \"changes\" }")]
struct TrackSpec {
    table: String,
    branch: Option<String>,
    #[serde(default)]
    reads: Reads,
    #[serde(default)]
    skip_rewrites: bool,
    start: Option<toml::Value>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a table, such as { key = [\"id\"], by = \"version\" }")]
struct LatestSpec {
    key: Texts,
    by: Option<Texts>,
}

#[derive(Deserialize, Serialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum Texts {
    One(String),
    Many(Vec<String>),
}

fn list(texts: Option<Texts>) -> Vec<String> {
    match texts {
        Some(Texts::One(text)) => vec![text],
        Some(Texts::Many(texts)) => texts,
        None => Vec::new(),
    }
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
        let spec: WorkloadSpec = toml::from_str(text).map_err(|error| Error::invalid(error.to_string().trim_end()))?;
        let id = spec.id.unwrap_or(spec.name.clone());
        if spec.task.is_empty() || id.is_empty() {
            return Err(Error::invalid("a workload needs a name, and at least one [[task]]"));
        }
        let is_schedule = |text: &str| text == "on-change" || text.split_whitespace().count() == 5;
        if let Some(other) = spec.schedule.as_deref().filter(|text| !is_schedule(text)) {
            return Err(Error::invalid(format!(
                "`schedule` is `{other}`; write \"on-change\", or a cron line of five fields"
            )));
        }
        let mut tasks: Vec<WorkloadTask> = Vec::new();
        for task in spec.task {
            let context = format!("task `{}`", task.name);
            let task = task.build(&id, folder).map_err(|error| error.context(&context))?;
            if tasks.iter().any(|earlier| earlier.name == task.name || earlier.task.id == task.task.id) {
                return Err(Error::invalid(format!("{context}: another task has the same name or id")));
            }
            tasks.push(task);
        }
        Ok(Self { name: spec.name, schedule: spec.schedule, tasks: in_order(tasks)? })
    }

    /// The task with this name, or with no name the only one.
    pub fn task(&self, name: Option<&str>) -> Result<&WorkloadTask> {
        let names = || self.tasks.iter().map(|task| task.name.as_str()).collect::<Vec<_>>().join(", ");
        match (name, &self.tasks[..]) {
            (None, [only]) => Ok(only),
            (None, _) => Err(Error::invalid(format!("name one of the tasks with --task: {}", names()))),
            (Some(name), tasks) => {
                let missing =
                    || Error::new(ErrorKind::NotFound, format!("there is no task `{name}`; the tasks are {}", names()));
                tasks.iter().find(|task| task.name == name).ok_or_else(missing)
            }
        }
    }
}

fn in_order(mut waiting: Vec<WorkloadTask>) -> Result<Vec<WorkloadTask>> {
    let names: Vec<_> = waiting.iter().map(|task| task.name.clone()).collect();
    if let Some(unknown) = waiting.iter().flat_map(|task| &task.after).find(|name| !names.contains(name)) {
        return Err(Error::invalid(format!(
            "`after` names `{unknown}`, which is not a task{}",
            suggestion(unknown, &names)
        )));
    }
    let mut ordered: Vec<WorkloadTask> = Vec::new();
    while let Some(first) = waiting.first() {
        let is_ready =
            |task: &WorkloadTask| task.after.iter().all(|name| ordered.iter().any(|done| done.name == *name));
        let cycle = || Error::invalid(format!("task `{}` can never start: `after` forms a cycle", first.name));
        let ready = waiting.iter().position(is_ready).ok_or_else(cycle)?;
        ordered.push(waiting.remove(ready));
    }
    Ok(ordered)
}

impl TaskSpec {
    fn build(mut self, workload: &str, folder: &Path) -> Result<WorkloadTask> {
        let digest = Sha256::digest(serde_json::to_vec(&self).map_err(|error| Error::invalid(error.to_string()))?);
        let task = Task {
            id: TaskId { workload: workload.into(), task: self.id.take().unwrap_or(self.name.clone()) },
            catalog: self.catalog.take(),
            namespace: self.namespace.take(),
            case_sensitive: self.case_sensitive,
            track: self.track()?,
            logic: self.logic(folder)?,
            spec_hash: format!("sha256:{}", digest.iter().map(|byte| format!("{byte:02x}")).collect::<String>()),
        };
        Ok(WorkloadTask { name: self.name, after: list(self.after), task })
    }

    fn track(&mut self) -> Result<Option<Track>> {
        let latest = self.latest.take().map(|latest| Latest { key: list(Some(latest.key)), by: list(latest.by) });
        let Some(TrackSpec { table, branch, reads, skip_rewrites, start }) = self.track.take() else {
            return if latest.is_some() { Err(Error::invalid("`latest` needs `track`")) } else { Ok(None) };
        };
        if latest.as_ref().is_some_and(|latest| latest.key.is_empty()) {
            return Err(Error::invalid("`latest` needs at least one `key`"));
        }
        if skip_rewrites && reads == Reads::Changes {
            return Err(Error::invalid("`skip_rewrites` is only for reads = \"appends\""));
        }
        let start = start
            .as_ref()
            .map(start::from_value)
            .transpose()
            .map_err(|problem| Error::invalid(format!("`track.start`: {problem}")))?;
        Ok(Some(Track { table, branch: branch.unwrap_or("main".into()), reads, skip_rewrites, start, latest }))
    }

    fn logic(&mut self, folder: &Path) -> Result<Logic> {
        match (self.sql.take(), self.component.take()) {
            (Some(sql), None) => {
                self.refuse_component_keys()?;
                statement(&sql).map(Logic::Sql).map_err(|error| error.context("`sql`"))
            }
            (None, Some(name)) => {
                self.component_logic(component(&name, folder)?).map(|logic| Logic::Component(logic.into()))
            }
            _ => Err(Error::invalid("give it either `sql` or `component`")),
        }
    }

    fn refuse_component_keys(&self) -> Result<()> {
        let keys = [
            ("source", self.source.is_some()),
            ("target", self.target.is_some()),
            ("on", self.on.is_some()),
            ("order_by", self.order_by.is_some()),
            ("config", self.config.is_some()),
            ("new_columns", self.new_columns.is_some()),
            ("rejects", self.rejects.is_some()),
            ("max_rejects", self.max_rejects.is_some()),
            ("limits", self.limits.is_some()),
        ];
        let given = keys.iter().find(|(_, is_given)| *is_given);
        given.map_or(Ok(()), |(key, _)| {
            Err(Error::invalid(format!("`{key}` is for a task with a `component`, not for one with `sql`")))
        })
    }

    fn component_logic(&mut self, component: Component) -> Result<ComponentLogic> {
        let (has_on, on) = (self.on.is_some(), list(self.on.take()));
        let needs = [
            ("`on` needs a column; for a transform, leave it out", has_on && on.is_empty()),
            ("`order_by` needs `on`", self.order_by.is_some() && !has_on),
            ("`max_rejects` needs `rejects`", self.max_rejects.is_some() && self.rejects.is_none()),
        ];
        if let Some((need, _)) = needs.iter().find(|(_, is_unmet)| *is_unmet) {
            return Err(Error::invalid(*need));
        }
        Ok(ComponentLogic {
            component,
            limits: limits::parse(&self.limits.take().unwrap_or_default()).map_err(Error::invalid)?,
            target: self.target.take().ok_or_else(|| Error::invalid("a task with a `component` needs a `target`"))?,
            source: self.source.as_deref().map(statement).transpose().map_err(|error| error.context("`source`"))?,
            on,
            order_by: list(self.order_by.take()),
            config: json(toml::Value::Table(self.config.take().unwrap_or_default())),
            new_columns: self.new_columns.unwrap_or_default(),
            rejects: self.rejects.take(),
            max_rejects: self.max_rejects,
        })
    }
}

fn statement(text: &str) -> Result<Sql> {
    let sql = Sql::single(text)?;
    sql.check_syntax().map(|()| sql)
}

/// A date or a time becomes its text.
fn json(value: toml::Value) -> serde_json::Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(json).collect(),
        toml::Value::Table(table) => table.into_iter().map(|(key, value)| (key, json(value))).collect(),
    }
}
