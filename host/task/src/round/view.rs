//! A round of a task that refreshes a materialized view. The view keeps the progress, whoever refreshes it.

use serac_core::lock;
use serac_core::report::{Refresh, SourceProgress, WriteState};
use serac_merge::{Untracked, Written};
use serac_spark::ast::Materialize;
use serac_spark::{Error, Result};
use serac_sql::materialized::Refresher;

use super::Round;
use crate::RunOptions;
use crate::creation::provide_namespace;

impl Round<'_> {
    pub(super) async fn refresh_view(&self, statement: &Materialize) -> Result<()> {
        if self.options.replay.is_some() || self.options.retry.is_some() {
            let error = Error::invalid("the task refreshes a materialized view, so it has nothing to replay or retry");
            return Err(error.advise("a full refresh computes all its rows again"));
        }
        let RunOptions { max_snapshots, max_bytes, last_commits, is_dry, .. } = *self.options;
        if max_snapshots.is_some() || max_bytes.is_some() || last_commits.is_some() {
            self.scope.meter.notice("a materialized view is refreshed whole, with all that is new and nothing else");
        }
        if statement.create.is_some() {
            provide_namespace(self.scope, &statement.name, is_dry).await?;
        }
        let refresher = Refresher::new(self.scope, &self.committer, statement).full_if(self.options.is_full_refresh);
        let stamp = |written: &mut Written, refresh: &Refresh| {
            let source = Some(SourceProgress::of_view(&refresh.sources));
            self.task.add_receipt(self.scope, written, &self.options.run_id, source, Some(refresh))
        };
        let outcome = match self.commits() {
            true => refresher.commit_stamped(&stamp).await,
            false => async { self.preview(refresher.dry_job().await?).await }.await,
        };
        self.record_refresh(refresher.report());
        match outcome? {
            Some(done) if is_dry => self.record_preview(done.result),
            Some(Untracked { target, snapshot: Some(snapshot), result }) => {
                let refresh = refresher.report().map(Refresh::applied);
                self.record_commit(
                    snapshot,
                    &result,
                    refresh.as_ref().map(|own| SourceProgress::of_view(&own.sources)),
                );
                lock(&self.record).report.refresh = refresh;
                self.conclude(&target, &result).await?;
            }
            _ => {
                lock(&self.record).report.write_state = WriteState::Unchanged;
                if self.task.maintenance.is_some() && !is_dry {
                    self.task.maintain_if_due(self.scope, &self.scope.table(&statement.name).await?, false).await;
                }
            }
        }
        Ok(())
    }

    fn record_refresh(&self, refresh: Option<Refresh>) {
        let report = &mut lock(&self.record).report;
        report.source = refresh.as_ref().map(|own| SourceProgress::of_view(&own.sources));
        report.lag_at_start_seconds = report.source.map(|source| source.lag_seconds);
        report.refresh = refresh;
    }
}
