//! A task's logic, planned against its tables.

use std::sync::Arc;

use serac_core::spec::{NewColumns, Start};
use serac_lake::Table;
use serac_merge::{Guest, Job, Meter, Replaces, Step};
use serac_sandbox::RunLog;
use serac_source::Interval;
use serac_spark::{Error, Result, Sql};
use serac_sql::{Binder, ComponentLogic, Engine, PlannedLogic, Scope, planner};

use crate::open::LOOKING;
use crate::progress::only_checkpoint;
use crate::rejects;
use crate::task::{Logic, RunOptions, Task, Track};

impl Task {
    /// Plans the task against its tables as they are, and opens its component. Nothing is written.
    pub async fn validate(&self, engine: &Engine, meter: &Arc<Meter>) -> serac_core::Result<()> {
        let scope = self.scope(engine, meter);
        let mut binder = Binder::new(&scope);
        let log = self.new_log();
        let outcome = async {
            let unknown = || {
                scope
                    .meter
                    .notice(format!("the logic of `{}` cannot be checked until a file shows its columns", self.id));
                Ok(None)
            };
            if self.track.is_some() || self.creates_target {
                let Some(target) = self.target_or_draft(&mut binder).await? else { return unknown() };
                if let Some(track) = &self.track {
                    let interval = self.interval_to_validate(&scope, track, &target.table).await?;
                    if !interval.has_columns().await? {
                        return unknown();
                    }
                    binder.track(track.tracked(interval));
                }
            }
            self.plan(&mut binder, &RunOptions { is_dry: true, ..RunOptions::default() }, log.as_ref()).await
        };
        let outcome = outcome.await;
        meter.set_opening_time(log.map(|log| log.usage().time).unwrap_or_default());
        match outcome {
            Err(error) if self.awaits(&scope, &error) => {
                meter.notice(format!(
                    "`{}` cannot be checked until an earlier task has run: {}",
                    self.id, error.message
                ));
                Ok(())
            }
            outcome => outcome.map(drop).map_err(|error| self.point_at(error).into()),
        }
    }

    /// A task that is pointed at another source is valid, or a server could never take it and then reset it.
    async fn interval_to_validate(&self, scope: &Scope, track: &Track, target: &Table) -> Result<Arc<dyn Interval>> {
        let Some(marker) = track.marker(target.progress(&self.id).await?.progress)? else {
            return self.unread(scope, track, target, None, LOOKING).await;
        };
        let source = self.open(scope, track, Some(target), LOOKING).await?;
        let checkpoint = only_checkpoint(&marker)?;
        if let Err(error) = source.check_identity(checkpoint) {
            scope.meter.notice(format!("`{}` will not run yet: {}", self.id, error.text(scope.audience)));
            return source.starting_at(Start::All).await;
        }
        source.after(checkpoint).await
    }

    pub(crate) fn new_log(&self) -> Option<RunLog> {
        if let Logic::Component(logic) = &self.logic { Some(RunLog::new(&logic.limits)) } else { None }
    }

    pub(crate) fn point_at(&self, error: Error) -> Error {
        if let Logic::Sql(sql) = &self.logic { sql.point_at(error) } else { error }
    }

    /// `None` if there is nothing to do.
    pub(crate) async fn plan(
        &self,
        binder: &mut Binder,
        options: &RunOptions,
        log: Option<&RunLog>,
    ) -> Result<Option<Job>> {
        let mut job = match &self.logic {
            Logic::Sql(sql) => {
                let mut job = planner::plan(binder, sql).await?;
                if let Some(job) = &mut job {
                    job.rejects = rejects::prepare(binder, self, &job.target.table, options).await?;
                }
                job
            }
            Logic::Component(logic) => {
                let log = log.cloned().unwrap_or_else(|| RunLog::new(&logic.limits));
                Some(self.plan_component(binder, logic, options, log).await?)
            }
        };
        check_use_of_interval(binder, job.as_ref())?;
        if let Some((job, tracked)) = job.as_mut().zip(binder.tracked()) {
            job.bad_lines = tracked.interval.bad_lines().await?.into();
            if tracked.interval.replaces_all() && job.target.table.has_data_files().await? {
                job.replaces = Replaces::Everything;
            }
        }
        Ok(job)
    }

