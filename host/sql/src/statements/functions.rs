//! Creating and dropping functions.

use std::collections::BTreeMap;

use serac_core::ErrorKind;
use serac_core::spec::function_name;
use serac_sandbox::Component;
use serac_spark::ast::{CreateComponentFunction, CreateFunction};
use serac_spark::{Error, Result, Sql, is_built_in};

use crate::binder::Binder;
use crate::scope::Scope;
use crate::session_state::SessionState;
use crate::stored_functions::StoredName;
use crate::{ComponentFunction, Location};

fn name_taken(name: impl std::fmt::Display, if_not_exists: bool) -> Result<()> {
    if if_not_exists {
        return Ok(());
    }
    Err(Error::new(ErrorKind::AlreadyExists, format!("the function `{name}` already exists")))
}

pub(super) async fn create_in_sql(
    scope: &Scope,
    create: &CreateFunction,
    sql: &Sql,
    session: &mut SessionState,
) -> Result<()> {
    if session.functions.contains_key(&create.name) && !create.or_replace {
        return name_taken(&create.name, create.if_not_exists);
    }
    let mut scope = scope.clone();
    scope.settings.add_function(create, sql)?;
    let mut binder = Binder::new(&scope);
    binder.analyzer.load_function(&create.name)?;
    binder.answer_requests().await?;
    binder.analyzer.check_function(&create.name)?;
    session.settings = scope.settings;
    session.functions.remove(&create.name);
    Ok(())
}

pub(super) async fn create_of_component(
    scope: &Scope,
    create: &CreateComponentFunction,
    session: &mut SessionState,
) -> Result<()> {
    let name = function_name(create.name.last().map_or("", String::as_str))?;
    if !create.is_temporary {
        check_storable(&name, &create.component)?;
    }
    let limits: BTreeMap<_, _> = create.limits.iter().cloned().collect();
    let function = ComponentFunction {
        component: component(scope, &create.component, session).await?,
        export: create.export.clone().unwrap_or(name.clone()),
        limits: scope.engine.limits(&limits)?,
    };
    scope.open_function(&name, &function).await?;
    if !create.is_temporary {
        let stored = StoredName::new(scope, &scope.home(), &create.name)?;
        let is_saved = stored.save(scope, &function, &limits, create.or_replace).await?;
        return if is_saved { Ok(()) } else { name_taken(stored, create.if_not_exists) };
    }
    let is_taken = session.functions.contains_key(&name) || session.settings.functions.contains_key(&name);
    if is_taken && !create.or_replace {
        return name_taken(name, create.if_not_exists);
    }
    session.settings.functions.remove(&name);
    session.functions.insert(name, function);
    Ok(())
}

fn check_storable(name: &str, component: &str) -> Result<()> {
    if is_built_in(name) {
        return Err(Error::invalid(format!("the built-in function `{name}` would hide a stored one"))
            .advise("choose another name, with AS for the one in the component"));
    }
    if component.starts_with("shared:") {
        let error = Error::new(ErrorKind::Forbidden, "a stored function would copy the shared component's code");
        return Err(error.advise("add TEMPORARY, or use a workload's `[functions]`"));
    }
    Ok(())
}

async fn component(scope: &Scope, written: &str, session: &SessionState) -> Result<Component> {
    if let Some(offered) = session.offered.get(written) {
        return Ok(offered.clone());
    }
    // A tenant names no file of the host.
    if scope.lake.config().tenant.is_some() {
        return Err(Error::new(ErrorKind::NotFound, format!("there is no component `{written}`")));
    }
    let location = Location::new(written);
    Ok(Component::new(location.path(), location.read(&scope.lake).await?))
}

/// Without `TEMPORARY`, a stored function.
pub(super) async fn drop(
    scope: &Scope,
    parts: &[String],
    is_temporary: bool,
    if_exists: bool,
    session: &mut SessionState,
) -> Result<()> {
    let name = parts.join(".").to_lowercase();
    let was_there = match is_temporary {
        true => session.settings.functions.remove(&name).is_some() || session.functions.remove(&name).is_some(),
        false => StoredName::new(scope, &scope.home(), parts)?.delete(scope).await?,
    };
    if !was_there && !if_exists {
        let kind = if is_temporary { "temporary" } else { "stored" };
        return Err(Error::new(ErrorKind::NotFound, format!("there is no {kind} function `{name}`")));
    }
    Ok(())
}
