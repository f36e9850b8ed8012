use std::fmt;
use std::sync::Arc;

use crate::batch::PlannedColumns;
use crate::failure::detail;
use crate::guest_store::{GuestStore, Program};
use crate::random::{Seed, SeededRandom};
use crate::usage::answer_bytes;
use crate::{Actions, Plan, Result, RunLog, TaskBatch, TaskContext, Usage, World, wire};

/// A task that is ready to run, with the limits that its instances get.
#[derive(Clone)]
pub struct CompiledTask(Program);

impl CompiledTask {
    pub(crate) fn new(program: Program) -> Result<Self> {
        wire::TaskIndices::new(&program.code).map_err(|error| World::Task.refusal(&detail(&error)))?;
        Ok(Self(program))
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn digest(&self) -> &str {
        &self.0.digest
    }

    /// Starts an instance, with random numbers of its own, and asks for its plan.
    ///
    /// The caller must check that all instances of a run have equal plans.
    pub async fn open(&self, context: &TaskContext, log: &RunLog) -> Result<Instance> {
        self.open_seeded(context, Seed::fresh(), log).await
    }

    pub(crate) async fn open_seeded(&self, context: &TaskContext, seed: Seed, log: &RunLog) -> Result<Instance> {
        self.start(context, seed, log).await.map_err(|error| error.in_component(self.name()))
    }

    async fn start(&self, context: &TaskContext, seed: Seed, log: &RunLog) -> Result<Instance> {
        let mut store = GuestStore::new(&self.0, context.run_timestamp_micros, SeededRandom::new(&seed), log);
        let mut request = context.encode()?;
        request.options.extend(store.options());
        let guest = store.instantiate(&self.0, World::Task, |store, instance| wire::Task::new(store, instance)).await?;
        let answer =
            store.call("open", async |store| guest.serac_task_logic().call_open(store, &request).await).await?;
        let plan = Plan::decode(answer, context)?;
        let columns = PlannedColumns::new(&plan, context)?;
        Ok(Instance { name: Arc::clone(&self.0.name), store, guest, plan, columns, seed })
    }
}

impl fmt::Debug for CompiledTask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CompiledTask")
            .field("name", &self.name())
            .field("digest", &self.digest())
            .finish_non_exhaustive()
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
        self.store.count_output(answer_bytes(&answer))?;
        let actions = Actions::decode(answer, batch, &self.columns.written)?;
        self.store.run_log().admit_counters(actions.counters.0.keys())?;
        Ok(actions)
    }
}

impl fmt::Debug for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Instance").field("name", &self.name).field("plan", &self.plan).finish_non_exhaustive()
    }
}
