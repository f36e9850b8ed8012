//! Running each kind of statement.

mod alter;
mod alter_columns;
mod analyze;
mod arguments;
mod call;
mod catalog;
mod describe;
mod explain;
mod functions;
mod load;
mod maintain;
mod query;
mod show;
mod views;

pub use self::call::{Called, call_as_task};
pub use self::describe::partition_terms;
pub use self::load::load;

use futures::FutureExt;
use serac_spark::ast::{Statement, WriteAction};
use serac_spark::{Error, Result, SetOutcome, Sql};

use crate::scope::Scope;
use crate::session_state::SessionState;
use crate::{Outcome, planner};

#[tracing::instrument(level = "debug", name = "statement", skip_all)]
pub async fn execute(scope: &Scope, sql: &Sql, session: &mut SessionState) -> Result<Outcome> {
    let settings = &mut session.settings;
    let parsed = sql.parse()?;
    match parsed.tree {
        Statement::Query(_) => return query::run(scope, &parsed).await.map(Outcome::Rows),
        Statement::Explain(inner, analyze) => {
            return Box::pin(explain::run(scope, sql, &inner, analyze)).await.map(Outcome::Rows);
        }
        Statement::AutoCdc(_) => {
            return Err(Error::invalid("AUTO CDC keeps progress, so it must be the `sql` of a task that has `track`"));
        }
        Statement::Show(what) => return show::run(scope, what).await.map(Outcome::Rows),
        Statement::Write(statement) => {
            let counts = planner::write(scope, sql).await?;
            let has_rows = !matches!(statement.action, WriteAction::Create(create) if create.query.is_none());
            return Ok(counts.filter(|_| has_rows).map_or(Outcome::Done, Outcome::Changed));
        }
        Statement::Set { key, value: None } => {
            let (key, value) = settings.get(&key)?;
            return show::text_rows(["key", "value"], vec![[key.into(), value.into()]]).map(Outcome::Rows);
        }
        Statement::Set { key, value: Some(value) } => {
            if settings.set(&key, &value)? == SetOutcome::OnlyTunesSpark {
                scope.meter.notice(format!("`{key}` tunes Spark, and has no effect here"));
            }
        }
        Statement::UseCatalog(name) => {
            settings.catalog = scope.catalog(&name).ok_or_else(|| {
                Error::invalid(format!("no catalog `{name}` is configured{}", scope.lake.config().origin()))
            })?;
        }
        Statement::Use(name) => (settings.catalog, settings.namespace) = catalog::to_use(scope, &name).await?,
        Statement::CreateNamespace { name, if_not_exists, properties } => {
            scope.create_namespace(&name, if_not_exists, properties).await?
        }
        Statement::DropNamespace { name, if_exists, cascade } => {
            catalog::drop_namespace(scope, &name, if_exists, cascade).await?
        }
        Statement::DropTable { name, if_exists, purge } => {
            scope.check_is_no_temporary_view(&name)?;
            catalog::drop_table(scope, &name, if_exists, purge).await?
        }
        Statement::AlterTable { name, change } => {
            scope.check_is_no_temporary_view(&name)?;
            alter::run(scope, &name, &change).await?
        }
        Statement::Materialize(statement) => return views::materialize(scope, &statement).boxed().await,
        Statement::DropMaterializedView { name, if_exists, purge } => {
            Box::pin(views::drop_materialized(scope, &name, if_exists, purge)).await?
        }
        Statement::CreateView(create) => Box::pin(views::create_view(scope, &create, settings)).await?,
        Statement::DropView { name, if_exists } => views::drop_view(scope, &name, if_exists, settings).await?,
        Statement::CreateFunction(create) => Box::pin(functions::create_in_sql(scope, &create, sql, session)).await?,
        Statement::CreateComponentFunction(create) => {
            Box::pin(functions::create_of_component(scope, &create, session)).await?
        }
        Statement::DropFunction { name, is_temporary, if_exists } => {
            Box::pin(functions::drop(scope, &name, is_temporary, if_exists, session)).await?
        }
        Statement::Reset(key) => settings.reset(key.as_deref()),
        Statement::Tuning(statement) => scope.meter.notice(format!("{statement} tunes Spark, and has no effect here")),
        Statement::Vacuum { table, retain_hours, is_dry } => {
            return Box::pin(call::vacuum(scope, &table, retain_hours, is_dry)).await;
        }
        Statement::Call { procedure, arguments } => {
            return Box::pin(call::run(scope, &procedure, arguments, false)).await;
        }
    }
    Ok(Outcome::Done)
}
