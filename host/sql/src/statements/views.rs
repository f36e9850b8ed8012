//! The statements of views, materialized or not.

use serac_core::{ErrorKind, TableName};
use serac_merge::{Committer, maintenance};
use serac_spark::ast::{CreateView, Materialize};
use serac_spark::{Error, Result, Settings};

use crate::binder::Binder;
use crate::materialized::Refresher;
use crate::scope::{Scope, name_parts};
use crate::{Outcome, views};

pub(super) async fn create_view(scope: &Scope, create: &CreateView, settings: &mut Settings) -> Result<()> {
    let query = create.query.query()?;
    let mut binder = Binder::new(scope);
    binder.bind(&query).await?;
    let rows = binder.analyzer.query(&query.tree)?;
    if create.is_temporary {
        scope.check_is_no_given_data(&create.name)?;
        return settings.add_view(create, binder.analyzer.define_view(create.name.clone(), create, &rows)?);
    }
    if query.has_parameters || binder.analyzer.uses_temporary() || binder.reads_given_data {
        let error = Error::invalid("a stored view cannot use a parameter, or a temporary view or function");
        return Err(error.advise("make it TEMPORARY"));
    }
    let name = scope.table_name(&create.name)?;
    let name = TableName { namespace: scope.lake.namespace_of(&name, scope.case).await?, ..name };
    let view = binder.analyzer.define_view(name_parts(&name), create, &rows)?;
    let name = match scope.lake.find_view(&name, scope.case).await? {
        Some(existing) if create.or_replace => existing,
        Some(_) if create.if_not_exists => return Ok(()),
        Some(existing) => {
            return Err(Error::new(ErrorKind::AlreadyExists, format!("view `{existing}` already exists")));
        }
        None => super::catalog::free_name(scope, name, None).await?,
    };
    match scope.lake.save_view(&views::storable(name, create, view, &rows)?, create.or_replace).await {
        Err(error) if error.kind == ErrorKind::AlreadyExists && create.if_not_exists => Ok(()),
        saved => Ok(saved?),
    }
}

pub(super) async fn drop_view(scope: &Scope, name: &[String], if_exists: bool, settings: &mut Settings) -> Result<()> {
    if let [only] = name
        && settings.views.remove(&only.to_lowercase()).is_some()
    {
        return Ok(());
    }
    let name = scope.table_name(name)?;
    match scope.lake.find_view(&name, scope.case).await? {
        Some(view) => Ok(scope.lake.drop_view(&view).await?),
        None if scope.lake.load_table(&name, scope.case).await.is_ok_and(|table| table.is_materialized_view()) => {
            Err(Error::invalid(format!("`{name}` is a materialized view")).advise("use DROP MATERIALIZED VIEW"))
        }
        None if if_exists => Ok(()),
        None => Err(Error::new(ErrorKind::NotFound, format!("there is no view `{name}`"))),
    }
}

pub(super) async fn materialize(scope: &Scope, statement: &Materialize) -> Result<Outcome> {
    let committer = Committer::default();
    let refresher = Refresher::new(scope, &committer, statement);
    let done = refresher.commit().await?;
    let Some(report) = refresher.report() else { return Ok(Outcome::Done) };
    if statement.is_refresh() && !statement.is_full {
        scope.meter.notice(format!("the strategy was `{}`, since {}", report.strategy.name(), report.reason));
    }
    let Some(done) = done else { return Ok(Outcome::Changed(Default::default())) };
    maintenance::after_run(scope, &done.target, &[]).await;
    Ok(Outcome::Changed(done.result.counts))
}

pub(super) async fn drop_materialized(scope: &Scope, name: &[String], if_exists: bool, purge: bool) -> Result<()> {
    scope.check_is_no_temporary_view(name)?;
    match scope.table(name).await {
        Ok(table) => table.check_is_materialized_view()?,
        Err(error) if error.kind != ErrorKind::NotFound => return Err(error),
        Err(_) => {}
    }
    super::catalog::drop_table(scope, name, if_exists, purge).await
}
