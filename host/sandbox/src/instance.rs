use std::fmt;
use std::sync::Arc;

use serac_core::secrets;
use serac_core::spec::Limits;

use crate::batch::PlannedColumns;
use crate::guest_store::GuestStore;
use crate::link::{LinkedTask, wrong_world};
use crate::random::Seed;
use crate::text::excerpt;
use crate::usage::answer_bytes;
use crate::{Actions, Component, Error, ErrorKind, Plan, Result, RunLog, TaskBatch, TaskContext, Usage, wire};

/// A component that is ready to run, with the limits that its instances get.
#[derive(Clone)]
pub struct CompiledTask {
    name: Arc<str>,
    digest: Arc<str>,
    task: LinkedTask,
    limits: Limits,
}

impl CompiledTask {
    pub(crate) fn new(component: &Component, task: LinkedTask, limits: &Limits) -> Self {
        Self { name: component.name().into(), digest: component.digest().into(), task, limits: limits.clone() }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// Starts an instance, with random numbers of its own, and asks for its plan.
    ///
    /// The caller must check that all instances of a run have equal plans.
    pub async fn open(&self, context: &TaskContext, log: &RunLog) -> Result<Instance> {
        self.open_seeded(context, Seed::fresh(), log).await
    }

    pub(crate) async fn open_seeded(&self, context: &TaskContext, seed: Seed, log: &RunLog) -> Result<Instance> {
        self.start(context, seed, log).await.map_err(|error| error.in_component(&self.name))
    }

    async fn start(&self, context: &TaskContext, seed: Seed, log: &RunLog) -> Result<Instance> {
        let request = context.encode()?;
        let mut store = GuestStore::new(self.task.engine(), &self.limits, context, &seed, log);
        let guest = store
            .call("start-up", async |store| {
                let instance = self.task.instance_pre().instantiate_async(&mut *store).await?;
                Ok(wire::Task::new(store, &instance))
            })
            .await?
            .map_err(|error| wrong_world(&excerpt(&format!("{error:#}"))))?;
        let answer =
            store.call("open", async |store| guest.serac_task_logic().call_open(store, &request).await).await?;
        let plan = Plan::decode(answer.map_err(guest_error)?, context)?;
        let columns = PlannedColumns::new(&plan, context)?;
        Ok(Instance { name: Arc::clone(&self.name), store, guest, plan, columns, seed })
    }
}

impl fmt::Debug for CompiledTask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CompiledTask").field("name", &self.name).field("digest", &self.digest).finish_non_exhaustive()
    }
}

/// One opened copy of a task, with a memory of its own.
pub struct Instance {
    name: Arc<str>,
    store: GuestStore,
    guest: wire::Task,
    plan: Plan,
    columns: PlannedColumns,
    seed: Seed,
}

impl Instance {
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub fn seed(&self) -> &Seed {
        &self.seed
    }

    pub fn usage(&self) -> Usage {
        self.store.usage()
    }

    /// After a trap, a broken limit or a dropped call, the instance refuses further batches.
    pub async fn apply(&mut self, batch: &TaskBatch) -> Result<Actions> {
        self.decide(batch).await.map_err(|error| error.in_component(&self.name))
    }

    async fn decide(&mut self, batch: &TaskBatch) -> Result<Actions> {
        let request = batch.encode(&self.columns.source, &self.columns.target, self.plan.takes_repeats)?;
        self.apply_encoded(request, batch).await
    }

    /// Only the flags of `batch` are read.
    pub(crate) async fn apply_encoded(&mut self, request: wire::Batch, batch: &TaskBatch) -> Result<Actions> {
        let logic = self.guest.serac_task_logic();
        let answer = self.store.call("apply", async move |store| logic.call_apply(store, &request).await).await?;
        let answer = answer.map_err(guest_error)?;
        self.store.count_output(answer_bytes(&answer))?;
        Actions::decode(answer, batch, &self.columns.written)
    }
}

impl fmt::Debug for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Instance").field("name", &self.name).field("plan", &self.plan).finish_non_exhaustive()
    }
}

fn guest_error(message: String) -> Error {
    Error::new(ErrorKind::Guest, excerpt(&secrets::hidden(message)))
}
