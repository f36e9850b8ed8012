//! A full refresh: one commit that replaces a target's rows, and the progress of every task that writes it.

use serac_core::{SnapshotId, TaskId};
use serac_lake::Table;
use serac_lake::progress::Marker;
use serac_merge::{Target, Written};
use serac_spark::{Error, Result};
use serac_sql::Binder;

use crate::Task;
use crate::target::is_among;

/// In a summary, the id of the run.
const REFRESH_KEY: &str = "serac.refresh";

/// Whether this run has replaced the target's rows, by this task or another.
pub(crate) fn is_done(target: &Table, run_id: &str) -> bool {
    let mut history = target.ancestry(target.metadata().current_snapshot());
    history.any(|snapshot| snapshot.summary().additional_properties.get(REFRESH_KEY).is_some_and(|id| id == run_id))
}

/// A marker with no source says that the task is to read all of its source again.
pub(crate) fn is_restart(marker: &Marker) -> bool {
    marker.sources.is_empty()
}

/// The tasks' own markers are added after this.
pub(crate) fn stamp(written: &mut Written, snapshot: SnapshotId, run_id: &str) -> Result<()> {
    written.publication.summary.insert(REFRESH_KEY.into(), run_id.into());
    let restart = Marker::new(Vec::new(), &written.target.table, snapshot);
    for task in written.target.table.tasks().map(TaskId::parse) {
        restart.add_to(&mut written.publication, &task)?;
    }
    Ok(())
}

impl Task {
    /// The target as the refresh's logic is to see it.
    pub(crate) async fn emptied(&self, binder: &mut Binder, target: Target) -> Result<Target> {
        if is_among(&binder.scope, &target.table.name().to_string(), &self.written_earlier) {
            return Err(Error::invalid(format!(
                "a full refresh of `{}` would remove what an earlier task, which tracks nothing, has just written. \
                 Put that task after this one",
                target.table.name()
            )));
        }
        let is_other = |task: &&str| **task != self.id.to_string() && !TaskId::parse(task).workload.is_empty();
        let others: Vec<_> = target.table.tasks().filter(is_other).map(|task| format!("`{task}`")).collect();
        let table = if others.is_empty() {
            self.redefined(&binder.scope, &target.table).await?
        } else {
            let name = target.table.name();
            let others = others.join(", ");
            binder.scope.meter.notice(format!("the other tasks that write `{name}` start over too: {others}"));
            target.table
        };
        let table = table.emptied(true);
        binder.repin(&table);
        Ok(Target { table, ..target })
    }
}
