//! What `EXPLAIN ANALYZE` adds to a plan: the work that running it took.

use datafusion::physical_plan::display::DisplayableExecutionPlan;
use datafusion::physical_plan::execute_stream;
use futures::TryStreamExt;
use serac_core::report::{RowCounts, Scanned, Stage, Traffic};
use serac_merge::Job;
use serac_spark::{Relation, Result};

use crate::scope::Scope;

pub(super) struct Analysis {
    /// It has a meter of its own, since a script's statements may share one.
    pub scope: Scope,
    earlier_traffic: Traffic,
}

impl Analysis {
    pub fn start(scope: &Scope) -> Self {
        let mut scope = scope.clone();
        scope.context.meter = Default::default();
        scope.meter.enter(Stage::Plan);
        Self { earlier_traffic: scope.lake.traffic(), scope }
    }

    pub async fn of_query(&self, query: &Relation) -> Result<Vec<String>> {
        query.plan.prepare().await?;
        let plan = query.physical(&self.scope.execution)?;
        self.scope.meter.enter(Stage::Source);
        let batches = execute_stream(plan.clone(), self.scope.execution.clone())?;
        let rows = batches.try_fold(0, |rows, batch| std::future::ready(Ok(rows + batch.num_rows()))).await?;
        let shown = DisplayableExecutionPlan::with_metrics(&*plan).indent(false).to_string();
        Ok(shown.lines().map(String::from).chain([format!("Rows: {rows}")]).chain(self.work()).collect())
    }

    /// The job's files are written, and then deleted.
    pub async fn of_job(&self, job: Job) -> Result<Vec<String>> {
        let written = job.run(&self.scope, false).await?;
        let RowCounts { read, inserted, updated, deleted, .. } = written.result.counts;
        let rows = format!("Rows: {read} read, {inserted} inserted, {updated} updated, {deleted} deleted");
        let lines = [rows].into_iter().chain(self.work()).chain(["Nothing was committed".into()]).collect();
        written.publication.staging.discard().await;
        Ok(lines)
    }

    fn work(&self) -> Vec<String> {
        let meter = &self.scope.meter;
        let timings = meter.timings().into_iter();
        let stages =
            timings.map(|(stage, time)| format!("{stage:?} {:.1} ms", time.as_secs_f64() * 1e3).to_lowercase());
        let Scanned { files, files_skipped, pages, pages_skipped, rows, bytes, bytes_skipped, rows_indexed } =
            meter.scans.totals();
        let mut lines = vec![
            format!("Time: {}", stages.collect::<Vec<_>>().join(", ")),
            format!("Files: {files} read, {files_skipped} skipped"),
            format!("Pages: {pages} read, {pages_skipped} skipped"),
            format!("Bytes: {bytes} read, {bytes_skipped} skipped"),
            format!("Rows scanned: {rows}"),
        ];
        lines.extend((rows_indexed > 0).then(|| format!("Rows indexed: {rows_indexed}")));
        let Traffic { requests, bytes_read, bytes_written } = self.scope.lake.traffic() - self.earlier_traffic;
        if requests > 0 {
            lines.push(format!("Object store: {requests} requests, {bytes_read} bytes read, {bytes_written} written"));
        }
        lines.extend(meter.notices().into_iter().map(|notice| format!("Note: {notice}")));
        lines
    }
}
