//! One task as it is written, and how it becomes the engine's.

use serac_core::spec::{Limits, Reads, Start, TaskSpec, TrackSpec, list, parse_limits, toml_to_json};
use serac_core::{Error, Hint, Result, TaskId, digest};
use serac_lake::progress::Rewrites;
use serac_sandbox::Component;
use serac_spark::Sql;
use serac_sql::{ComponentLogic, Latest, Selection};

use super::{WorkloadTask, builtins};
use crate::task::{Logic, Task, Track};

/// What a spec needs from whoever runs it.
pub struct Supplies<'a> {
    /// The component that a task's `component` names.
    pub component: &'a dyn Fn(&str) -> Result<Component>,
    /// The most that a task's `limits` may ask for.
    pub ceilings: Option<&'a Limits>,
}

pub(crate) fn build(mut spec: TaskSpec, workload: &str, supplies: &Supplies) -> Result<WorkloadTask> {
    let spec_hash = digest(&serde_json::to_vec(&spec).map_err(|error| Error::invalid(error.to_string()))?);
    let mut task = Task {
        id: TaskId { workload: workload.into(), task: spec.id.take().unwrap_or(spec.name.clone()) },
        catalog: spec.catalog.take(),
        namespace: spec.namespace.take(),
        case_sensitive: spec.case_sensitive,
        track: track(&mut spec)?,
        logic: logic(&mut spec, supplies)?,
        spec_hash,
    };
    builtins::fit(&mut task)?;
    Ok(WorkloadTask { name: spec.name, task })
}

fn track(spec: &mut TaskSpec) -> Result<Option<Track>> {
    let latest = spec.latest.take().map(|latest| Latest {
        key: list(Some(latest.key)),
        by: list(latest.by),
        keeps_earliest: false,
        trusts_file_order: latest.trust_file_order,
    });
    let Some(TrackSpec { table, branch, reads, skip_deletes, skip_rewrites, start }) = spec.track.take() else {
        return if latest.is_some() { Err(Error::invalid("`latest` needs `track`")) } else { Ok(None) };
    };
    if latest.as_ref().is_some_and(|latest| latest.key.is_empty()) {
        return Err(Error::invalid("`latest` needs at least one `key`"));
    }
    let rewrites = match (skip_rewrites, skip_deletes) {
        (true, _) => Rewrites::Skip,
        (false, true) => Rewrites::SkipDeletes,
        (false, false) => Rewrites::Fail,
    };
    if rewrites != Rewrites::Fail && reads == Reads::Changes {
        return Err(Error::invalid("`skip_deletes` and `skip_rewrites` are only for reads = \"appends\""));
    }
    let start = start
        .as_ref()
        .map(Start::from_toml)
        .transpose()
        .map_err(|problem| Error::invalid(format!("`track.start`: {problem}")))?;
    let branch = branch.unwrap_or("main".into());
    let selection = latest.map_or(Selection::All, Selection::Latest);
    Ok(Some(Track { table, branch, reads, rewrites, start, selection, takes_commits_singly: false }))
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
        ("new_columns", spec.new_columns.is_some()),
        ("rejects", spec.rejects.is_some()),
        ("max_rejects", spec.max_rejects.is_some()),
        ("limits", spec.limits.is_some()),
    ];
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
        ("`max_rejects` needs `rejects`", spec.max_rejects.is_some() && spec.rejects.is_none()),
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
        rejects: spec.rejects.take(),
        max_rejects: spec.max_rejects,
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
