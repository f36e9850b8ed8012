//! A workload's `[maintenance]`, which each task does for its own tables.

use serac_core::ErrorKind;
use serac_core::report::Stage;
use serac_core::spec::Maintenance;
use serac_lake::Table;
use serac_merge::maintenance::{Extent, due, maintain, note_maintenance};
use serac_spark::{Result, Sql};
use serac_sql::Scope;

use crate::Task;

const LARGE_METADATA_BYTES: usize = 1 << 20;

impl Task {
    /// It cannot fail the run. `target` is as the round found it.
    #[tracing::instrument(level = "debug", name = "maintenance", skip_all)]
    pub(crate) async fn maintain_if_due(&self, scope: &Scope, target: &Table, has_published: bool) {
        let Some(maintenance) = &self.maintenance else {
            if has_published && target.metadata().bytes > LARGE_METADATA_BYTES {
                scope.meter.notice(format!(
                    "the metadata of `{}` has passed 1 MB, with {} snapshots, and nothing here expires them. \
                     Add [maintenance] to the workload",
                    target.name(),
                    target.metadata().snapshots().len()
                ));
            }
            return;
        };
        let work = async {
            let target = if has_published { target.latest().await? } else { target.clone() };
            self.maintain(scope, &target, maintenance).await
        };
        match scope.cancellation.interrupt(Box::pin(work)).await {
            Err(error) if error.kind != ErrorKind::Cancelled => {
                scope.meter.notice(format!("the maintenance of `{}` failed: {}", target.name(), error.message));
            }
            _ => {}
        }
    }

    async fn maintain(&self, scope: &Scope, target: &Table, maintenance: &Maintenance) -> Result<()> {
        let Some(mut extent) = due(target, maintenance)? else { return Ok(()) };
        scope.meter.enter(Stage::Maintain);
        let mut tables = vec![target.clone()];
        if extent == Extent::Everything {
            note_maintenance(target).await?;
            tables[0] = target.latest().await?;
            extent = if scope.engine.has_cluster() { Extent::NoCompaction } else { extent };
        }
        if let Some(rejects) = &self.rejects {
            tables.extend(scope.table(&Sql::table_name(rejects)).await.ok());
        }
        for table in &tables {
            maintain(scope, table, maintenance.history, extent).await?;
        }
        Ok(())
    }
}
