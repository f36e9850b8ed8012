//! One task as it is written, and how it becomes the engine's.

use serac_core::spec::{
    Events, Limits, NewColumns, OnError, Outline, TaskSpec, list, parse_limits, toml_to_json, toml_to_text,
};
use serac_core::{Error, Hint, Result, TaskId, digest, secrets, units};
use serac_sandbox::Component;
use serac_spark::ast::{AutoCdc, Materialize, Statement};
use serac_spark::{Sql, Variables, parse_columns};
use serac_sql::planner::Definition;
use serac_sql::{ComponentLogic, EventLogic, Keep};

use super::track_spec::track;
use super::{Location, WorkloadTask, builtins};
use crate::task::{Logic, Task};

const CDC: &str = "builtin:cdc";

/// What a spec needs from whoever runs it.
pub struct Supplies<'a> {
    /// The component that a task or a function names.
    pub component: &'a dyn Fn(&str) -> Result<Component>,
    /// The value of a secret that a task's `config` names.
    pub secret: &'a dyn Fn(&str) -> Option<String>,
    /// The most that a task's `limits` may ask for.
    pub ceilings: Option<&'a Limits>,
    /// The workload's file, from which a source's relative path starts.
    pub origin: Option<&'a Location>,
}

pub(crate) fn build(
    mut spec: TaskSpec,
    workload: &Outline,
    variables: &Variables,
    supplies: &Supplies,
) -> Result<WorkloadTask> {
    let spec_hash = digest(&serde_json::to_vec(&spec).map_err(|error| Error::invalid(error.to_string()))?);
    let mut task = Task {
        id: TaskId { workload: workload.id.clone(), task: spec.id.take().unwrap_or(spec.name.clone()) },
        catalog: spec.catalog.take(),
        namespace: spec.namespace.take(),
        case_sensitive: spec.case_sensitive,
        track: track(&mut spec, supplies.origin)?,
        creation: creation(&mut spec)?,
        functions: Default::default(),
        awaited: Default::default(),
        written_earlier: Vec::new(),
        adds_columns: spec.sql.is_some() && spec.new_columns == Some(NewColumns::Add),
        logic: logic(&mut spec, variables, supplies)?,
        view: None,
        expectations: spec.expect.take().unwrap_or_default().into(),
        on_error: spec.on_error.unwrap_or_default(),
        rejects: spec.rejects.take(),
        max_rejects: spec.max_rejects,
        maintenance: workload.maintenance,
        variables: variables.clone(),
        spec_hash,
        missing_secret: None,
    };
    if let Logic::Component(logic) = &mut task.logic {
        task.missing_secret = secrets::fill_in(&mut logic.config, supplies.secret).err();
    }
    check_rejects(&task)?;
    if let Logic::Sql(sql) = &task.logic {
        match sql.statement()? {
            Statement::Call { .. } | Statement::Vacuum { .. } => check_call(&task)?,
            Statement::Materialize(statement) => {
                check_view(&task, &statement)?;
                task.view = Some(statement.into());
            }
            _ => {}
        }
    }
    builtins::fit(&mut task)?;
    Ok(WorkloadTask { name: spec.name, task, own: None })
}

fn check_rejects(task: &Task) -> Result<()> {
    let problem = match task.rejects {
        None if task.max_rejects.is_some() => "`max_rejects` needs `rejects`",
        None if task.on_error == OnError::Reject => "on_error = \"reject\" needs `rejects`",
        _ => return Ok(()),
    };
    Err(Error::invalid(problem))
}

fn check_call(task: &Task) -> Result<()> {
    match key_of_writes(task) {
        Some(key) => Err(Error::invalid(format!("a task that calls a procedure has no use for `{key}`"))),
        None => Ok(()),
    }
}

fn check_view(task: &Task, statement: &Materialize) -> Result<()> {
    if !statement.is_refresh() {
        let error = Error::invalid("a task runs again and again, so it cannot only create a materialized view");
        return Err(error.advise("write CREATE OR REFRESH MATERIALIZED VIEW"));
    }
    match key_of_writes(task).or(task.adds_columns.then_some("new_columns")) {
        Some(key) => Err(Error::invalid(format!("a task that refreshes a materialized view has no use for `{key}`"))),
        None => Ok(()),
    }
}

/// One of the task's keys that only suit a write of its own.
fn key_of_writes(task: &Task) -> Option<&'static str> {
    first_given([
        ("track", task.track.is_some()),
        ("create", task.creation.is_some()),
        ("expect", !task.expectations.is_empty()),
        ("rejects", task.rejects.is_some()),
    ])
}

fn creation(spec: &mut TaskSpec) -> Result<Option<Definition>> {
    let keys = [
        ("columns", spec.columns.is_some()),
        ("partitioned_by", spec.partitioned_by.is_some()),
        ("properties", spec.properties.is_some()),
    ];
    if !spec.create {
        return first_given(keys).map_or(Ok(None), |key| Err(Error::invalid(format!("`{key}` needs create = true"))));
    }
    let mut definition = Definition::default();
    if let Some(columns) = &spec.columns {
        let advice = "give names and types, as in \"id BIGINT, name STRING\"";
        definition.fields = parse_columns(columns).map_err(|error| error.context("`columns`").advise(advice))?;
    }
    for term in list(spec.partitioned_by.take()) {
        let term = Sql::single(&term).and_then(|sql| sql.partition_term());
        definition.partitioned_by.push(term.map_err(|error| error.context("`partitioned_by`"))?);
    }
    add_properties("", &spec.properties.take().unwrap_or_default(), &mut definition.properties)?;
    Ok(Some(definition))
}

