//! Checking a task against its tables.

use std::sync::Arc;

use futures::FutureExt;
use serac_core::spec::Start;
use serac_lake::Table;
use serac_merge::{Committer, Meter};
use serac_sandbox::RunLog;
use serac_source::Interval;
use serac_spark::Result;
use serac_sql::materialized::Refresher;
use serac_sql::{Binder, Engine, Scope, call_as_task};

use crate::creation::provide_namespace;
use crate::open::LOOKING;
use crate::passes::Passes;
use crate::progress::only_checkpoint;
use crate::refresh::is_restart;
use crate::task::{Logic, RunOptions, Task, Track};

impl Task {
    /// Plans the task, and opens its component. `engine` is a rehearsal, in which later tasks find the tables and the
    /// columns that this one would make.
    pub async fn validate(&self, engine: &Engine, meter: &Arc<Meter>) -> serac_core::Result<()> {
        let scope = self.scope(engine, meter);
        let log = self.new_log();
        let outcome = self.check(&scope, log.as_ref()).boxed().await;
        match outcome {
            Err(error) if self.awaits(&scope, &error) => {
                meter.notice(format!(
                    "`{}` cannot be checked until an earlier task has run: {}",
                    self.id, error.message
                ));
                Ok(())
            }
            outcome => outcome.map_err(|error| self.point_at(error).into()),
        }
    }

    async fn check(&self, scope: &Scope, log: Option<&RunLog>) -> Result<()> {
        for (name, function) in &self.functions {
            scope.open_function(name, function).await.map_err(|error| error.context(format!("function `{name}`")))?;
        }
        if let Logic::Sql(sql) = &self.logic
            && call_as_task(scope, sql, true).await?.is_some()
        {
            return Ok(());
        }
        if let Some(statement) = &self.view {
            if statement.create.is_some() {
                provide_namespace(scope, &statement.name, true).await?;
            }
            return Refresher::new(scope, &Committer::default(), statement).validate().boxed().await;
        }
        let unknown = || {
            scope.meter.notice(format!("the logic of `{}` cannot be checked until a file shows its columns", self.id));
            Ok(())
        };
        let options = RunOptions { is_dry: true, ..RunOptions::default() };
        let mut binder = Binder::new(scope);
        binder.screen = Passes::new(self, &options, None).screen;
        if self.track.is_some() || self.creation.is_some() {
            let Some(target) = self.target_or_draft(&mut binder, true).await? else { return unknown() };
            if let Some(track) = &self.track {
                let interval = self.interval_to_validate(scope, track, &target.table).await?;
                if !interval.has_columns().await? {
                    return unknown();
                }
                binder.track(track.tracked(interval));
            }
        }
        let Some(work) = self.plan(&mut binder, &options, log).await? else { return Ok(()) };
        if let Some(events) = &work.events {
            Box::pin(events.check()).await?;
        }
        binder.warnings.iter().for_each(|warning| scope.meter.notice(format!("in `{}`, {warning}", self.id)));

        let target = work.events.as_ref().map_or(&work.job.target, |events| events.target());
        if scope.lake.is_rehearsal() {
            _ = target.table.commit().await?;
        }
        Ok(())
    }

    /// A task that is pointed at another source is valid, or a server could never take it and then reset it.
    async fn interval_to_validate(&self, scope: &Scope, track: &Track, target: &Table) -> Result<Arc<dyn Interval>> {
        let marker = track.marker(target.progress(&self.id).await?.progress)?;
        let Some(marker) = marker.as_ref().filter(|marker| !is_restart(marker)) else {
            return self.unread(scope, track, target, marker.as_ref(), LOOKING).await;
        };
        let source = self.open(scope, track, Some(target), LOOKING).await?;
        let checkpoint = only_checkpoint(marker)?;
        if let Err(error) = source.check_identity(checkpoint) {
            scope.meter.notice(format!("`{}` will not run yet: {}", self.id, error.text(scope.audience)));
            return source.starting_at(Start::All).await;
        }
        source.after(checkpoint).await
    }
}