    pub(crate) fn source_query(&self, logic: &ComponentLogic) -> Result<Sql> {
        match (&logic.source, &self.track) {
            (Some(query), _) => Ok(query.clone()),
            (None, Some(track)) => Sql::single(&format!("SELECT * FROM {}", track.quoted_name())),
            (None, None) => Err(Error::invalid("a component needs rows: give the task `track` or `source`")),
        }
    }

    /// A mirror is merged by its source's key. Rows that replace all others need no search.
    fn mirror_logic(&self, binder: &Binder, logic: &ComponentLogic) -> Result<Option<ComponentLogic>> {
        let tracked = binder.tracked().filter(|_| self.track.as_ref().is_some_and(Track::is_mirror));
        let Some((interval, key)) = tracked.and_then(|it| Some((&it.interval, it.interval.key()?))) else {
            return Ok(None);
        };
        let is_named = |column: &String| binder.scope.case.position(column, &logic.on).is_some();
        if !logic.on.is_empty() && (logic.on.len() != key.len() || !key.iter().all(is_named)) {
            let source = interval.source().name();
            return Err(Error::invalid(format!(
                "the key of {source} is ({}); name that in `on`, or leave `on` out",
                key.join(", ")
            )));
        }
        Ok(Some(ComponentLogic { on: if interval.replaces_all() { Vec::new() } else { key }, ..logic.clone() }))
    }

    async fn plan_component(
        &self,
        binder: &mut Binder,
        logic: &ComponentLogic,
        options: &RunOptions,
        log: RunLog,
    ) -> Result<Job> {
        let mut target = self.target(binder).await?;
        let source = self.source_query(logic)?;
        let mirror = self.mirror_logic(binder, logic)?;
        if let Some(mirror) = &mirror {
            let owns_schema = self.creates_target || logic.new_columns == NewColumns::Add;
            target = planner::mirror::fitted(binder, target, owns_schema && mirror.on.is_empty()).await?;
        }
        let logic = mirror.as_ref().unwrap_or(logic);
        let task = binder
            .scope
            .engine
            .sandbox()
            .compile(&logic.component, &logic.limits)
            .await
            .map_err(serac_core::Error::from)?;
        let guest = Guest { task, log, save_batch: options.save_batch.clone() };
        let mut job = planner::component::plan(binder, target, logic, &source, &guest, &options.run_id).await?;
        job.rejects = rejects::prepare(binder, self, &job.target.table, options).await?;
        let logic = &ComponentLogic { source: Some(source), ..logic.clone() };
        binder.dispatch(&mut job, PlannedLogic::Component { logic, guest: &guest, run_id: &options.run_id })?;
        Ok(job)
    }
}

fn check_use_of_interval(binder: &Binder, job: Option<&Job>) -> Result<()> {
    let Some(tracked) = binder.tracked() else { return Ok(()) };
    if !binder.reads_interval() && !binder.reads_whole {
        let source = tracked.interval.source().name();
        return Err(Error::invalid(format!("the task tracks `{source}`, and its logic does not read that table")));
    }
    if !binder.reads_interval() && tracked.selection.latest().is_some() {
        return Err(Error::invalid("`latest` applies to the interval, and the task reads only whole('...')"));
    }
    let overwrites =
        |job: &Job| job.replaces != Replaces::Nothing || job.steps.iter().any(|step| matches!(step, Step::Edit(_)));
    if binder.reads_interval() && job.is_some_and(overwrites) {
        let error = Error::unsupported("INSERT OVERWRITE from an interval of the tracked table");
        return Err(
            error.advise("it would drop the rows of earlier intervals. Read all of the table with whole('name')")
        );
    }
    Ok(())
}
