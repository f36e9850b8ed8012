//! All that an executor needs to plan the job that the coordinator planned.

use std::sync::Arc;
use std::time::SystemTime;

use serac_core::names::Case;
use serac_core::{ErrorKind, SnapshotId, TableName};
use serac_lake::PinnedLake;
use serac_lake::spec::SchemaRef;
use serac_merge::{Context, Guest, Job, Meter, Rejects, Target};
use serac_sandbox::{Component, RunLog};
use serac_source::PinnedInterval;
use serac_source::iceberg::unpin;
use serac_spark::{Error, Result, Settings, Sql};
use serac_sql::{Binder, ComponentLogic, Engine, PlannedFrom, PlannedLogic, Scope, Selection, Tracked, planner};
use serde::{Deserialize, Serialize};

#[derive(Clone, Deserialize, Serialize)]
pub struct Recipe {
    pub(super) lake: PinnedLake,
    settings: Settings,
    now: SystemTime,
    tracked: Option<(PinnedInterval, Selection, Option<String>)>,
    logic: Logic,
    /// The target's, as the job leaves it.
    schema: SchemaRef,
}

#[derive(Clone, Deserialize, Serialize)]
enum Logic {
    Sql(Sql),
    Component(Box<ComponentRun>),
}

#[derive(Clone, Deserialize, Serialize)]
struct ComponentRun {
    /// With the component's name and digest. It has a `source`.
    logic: ComponentLogic<(String, String)>,
    run_id: String,
    /// With the source's snapshot, the most rows, and what the table calls the task.
    rejects: Option<(TableName, Option<SnapshotId>, Option<u64>, String)>,
}

/// The built-in component of this name, if that is what the digest is of.
pub(super) fn builtin(name: &str, digest: &str) -> Option<Component> {
    Component::builtin(name.strip_prefix("builtin:")?).ok().filter(|own| own.digest() == digest)
}

/// For the coordinator.
impl Recipe {
    pub(super) fn new(job: &Job, context: &Context, planned: PlannedFrom<'_>) -> Result<Self> {
        let rejects_table = job.rejects.as_ref().map(|rejects| &rejects.table);
        let tables = [&job.target.table].into_iter().chain(planned.tables).chain(rejects_table);
        let lake = PinnedLake::new(&context.lake, tables).with_views(planned.views.into());
        check_names(&lake, context.case)?;
        let logic = match planned.logic {
            PlannedLogic::Sql(sql) => Logic::Sql(sql.clone()),
            PlannedLogic::Component { logic, run_id, .. } => Logic::Component(Box::new(ComponentRun {
                logic: logic.with((logic.component.name().into(), logic.component.digest().into())),
                run_id: run_id.into(),
                rejects: job.rejects.as_ref().map(|rejects| {
                    (rejects.table.name().clone(), rejects.source_snapshot, rejects.max, rejects.writer.clone())
                }),
            })),
        };
        Ok(Self {
            lake,
            settings: planned.settings.clone(),
            now: context.now.into(),
            tracked: planned
                .tracked
                .and_then(|it| Some((it.interval.pinned()?, it.selection.clone(), it.alias.clone()))),
            logic,
            schema: job.target.table.schema().clone(),
        })
    }
}

/// An executor knows only these tables, and could take a third spelling for another of them than the catalog did.
fn check_names(lake: &PinnedLake, case: Case) -> Result<()> {
    let clashes = |a: &TableName, b: &TableName| {
        a != b
            && a.catalog == b.catalog
            && case.same(&a.namespace, &b.namespace)
            && (a.namespace != b.namespace || case.same(&a.name, &b.name))
    };
    let clash = lake.names().find_map(|a| Some((a, lake.names().find(|b| clashes(a, b))?)));
    clash.map_or(Ok(()), |(a, b)| {
        Err(Error::unsupported(format!("on a cluster, using both `{a}` and `{b}`, whose names differ in case,")))
    })
}

/// For an executor.
impl Recipe {
    pub(super) fn scope(&self, engine: &Engine, meter: &Arc<Meter>) -> Scope {
        let mut scope = Scope::new(engine, &self.settings, meter);
        scope.context.now = self.now.into();
        scope
    }

    pub(super) fn new_log(&self) -> Option<RunLog> {
        if let Logic::Component(run) = &self.logic { Some(RunLog::new(&run.logic.limits)) } else { None }
    }

    /// `component` has the bytes of one that is not built in.
    pub(super) async fn plan(&self, scope: &Scope, component: Option<Vec<u8>>, log: Option<&RunLog>) -> Result<Job> {
        let mut binder = Binder::new(scope);
        if let Some((interval, selection, alias)) = self.tracked.clone() {
            binder.track(Tracked { interval: unpin(&interval, &scope.lake).await?, selection, alias });
        }
        let job = match &self.logic {
            Logic::Sql(sql) => planner::plan(&mut binder, sql).await?.ok_or_else(differs)?,
            Logic::Component(run) => run.plan(&mut binder, component, log.ok_or_else(differs)?).await?,
        };
        if job.target.table.schema().as_struct() == self.schema.as_struct() { Ok(job) } else { Err(differs()) }
    }
}

impl ComponentRun {
    async fn plan(&self, binder: &mut Binder, bytes: Option<Vec<u8>>, log: &RunLog) -> Result<Job> {
        let (table, branch) = binder.target(&Sql::table_name(&self.logic.target)).await?;
        let (name, digest) = &self.logic.component;
        let component = match bytes {
            Some(bytes) => Some(Component::new(name, bytes)),
            None => builtin(name, digest),
        };
        let wrong = || Error::new(ErrorKind::Component, format!("component {name} does not have the digest {digest}"));
        let logic = self.logic.with(component.filter(|found| found.digest() == digest).ok_or_else(wrong)?);

        let scope = binder.scope.clone();
        let task =
            scope.engine.sandbox().compile(&logic.component, &logic.limits).await.map_err(serac_core::Error::from)?;
        let guest = Guest { task, log: log.clone(), save_batch: None };
        let target = Target { table, branch, is_altered: false };
        let source = logic.source.as_ref().ok_or_else(differs)?;
        let mut job = planner::component::plan(binder, target, &logic, source, &guest, &self.run_id).await?;
        if let Some((name, source_snapshot, max, writer)) = self.rejects.clone() {
            let table = match scope.lake.load_table(&name, Case::Sensitive).await {
                // A dry run does not create it.
                Err(error) if error.kind == ErrorKind::NotFound => {
                    let name = [name.catalog, name.namespace, name.name];
                    planner::draft(&scope, &name, Rejects::fields().into(), false).await?
                }
                found => found?,
            };
            job.rejects = Some(Rejects { table, max, run_id: self.run_id.clone(), writer, source_snapshot });
        }
        Ok(job)
    }
}

pub(super) fn differs() -> Error {
    Error::new(ErrorKind::Internal, "the machines of the cluster planned the job in different ways")
}
