//! A task's rejects table.

use serac_core::TaskId;
use serac_lake::Table;
use serac_lake::progress::{Progress, StagedRejects};
use serac_merge::Rejects;
use serac_spark::{Error, Result, Sql};
use serac_sql::rejects::{self, Claim};
use serac_sql::{Binder, Retried, Scope};

use crate::task::{Logic, RunOptions, Task};

impl Task {
    /// A query for the rows that a run rejected, if the task keeps them. Its names start from the task's namespace.
    pub fn rejects_query(&self, run_id: &str) -> Option<String> {
        let table = Sql::quoted_table_name(self.rejects.as_ref()?);
        let run_id = run_id.replace(['\'', '\\'], "");
        Some(format!("SELECT reason, `row`, source_snapshot_id, rejected_at FROM {table} WHERE run_id = '{run_id}'"))
    }

    /// Whose marker names the rejected rows. A task that tracks nothing has one for that alone.
    pub(crate) fn marker_id(&self) -> TaskId {
        match self.track {
            Some(_) => self.id.clone(),
            None => TaskId { task: format!("{}@untracked", self.id.task), ..self.id.clone() },
        }
    }

    /// Creates it if need be, unless the run is dry.
    pub(crate) async fn rejects_table(&self, scope: &Scope, is_dry: bool) -> Result<Option<Table>> {
        let Some(name) = self.rejects.as_deref().map(Sql::table_name) else { return Ok(None) };
        rejects::table(scope, &name, is_dry).await.map(Some)
    }

    pub(crate) async fn rejects_for(
        &self,
        binder: &Binder,
        target: &Table,
        options: &RunOptions,
    ) -> Result<Option<Rejects>> {
        let interval = binder.tracked().map(|tracked| &tracked.interval);
        let source = interval.and_then(|interval| interval.source().table());
        let Some(name) = self.rejects.as_deref().map(Sql::table_name) else { return Ok(None) };
        let name = binder.scope.table_name(&name)?.to_string();
        if [Some(target), source].into_iter().flatten().any(|it| binder.scope.case.same(&it.name().to_string(), &name))
        {
            return Err(Error::invalid("`rejects` must name a table other than the source and the target"));
        }
        let Some(table) = self.rejects_table(&binder.scope, options.is_dry).await? else { return Ok(None) };
        let after = interval.map(|interval| interval.progress_after());
        let rejects = Rejects {
            table,
            max: self.max_rejects,
            run_id: options.run_id.clone(),
            writer: StagedRejects::writer(&self.marker_id(), target).to_string(),
            source_snapshot: after
                .and_then(|after| after.partial.map(|partial| partial.snapshot).or(after.to_snapshot)),
        };
        rejects.check(&binder.scope)?;
        Ok(Some(rejects))
    }

    /// Brings the rejects table up to the marker that this state of the target has.
    pub(crate) async fn finish_rejects(&self, scope: &Scope, target: &Table) -> Result<()> {
        let id = self.marker_id();
        let Progress::At(marker) = target.progress(&id).await?.progress else { return Ok(()) };
        rejects::finish(scope, &id, target, &marker).await
    }

    pub fn check_retriable(&self) -> serac_core::Result<()> {
        let problem = match &self.track {
            _ if self.rejects.is_none() => "the task has no `rejects` table",
            None => "the task tracks nothing, so each run reads all of its rows again; mend them in the source",
            Some(track) if track.reads_changes() && self.is_builtin("cdc") => {
                "a mirror must have its source's rows, and an old row could replace a newer; mend them in the source"
            }
            Some(_) => return Ok(()),
        };
        Err(serac_core::Error::invalid(problem))
    }

    /// `None` if no rejected row is left that meets the condition.
    pub(crate) async fn claim_rejects(
        &self,
        scope: &Scope,
        target: &Table,
        condition: &str,
        run_id: &str,
    ) -> Result<Option<Retried>> {
        self.check_retriable()?;
        let Some(table) = self.rejects_table(scope, false).await? else { return Ok(None) };
        let has_query = matches!(&self.logic, Logic::Component(logic) if logic.source.is_some());
        let claim = Claim { writer: &StagedRejects::writer(&self.id, target), run_id, condition, has_query };
        Box::pin(rejects::claim(scope, &table, claim)).await
    }
}
