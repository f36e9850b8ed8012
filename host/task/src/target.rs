//! The table that a task writes.

use serac_core::ErrorKind;
use serac_lake::Table;
use serac_lake::spec::MAIN_BRANCH;
use serac_merge::Target;
use serac_spark::ast::{Statement, WriteAction};
use serac_spark::{Error, Result, Settings, Sql};
use serac_sql::{Binder, Scope, planner};

use crate::{Logic, Task};

impl Task {
    pub(crate) fn target_name(&self) -> Result<Vec<String>> {
        let sql = match &self.logic {
            Logic::Component(logic) => return Ok(Sql::table_name(&logic.target)),
            Logic::Sql(sql) => sql,
        };
        let statement = sql.statement()?;
        if let Statement::Materialize(statement) = statement {
            return Ok(statement.name);
        }
        let write = planner::write_of(&statement)?;
        if self.track.is_some() && !matches!(write.action, WriteAction::Merge(_) | WriteAction::Insert(_)) {
            return Err(Error::invalid(
                "the `sql` of a task that tracks a table must be a MERGE or an INSERT, or AUTO CDC",
            ));
        }
        Ok(write.table.clone())
    }

    /// Loads and pins the target. That comes before the source, so that progress is never ahead of the
    /// source as loaded.
    pub(crate) async fn target(&self, binder: &mut Binder) -> Result<Target> {
        let (table, branch) = binder.target(&self.target_name()?).await?;
        if branch != MAIN_BRANCH && self.track.is_some() {
            return Err(Error::unsupported("keeping a task's progress on a branch other than `main`"));
        }
        Ok(Target { table, branch, is_altered: false })
    }

    /// Its target, or the view that it refreshes.
    pub(crate) async fn written_table(&self, scope: &Scope) -> Result<Table> {
        match &self.view {
            Some(statement) => scope.table(&statement.name).await,
            None => Ok(self.target(&mut Binder::new(scope)).await?.table),
        }
    }

    /// Its target, or if the task creates that, a draft of it, which counts as altered. `None` while nothing
    /// shows which columns it would have.
    pub(crate) async fn target_or_draft(&self, binder: &mut Binder, is_dry: bool) -> Result<Option<Target>> {
        match self.target(binder).await {
            Err(missing) if missing.kind == ErrorKind::NotFound && self.creation.is_some() => {}
            Err(missing) if missing.kind == ErrorKind::NotFound && missing.details.subject.table.is_some() => {
                return Err(missing.advise("with create = true, a task makes its target"));
            }
            found => return found.map(Some),
        }
        let name = self.target_name()?;
        let Some(table) = self.draft(&binder.scope, &name, is_dry).await? else { return Ok(None) };
        binder.pin_as(&name, &table)?;
        Ok(Some(Target { is_altered: true, ..Target::on_main(table) }))
    }

    /// Whether the error is that a table is missing which a task of the workload will create.
    pub(crate) fn awaits(&self, scope: &Scope, error: &Error) -> bool {
        let Some(missing) = error.details.subject.table.as_ref().filter(|_| error.kind == ErrorKind::NotFound) else {
            return false;
        };
        is_among(scope, missing, &self.awaited)
    }
}

/// Each name comes with the catalog and namespace that it starts from.
pub(crate) fn is_among(scope: &Scope, table: &str, names: &[(Settings, Vec<String>)]) -> bool {
    names.iter().any(|(settings, name)| {
        let name = Scope::new(&scope.engine, settings, &scope.meter).table_name(name);
        name.is_ok_and(|name| scope.case.same(&name.to_string(), table))
    })
}
