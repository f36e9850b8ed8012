//! A job's rounds, from the machine that will publish it. It sees descriptions of files, and no row.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use serac_core::ErrorKind;
use serac_core::report::Stage;
use serac_core::spec::Limits;
use serac_lake::changes::ChangeRecord;
use serac_lake::{Scratch, Staging};
use serac_merge::stages::{BUCKETS, Output, PREVIEWED_ROWS};
use serac_merge::{Context, Job, Rejects, Remote, Step};
use serac_sandbox::{Component, RunLog};
use serac_spark::{Error, Result};
use serac_sql::{Cluster, DeclaredFunctions, PlannedFrom, PlannedLogic};
use uuid::Uuid;

use super::positions::StoredPositions;
use super::protocol::{Answer, NextInput, Order, PieceOutput, PieceUsage, Work, build, unreadable};
use super::recipe::{Recipe, builtin, differs};
use super::shuffle::Shuffled;
use super::{Lease, Transport};

#[derive(Debug)]
pub struct Coordinator {
    transport: Arc<dyn Transport>,
}

/// One job that the cluster is to do.
struct Dispatch {
    transport: Arc<dyn Transport>,
    recipe: Recipe,
    guest: Option<(Component, Limits, RunLog)>,
    functions: DeclaredFunctions,
}

struct Rounds<'a> {
    dispatch: &'a Dispatch,
    recipe: Arc<Recipe>,
    job: &'a Job,
    context: &'a Context,
    staging: &'a Staging,
    lease: &'a dyn Lease,
    is_dry: bool,
    components: BTreeMap<String, String>,
    pieces: usize,
    executors: HashSet<Uuid>,
    deleted: Vec<StoredPositions>,
    updated: Vec<StoredPositions>,
    output: Output,
}

impl Coordinator {
    pub fn new(transport: Arc<dyn Transport>) -> Self {
        Self { transport }
    }
}

impl Cluster for Coordinator {
    fn dispatch(&self, job: &Job, context: &Context, planned: PlannedFrom<'_>) -> Result<Option<Arc<dyn Remote>>> {
        if job.steps.iter().any(|step| matches!(step, Step::Load(_))) {
            context.meter.notice("the files are on this machine, so it loads them without the cluster");
            return Ok(None);
        }
        let guest = match planned.logic {
            PlannedLogic::Sql(_) => None,
            PlannedLogic::Component { guest, .. } if guest.save_batch.is_some() => {
                return Err(Error::unsupported("--save-batch on a cluster"));
            }
            PlannedLogic::Component { logic, guest, .. } => {
                Some((logic.component.clone(), logic.limits.clone(), guest.log.clone()))
            }
        };
        let functions = planned.functions.clone();
        let recipe = Recipe::new(job, context, planned)?;
        Ok(Some(Arc::new(Dispatch { transport: self.transport.clone(), recipe, guest, functions })))
    }
}

#[async_trait]
impl Remote for Dispatch {
    async fn run(&self, job: &Job, context: &Context, staging: &Staging, is_dry: bool) -> Result<Output> {
        let pieces = self.transport.executors().await?.clamp(1, BUCKETS);
        let lease = self.transport.lease().await?;
        Scratch::check_outside(lease.folder(), &job.target.table)?;
        // A target that was planned as a draft may have been created since.
        let mut recipe = self.recipe.clone();
        recipe.lake.replace(&job.target.table);
        let mut rounds = Rounds {
            dispatch: self,
            recipe: Arc::new(recipe),
            job,
            context,
            staging,
            lease: &*lease,
            is_dry,
            components: BTreeMap::new(),
            pieces,
            executors: HashSet::new(),
            deleted: Vec::new(),
            updated: Vec::new(),
            output: Output::default(),
        };
        let outcome = rounds.run().await;
        lease.end().await;
        outcome?;
        Ok(rounds.output)
    }
}

