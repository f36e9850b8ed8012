//! One task as it is written, and how it becomes the engine's.

use serac_core::spec::{Limits, NewColumns, OnError, TaskSpec, list, parse_limits, toml_to_json};
use serac_core::{Error, Hint, Result, TaskId, digest};
use serac_sandbox::Component;
use serac_spark::Sql;
use serac_sql::ComponentLogic;

use super::track_spec::track;
use super::{Location, WorkloadTask, builtins};
use crate::task::{Logic, Task};

/// What a spec needs from whoever runs it.
pub struct Supplies<'a> {
    /// The component that a task's `component` names.
    pub component: &'a dyn Fn(&str) -> Result<Component>,
    /// The most that a task's `limits` may ask for.
    pub ceilings: Option<&'a Limits>,
    /// The workload's file, from which a source's relative path starts.
    pub origin: Option<&'a Location>,
}

pub(crate) fn build(mut spec: TaskSpec, workload: &str, supplies: &Supplies) -> Result<WorkloadTask> {
    let spec_hash = digest(&serde_json::to_vec(&spec).map_err(|error| Error::invalid(error.to_string()))?);
    let mut task = Task {
        id: TaskId { workload: workload.into(), task: spec.id.take().unwrap_or(spec.name.clone()) },
        catalog: spec.catalog.take(),
        namespace: spec.namespace.take(),
        case_sensitive: spec.case_sensitive,
        track: track(&mut spec, supplies.origin)?,
        creates_target: spec.create,
        awaited: Default::default(),
        adds_columns: spec.sql.is_some() && spec.new_columns == Some(NewColumns::Add),
        logic: logic(&mut spec, supplies)?,
        rejects: spec.rejects.take(),
        max_rejects: spec.max_rejects,
        spec_hash,
    };
    if task.max_rejects.is_some() && task.rejects.is_none() {
        return Err(Error::invalid("`max_rejects` needs `rejects`"));
    }
    builtins::fit(&mut task)?;
    Ok(WorkloadTask { name: spec.name, task })
}

fn logic(spec: &mut TaskSpec, supplies: &Supplies) -> Result<Logic> {
    match (spec.sql.take(), spec.component.take()) {
        (Some(sql), None) => {
            refuse_component_keys(spec)?;
            statement(&sql).map(Logic::Sql).map_err(|error| error.context("`sql`"))
        }
        (None, Some(name)) => component_logic(spec, (supplies.component)(&name)?, supplies.ceilings)
            .map(|logic| Logic::Component(logic.into())),
        _ => Err(Error::invalid("give it either `sql` or `component`")),
    }
}

fn refuse_component_keys(spec: &TaskSpec) -> Result<()> {
    let keys = [
        ("source", spec.source.is_some()),
        ("target", spec.target.is_some()),
        ("on", spec.on.is_some()),
        ("order_by", spec.order_by.is_some()),
        ("config", spec.config.is_some()),
        ("limits", spec.limits.is_some()),
    ];
    if spec.rejects.is_some() && spec.on_error != Some(OnError::Reject) {
        return Err(Error::invalid("with `sql`, `rejects` needs on_error = \"reject\""));
    }
    let given = keys.iter().find(|(_, is_given)| *is_given);
    given.map_or(Ok(()), |(key, _)| {
        Err(Error::invalid(format!("`{key}` is for a task with a `component`, not for one with `sql`")))
    })
}

fn component_logic(spec: &mut TaskSpec, component: Component, ceilings: Option<&Limits>) -> Result<ComponentLogic> {
    let has_on = spec.on.is_some();
    let on = list(spec.on.take());
    let needs = [
        ("`on` needs a column; for a transform, leave it out", has_on && on.is_empty()),
        ("`order_by` needs `on`", spec.order_by.is_some() && !has_on),
    ];
    if let Some((need, _)) = needs.iter().find(|(_, is_unmet)| *is_unmet) {
        return Err(Error::invalid(*need));
    }
    Ok(ComponentLogic {
        component,
        limits: parse_limits(&spec.limits.take().unwrap_or_default(), ceilings).map_err(Error::invalid)?,
        target: spec.target.take().ok_or_else(|| Error::invalid("a task with a `component` needs a `target`"))?,
        source: spec.source.as_deref().map(statement).transpose().map_err(|error| error.context("`source`"))?,
        on,
        order_by: list(spec.order_by.take()),
        config: toml_to_json(toml::Value::Table(spec.config.take().unwrap_or_default())),
        new_columns: spec.new_columns.unwrap_or_default(),
        keeps_rejects: spec.rejects.is_some(),
    })
}

fn statement(text: &str) -> Result<Sql> {
    let sql = Sql::single(text)?;
    sql.check_syntax()?;
    if sql.is_explain() {
        return Err(Error::invalid("a task cannot be an EXPLAIN").with_hint(Hint::DryRun));
    }
    Ok(sql)
}
