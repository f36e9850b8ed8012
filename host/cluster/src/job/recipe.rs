//! All that an executor needs to plan the job that the coordinator planned.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use serac_core::names::Case;
use serac_core::{Cancellation, ErrorKind, SnapshotId, TableName};
use serac_lake::PinnedLake;
use serac_lake::spec::SchemaRef;
use serac_merge::{Context, Guest, Job, Meter, Rejects, Target};
use serac_sandbox::{Component, RunLog};
use serac_source::PinnedInterval;
use serac_source::iceberg::unpin;
use serac_spark::{Error, Result, Settings, Sql};
use serac_sql::{
    Binder, ComponentFunction, ComponentLogic, Engine, PlannedFrom, PlannedLogic, Scope, Selection, Tracked, planner,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Deserialize, Serialize)]
pub struct Recipe {
    pub(super) lake: PinnedLake,
    settings: Settings,
    now: SystemTime,
    tracked: Option<(PinnedInterval, Selection, Option<String>)>,
    logic: Logic,
    functions: BTreeMap<String, ComponentFunction<Pinned>>,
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
    /// It has a `source`.
    logic: ComponentLogic<Pinned>,
    run_id: String,
    /// With the source's snapshot, the most rows, and what the table calls the task.
    rejects: Option<(TableName, Option<SnapshotId>, Option<u64>, String)>,
}

#[derive(Clone, Deserialize, Serialize)]
struct Pinned {
    name: String,
    digest: String,
}

impl Pinned {
    fn of(component: &Component) -> Self {
        Self { name: component.name().into(), digest: component.digest().into() }
    }
}

/// The bytes of those that are not built in, by their digests.
#[derive(Default)]
pub(super) struct Components(pub BTreeMap<String, Bytes>);

impl Components {
    fn get(&self, Pinned { name, digest }: &Pinned) -> Result<Component> {
        let component = match self.0.get(digest) {
            Some(bytes) => Some(Component::new(name, bytes.clone())),
            None => builtin(name, digest),
        };
        let wrong = || Error::new(ErrorKind::Component, format!("component {name} does not have the digest {digest}"));
        component.filter(|found| found.digest() == digest).ok_or_else(wrong)
    }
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
                logic: logic.with(Pinned::of(&logic.component)),
                run_id: run_id.into(),
                rejects: job.rejects.as_ref().map(|rejects| {
                    (rejects.table.name().clone(), rejects.source_snapshot, rejects.max, rejects.writer.clone())
                }),
            })),
        };
        let cpu_time_left = serac_sandbox::cpu_time_left();
        let pinned = |(name, function): (String, ComponentFunction)| {
            let mut function = function.with(Pinned::of(&function.component));
            function.limits.cpu_time = cpu_time_left;
            (name, function)
        };
        Ok(Self {
            lake,
            settings: planned.settings.clone(),
            now: context.now.into(),
            tracked: planned
                .tracked
                .and_then(|it| Some((it.interval.pinned()?, it.selection.clone(), it.alias.clone()))),
            logic,
            functions: planned.functions.into_iter().map(pinned).collect(),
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
    pub(super) fn scope(
        &self,
        engine: &Engine,
        meter: &Arc<Meter>,
        components: &Components,
        stop: &Cancellation,
    ) -> Result<Scope> {
        let mut functions = BTreeMap::new();
        for (name, function) in &self.functions {
            functions.insert(name.clone(), function.with(components.get(&function.component)?));
        }
        let mut scope = Scope::new(engine, &self.settings, meter).with_functions(functions);
        scope.context.now = self.now.into();
        scope.context.cancellation = stop.clone();
        Ok(scope)
    }

    pub(super) fn new_log(&self) -> Option<RunLog> {
        if let Logic::Component(run) = &self.logic { Some(RunLog::new(&run.logic.limits)) } else { None }
    }

    pub(super) async fn plan(&self, scope: &Scope, components: &Components, log: Option<&RunLog>) -> Result<Job> {
        let mut binder = Binder::new(scope);
        if let Some((interval, selection, alias)) = self.tracked.clone() {
            binder.track(Tracked { interval: unpin(&interval, &scope.lake).await?, selection, alias });
        }
        let job = match &self.logic {
            Logic::Sql(sql) => planner::plan(&mut binder, sql).await?.ok_or_else(differs)?,
            Logic::Component(run) => run.plan(&mut binder, components, log.ok_or_else(differs)?).await?,
        };
        if job.target.table.schema().as_struct() == self.schema.as_struct() { Ok(job) } else { Err(differs()) }
    }
}

impl ComponentRun {
    async fn plan(&self, binder: &mut Binder, components: &Components, log: &RunLog) -> Result<Job> {
        let (table, branch) = binder.target(&Sql::table_name(&self.logic.target)).await?;
        let logic = self.logic.with(components.get(&self.logic.component)?);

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