impl Rounds<'_> {
    async fn send_components(&mut self) -> Result<()> {
        let Dispatch { guest, functions, .. } = self.dispatch;
        let of_task = guest.iter().map(|(component, ..)| component);
        for component in of_task.chain(functions.values().map(|function| &function.component)) {
            let digest = component.digest();
            if builtin(component.name(), digest).is_none() && !self.components.contains_key(digest) {
                self.components.insert(digest.into(), self.lease.write(component.bytes().into()).await?);
            }
        }
        Ok(())
    }

    async fn run(&mut self) -> Result<()> {
        self.send_components().await?;
        for (step, kind) in self.job.steps.iter().enumerate() {
            let Step::Merge(merge) = kind else {
                self.context.meter.enter(Stage::Apply);
                self.query(step).await?;
                continue;
            };
            self.context.meter.enter(Stage::Source);
            let source = self.query(step).await?;
            self.context.meter.enter(Stage::Apply);
            let passed = self.round(Work::Match { step, source }).await?;
            if merge.lone_targets.is_some() {
                let matched = passed.into_iter().filter_map(|passed| passed.matched).collect();
                self.round(Work::LoneTargets { step, matched }).await?;
            }
        }
        let deleted = std::mem::take(&mut self.deleted);
        let updated = std::mem::take(&mut self.updated);
        if !(self.is_dry || deleted.is_empty() && updated.is_empty()) {
            self.round(Work::Settle { deleted, updated }).await?;
        }
        self.staging.missing().await?.map_or(Ok(()), |location| {
            Err(Error::invalid(format!(
                "an executor wrote {location}, and this machine does not find it; all must reach the same storage"
            )))
        })
    }

    /// Returns the rows of the last stage, if it has shuffled them.
    async fn query(&mut self, step: usize) -> Result<Vec<Shuffled>> {
        let mut earlier = Vec::new();
        let mut plan = None;
        loop {
            let passed = self.round(Work::Query { step, earlier: earlier.clone() }).await?;
            if passed.iter().any(|piece| *plan.get_or_insert_with(|| piece.plan.clone()) != piece.plan) {
                return Err(differs());
            }
            let has_more = passed.iter().any(|piece| piece.has_more_stages);
            let rows = passed.into_iter().filter_map(|piece| piece.rows).collect();
            if !has_more {
                return Ok(rows);
            }
            earlier.push(rows);
        }
    }

    #[tracing::instrument(level = "debug", name = "cluster_round", skip_all)]
    async fn round(&mut self, work: Work) -> Result<Vec<NextInput>> {
        let order = Order {
            build: build()?,
            recipe: self.recipe.clone(),
            components: self.components.clone(),
            is_dry: self.is_dry,
            pieces: self.pieces,
            scratch_folder: self.lease.folder().into(),
            lease: self.lease.id(),
            work,
        };
        let order = serde_json::to_string(&order).map_err(unreadable)?;
        let answers = self.dispatch.transport.run(order, self.pieces).await?;
        // Every answer is taken in before any failure counts, so that all files are known and can be deleted.
        let mut outcomes = Vec::new();
        for answer in answers {
            outcomes.push(self.receive(&answer).await);
        }
        let passed = outcomes.into_iter().collect::<Result<_>>()?;
        let max = self.job.rejects.as_ref().and_then(|rejects| rejects.max);
        Rejects::check_count(max, self.output.result.counts.rejected, || None)?;
        Ok(passed)
    }

    async fn receive(&mut self, answer: &str) -> Result<NextInput> {
        let Answer { executor, outcome, spent } = serde_json::from_str(answer).map_err(unreadable)?;
        self.executors.insert(executor);
        let shuffled = outcome.as_ref().ok().and_then(|made| made.passed.rows.as_ref()).map_or(0, Shuffled::bytes);
        let is_within_limits = self.count(spent, shuffled);
        let passed = self.add(outcome?).await?;
        is_within_limits.map(|()| passed)
    }

    fn count(&self, spent: PieceUsage, bytes_shuffled: u64) -> Result<()> {
        let PieceUsage { guest, functions, scanned, traffic, volume } = spent;
        self.context.meter.count_cluster_use(|used| {
            used.executors = used.executors.max(self.executors.len());
            used.pieces += 1;
            used.bytes_shuffled += bytes_shuffled;
        });
        self.context.meter.scans.add(&scanned);
        self.context.lake.count(traffic, volume);
        let add = |component: &Component, limits: &Limits, log: &RunLog, account| {
            log.add(&account, limits)
                .map_err(|error| Error(error.into()).context(format!("component {}", component.name())))
        };
        // All are counted, also after one that is over a limit.
        let mut outcome = Ok(());
        if let Some(((component, limits, log), account)) = self.dispatch.guest.as_ref().zip(guest) {
            outcome = add(component, limits, log, account);
        }
        for (name, account) in functions {
            let function = self.dispatch.functions.get(&name).ok_or_else(differs)?;
            let log = self.context.meter.function_log(&name, &function.component, &function.limits);
            outcome = outcome.and(add(&function.component, &function.limits, &log, account));
        }
        outcome
    }

    async fn add(&mut self, made: PieceOutput) -> Result<NextInput> {
        let Output { result, data_files, removals } = &mut self.output;
        let files: HashSet<_> =
            made.data_files.iter().chain(&made.delete_files).map(|file| file.path.clone()).collect();
        self.staging.adopt(files);
        if let Some((rejects, staged)) = self.job.rejects.as_ref().zip(made.rejects) {
            self.staging.on(rejects.table.storage()).adopt(staged.locations());
            result.rejects = result.rejects.take().into_iter().chain([staged]).reduce(|earlier, new| earlier.and(new));
        }
        result.counts = result.counts + made.counts;
        result.counters.add(&made.counters);
        for row in made.preview {
            if result.preview.iter().filter(|shown| shown.action == row.action).count() < PREVIEWED_ROWS {
                result.preview.push(row);
            }
        }
        data_files.extend(made.data_files);
        removals.added.extend(made.delete_files);
        removals.removed.extend(made.removed);
        self.deleted.extend(made.deleted);
        self.updated.extend(made.updated);
        if let Some(location) = made.record {
            let damaged = || Error::new(ErrorKind::Storage, format!("{location} is damaged"));
            let bytes = self.lease.read(&location).await?;
            removals.record.extend(ChangeRecord::decode(&bytes).ok_or_else(damaged)?);
        }
        Ok(made.passed)
    }
}
