//! A task's logic, planned against its tables.

use serac_core::lock;
use serac_core::spec::{NewColumns, missing_secret};
use serac_merge::{Guest, Job, RejectStage, Replaces, Step};
use serac_sandbox::RunLog;
use serac_spark::{Error, Result, Sql};
use serac_sql::events::{self, EventTask};
use serac_sql::{Binder, ComponentLogic, PlannedLogic, planner};

use crate::task::{Logic, RunOptions, Task, Track};
use crate::work::Work;

impl Task {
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
    ) -> Result<Option<Work>> {
        let mut work = match &self.logic {
            Logic::Sql(sql) => {
                let Some(mut job) = planner::plan(binder, sql).await? else { return Ok(None) };
                job.rejects = self.rejects_for(binder, &job.target.table, options).await?;
                Work { job, events: None }
            }
            Logic::Component(logic) => {
                let log = log.cloned().unwrap_or_else(|| RunLog::new(&logic.limits));
                Box::pin(self.plan_component(binder, logic, options, log)).await?
            }
        };
        let job = &mut work.job;
        check_use_of_interval(binder, job)?;
        binder.check_screen()?;
        if let Some(tracked) = binder.tracked().filter(|_| binder.screen.retried.is_none()) {
            let bad_lines = tracked.interval.bad_lines().await?;
            lock(&job.set_aside).extend(bad_lines.map(|lines| (RejectStage::Line, lines)));
            if tracked.interval.replaces_all() && job.target.table.has_data_files().await? {
                job.replaces = Replaces::Everything;
            }
        }
        Ok(Some(work))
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
    ) -> Result<Work> {
        if let Some(name) = &self.missing_secret {
            return Err(missing_secret(name).into());
        }
        let mut target = self.target(binder).await?;
        let source = self.source_query(logic)?;
        let mirror = self.mirror_logic(binder, logic)?;
        if let Some(mirror) = &mirror {
            let owns_schema = self.creation.is_some() || logic.new_columns == NewColumns::Add;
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
        if let Some(rules) = &logic.events {
            let rejects = self.rejects_for(binder, &target.table, options).await?;
            let task =
                EventTask { logic, rules, source: &source, guest, run_id: &options.run_id, is_dry: options.is_dry };
            let (job, applier) = events::plan(binder, target, task).await?;
            if binder.scope.engine.has_cluster() {
                binder
                    .scope
                    .meter
                    .notice("change events are not applied on the cluster, so this machine does the work");
            }
            return Ok(Work { job: Job { rejects, ..job }, events: Some(applier.into()) });
        }
        let mut job = planner::component::plan(binder, target, logic, &source, &guest, &options.run_id).await?;
        job.rejects = self.rejects_for(binder, &job.target.table, options).await?;
        let logic = &ComponentLogic { source: Some(source), ..logic.clone() };
        binder.dispatch(&mut job, PlannedLogic::Component { logic, guest: &guest, run_id: &options.run_id })?;
        Ok(Work { job, events: None })
    }
}

fn check_use_of_interval(binder: &Binder, job: &Job) -> Result<()> {
    let Some(tracked) = binder.tracked() else { return Ok(()) };
    if !binder.reads_interval() && !binder.reads_whole {
        let source = tracked.interval.source().name();
        return Err(Error::invalid(format!("the task tracks `{source}`, and its logic does not read that table")));
    }
    if !binder.reads_interval() && tracked.selection.latest().is_some() {
        return Err(Error::invalid("`latest` applies to the interval, and the task reads only whole('...')"));
    }
    let overwrites = job.replaces != Replaces::Nothing || job.steps.iter().any(|step| matches!(step, Step::Edit(_)));
    if binder.reads_interval() && overwrites {
        let error = Error::unsupported("INSERT OVERWRITE from an interval of the tracked table");
        return Err(
            error.advise("it would drop the rows of earlier intervals. Read all of the table with whole('name')")
        );
    }
    Ok(())
}
