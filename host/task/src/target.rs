//! The table that a task writes.

use serac_core::ErrorKind;
use serac_core::spec::Start;
use serac_lake::spec::MAIN_BRANCH;
use serac_merge::Target;
use serac_spark::ast::WriteAction;
use serac_spark::{Error, Result, Sql};
use serac_sql::planner::{self, implied};
use serac_sql::{Binder, Scope};

use crate::open::LOOKING;
use crate::{Logic, Task};

/// Of the files that a task passes over, so many show the columns of its target.
const SAMPLED_FILES: usize = 100;

impl Task {
    pub(crate) fn target_name(&self) -> Result<Vec<String>> {
        let sql = match &self.logic {
            Logic::Component(logic) => return Ok(Sql::table_name(&logic.target)),
            Logic::Sql(sql) => sql,
        };
        let statement = sql.statement()?;
        let write = planner::write_of(&statement)?;
        if self.track.is_some() && !matches!(write.action, WriteAction::Merge(_) | WriteAction::Insert(_)) {
            return Err(Error::invalid("the `sql` of a task that tracks a table must be a MERGE or an INSERT"));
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

    /// The same, or for a target that the task creates, a draft of it, which counts as altered. `None` while nothing
    /// shows which columns it would have.
    pub(crate) async fn target_or_draft(&self, binder: &mut Binder) -> Result<Option<Target>> {
        match self.target(binder).await {
            Err(missing) if missing.kind == ErrorKind::NotFound && self.creates_target => {}
            found => return found.map(Some),
        }
        let Some(fields) = Box::pin(self.written_fields(&binder.scope)).await? else { return Ok(None) };
        let name = self.target_name()?;
        let table = planner::draft(&binder.scope, &name, fields, false).await?;
        binder.pin_as(&name, &table)?;
        Ok(Some(Target { is_altered: true, ..Target::on_main(table) }))
    }

    /// Whether the error is that a table is missing which a task of the workload will create.
    pub(crate) fn awaits(&self, scope: &Scope, error: &Error) -> bool {
        let Some(missing) = error.details.subject.table.as_ref().filter(|_| error.kind == ErrorKind::NotFound) else {
            return false;
        };
        self.awaited.iter().any(|(settings, name)| {
            let name = Scope::new(&scope.engine, settings, &scope.meter).table_name(name);
            name.is_ok_and(|name| scope.case.same(&name.to_string(), missing))
        })
    }

    async fn written_fields(&self, scope: &Scope) -> Result<Option<Vec<implied::Field>>> {
        let mut binder = Binder::new(scope);
        if let Some(track) = &self.track {
            let source = self.open(scope, track, None, LOOKING).await?;
            let start = track.start.unwrap_or(Start::All);
            let mut interval = source.starting_at(start).await?;
            if start != Start::All && !interval.has_columns().await? {
                interval = source.starting_at(Start::All).await?.limited(SAMPLED_FILES);
            }
            match interval.has_columns().await? {
                // Only a target could hold the start, and by the time there is one, it would pass over a new file.
                false if start == Start::Now => {
                    let advice = "state them in `columns`, or leave `start` out";
                    return Err(Error::invalid(format!("no file shows which columns the target needs; {advice}")));
                }
                false => return Ok(None),
                true => {}
            }
            binder.track(track.tracked(interval));
        }
        Ok(Some(match &self.logic {
            Logic::Sql(sql) => implied::of_statement(&mut binder, sql).await?,
            Logic::Component(logic) => implied::of_query(&mut binder, &self.source_query(logic)?).await?,
        }))
    }
}
