//! A task's rejects table.

use serac_core::{ErrorKind, TaskId};
use serac_lake::progress::Marker;
use serac_lake::{CommitOutcome, Table};
use serac_merge::{Attempt, Committer, Rejects};
use serac_spark::{Error, Result, Sql};
use serac_sql::{Binder, Scope, planner};

use crate::task::{RunOptions, Task};

impl Task {
    /// A query for the rows that a run rejected, if the task keeps them. Its names start from the task's namespace.
    pub fn rejects_query(&self, run_id: &str) -> Option<String> {
        let table = Sql::quoted_table_name(self.rejects.as_ref()?);
        let run_id = run_id.replace(['\'', '\\'], "");
        Some(format!("SELECT reason, `row`, source_snapshot_id, rejected_at FROM {table} WHERE run_id = '{run_id}'"))
    }
}

/// Finds the table, or creates it unless the run is dry.
pub(crate) async fn prepare(
    binder: &Binder,
    task: &Task,
    target: &Table,
    options: &RunOptions,
) -> Result<Option<Rejects>> {
    let Some(name) = task.rejects.as_deref().map(Sql::table_name) else { return Ok(None) };
    let interval = &binder.tracked().ok_or_else(|| Error::invalid("`rejects` needs `track`"))?.interval;
    let scope = &binder.scope;
    let table = planner::find_or_create(scope, &name, &Rejects::fields(), &[], options.is_dry).await?;
    if [Some(target), interval.source().table()].into_iter().flatten().any(|other| other.name() == table.name()) {
        return Err(Error::invalid("`rejects` must name a table other than the source and the target"));
    }
    let after = interval.progress_after();
    let source_snapshot = after.partial.map(|partial| partial.snapshot).or(after.to_snapshot);
    let rejects = Rejects { table, max: task.max_rejects, run_id: options.run_id.clone(), source_snapshot };
    rejects.check(scope)?;
    Ok(Some(rejects))
}

/// Appends the rejected rows that a marker names, unless some run has done so.
pub(crate) async fn finish(scope: &Scope, task: &TaskId, target: &Table, marker: &Marker) -> Result<()> {
    let Some(staged) = &marker.rejects else { return Ok(()) };
    let committer = Committer::default();
    let append = || async {
        let Some(table) = staged.find_table(&scope.lake).await? else {
            scope.meter.notice(format!(
                "the table `{}`, for the rows that the last run rejected, was dropped or moved to another namespace; \
                 any that had not reached it are in {}",
                staged.table,
                staged.locations().collect::<Vec<_>>().join(", ")
            ));
            return Ok(Attempt::Done(()));
        };
        match staged.append(&table, task, target, marker).await {
            Ok(CommitOutcome::Committed) => Ok(Attempt::Done(())),
            Ok(CommitOutcome::Conflict) => committer.back_off(&table).await,
            // The table's own marker makes another try safe.
            Ok(CommitOutcome::Unknown(cause)) => committer.back_off(&table).await.map_err(|error| error.advise(cause)),
            // No later try could bring the files back.
            Err(error) if error.kind == ErrorKind::NotFound => {
                scope.meter.notice(error.message);
                Ok(Attempt::Done(()))
            }
            Err(error) => Err(error.into()),
        }
    };
    committer.retry(append).await
}