/// To TOML, a key with dots and no quotes is a table within a table.
fn add_properties(prefix: &str, written: &toml::Table, properties: &mut Vec<(String, String)>) -> Result<()> {
    for (key, value) in written {
        let key = format!("{prefix}{key}");
        match value {
            toml::Value::Table(inner) => add_properties(&format!("{key}."), inner, properties)?,
            value => {
                let value = toml_to_text(value).map_err(|error| error.context(format!("the property `{key}`")))?;
                properties.push((key, value));
            }
        }
    }
    Ok(())
}

fn first_given<const N: usize>(keys: [(&str, bool); N]) -> Option<&str> {
    keys.into_iter().find(|(_, is_given)| *is_given).map(|(key, _)| key)
}

fn logic(spec: &mut TaskSpec, variables: &Variables, supplies: &Supplies) -> Result<Logic> {
    if spec.sql_file.is_some() {
        return Err(Error::invalid(
            "a server has no `sql_file` to read; send its text as `sql`, as `serac deploy` does",
        ));
    }
    let mut events = None;
    let name = match (spec.sql.take(), spec.component.take()) {
        (Some(sql), None) => {
            let sql = statement(&sql, variables).map_err(|error| error.context("`sql`"))?;
            let Statement::AutoCdc(clauses) = sql.statement()? else {
                let given =
                    first_given([("limits", spec.limits.is_some()), ("keep_events", spec.keep_events.is_some())]);
                return refuse_component_keys(spec, given).map(|()| Logic::Sql(sql));
            };
            refuse_component_keys(spec, None)?;
            events = Some(spell_out(*clauses, spec));
            CDC.into()
        }
        (None, Some(name)) => name,
        _ => return Err(Error::invalid("give it either `sql` or `component`")),
    };
    if let Some(config) = spec.config.take_if(|config| name == CDC && !config.is_empty()) {
        let read = config.try_into().map_err(|error: toml::de::Error| error.message().to_string());
        events = Some(read.map_err(|problem| Error::invalid(format!("`config`: {problem}")))?);
    }
    let mut logic = component_logic(spec, (supplies.component)(&name)?, variables, supplies.ceilings)?;
    logic.events = event_logic(events, spec.keep_events.as_deref())?;
    Ok(Logic::Component(logic.into()))
}

/// Gives the spec the keys of a component's task that an `AUTO CDC` stands for.
fn spell_out(AutoCdc { target, source, keys, events }: AutoCdc, spec: &mut TaskSpec) -> Events {
    spec.target = Some(target.iter().map(|part| Sql::quoted_name(part)).collect::<Vec<_>>().join("."));
    spec.source = Some(format!("SELECT * FROM {source}"));
    spec.on = Some(keys.into());
    events
}

fn event_logic(events: Option<Events>, keep: Option<&str>) -> Result<Option<EventLogic>> {
    let Some(events) = events else {
        return keep
            .map_or(Ok(None), |_| Err(Error::invalid("`keep_events` is for a task that applies change events")));
    };
    events.check()?;
    let keep = match keep {
        None => Keep::ByDefault,
        Some("forever") => Keep::Forever,
        Some(time) => {
            let wrong = |problem| Error::invalid(format!("`keep_events`: {problem}, or \"forever\""));
            Keep::For(units::duration(time).map_err(wrong)?)
        }
    };
    Ok(Some(EventLogic { events, keep }))
}

fn refuse_component_keys(spec: &TaskSpec, other: Option<&str>) -> Result<()> {
    let keys = [
        ("source", spec.source.is_some()),
        ("target", spec.target.is_some()),
        ("on", spec.on.is_some()),
        ("order_by", spec.order_by.is_some()),
        ("config", spec.config.is_some()),
    ];
    first_given(keys).or(other).map_or(Ok(()), |key| {
        Err(Error::invalid(format!("`{key}` is for a task with a `component`, not for one with `sql`")))
    })
}

fn component_logic(
    spec: &mut TaskSpec,
    component: Component,
    variables: &Variables,
    ceilings: Option<&Limits>,
) -> Result<ComponentLogic> {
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
        source: spec
            .source
            .as_deref()
            .map(|text| statement(text, variables))
            .transpose()
            .map_err(|error| error.context("`source`"))?,
        on,
        order_by: list(spec.order_by.take()),
        config: toml_to_json(toml::Value::Table(spec.config.take().unwrap_or_default())),
        new_columns: spec.new_columns.unwrap_or_default(),
        keeps_rejects: spec.rejects.is_some(),
        events: None,
    })
}

fn statement(text: &str, variables: &Variables) -> Result<Sql> {
    let sql = Sql::single(text)?.with_variables(variables);
    sql.check_syntax()?;
    if sql.is_explain() {
        return Err(Error::invalid("a task cannot be an EXPLAIN").with_hint(Hint::DryRun));
    }
    Ok(sql)
}
