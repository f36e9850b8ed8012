//! The instances of one component, which the threads of a statement share.

use std::sync::Mutex;

use arrow::array::{Array, ArrayRef};
use serac_core::{Cancellation, ErrorKind, lock};
use serac_merge::{Context, guest_batches};
use serac_sandbox::{CompiledFunctions, FunctionInstance, RunLog, Sandbox, Signature};
use serac_spark::{Error, Result};
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::Semaphore;

use super::ComponentFunction;

#[derive(Debug)]
pub(super) struct Instances {
    first: ComponentFunction,
    code: CompiledFunctions,
    signatures: Vec<Signature>,
    log: RunLog,
    idle: Mutex<Vec<FunctionInstance>>,
    /// One for each worker, which bounds the memory of all instances together.
    turns: Semaphore,
    runtime: Handle,
    cancellation: Cancellation,
}

impl Instances {
    pub async fn open(
        context: &Context,
        sandbox: &Sandbox,
        function: &ComponentFunction,
        log: RunLog,
    ) -> serac_core::Result<Self> {
        let runtime = Handle::current();
        if runtime.runtime_flavor() != RuntimeFlavor::MultiThread {
            return Err(serac_core::Error::internal("component functions need a runtime with several threads"));
        }
        let code = sandbox.compile_functions(&function.component, &function.limits).await?;
        let instance = code.open(&log).await?;
        Ok(Self {
            first: function.clone(),
            code,
            signatures: instance.signatures().into(),
            log,
            idle: Mutex::new(vec![instance]),
            turns: Semaphore::new(context.workers.max(1)),
            runtime,
            cancellation: context.cancellation.clone(),
        })
    }

    pub fn compute_for(&self, function: &ComponentFunction) -> bool {
        self.first.component.digest() == function.component.digest() && self.first.limits == function.limits
    }

    pub fn signatures(&self) -> &[Signature] {
        &self.signatures
    }

    /// Expressions are not asynchronous, so this blocks. The runtime's other work moves to another thread meanwhile.
    pub fn compute(&self, index: usize, arguments: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
        let work = self.cancellation.interrupt(Box::pin(self.in_batches(index, arguments, rows)));
        let mut parts = tokio::task::block_in_place(|| self.runtime.block_on(work))?;
        if parts.len() == 1 {
            return Ok(parts.remove(0));
        }
        Ok(arrow::compute::concat(&parts.iter().map(AsRef::as_ref).collect::<Vec<&dyn Array>>())?)
    }

    async fn in_batches(&self, index: usize, arguments: &[ArrayRef], rows: usize) -> serac_core::Result<Vec<ArrayRef>> {
        let _turn = self.turns.acquire().await.map_err(serac_core::Error::internal)?;
        let mut instance = self.take().await?;
        let calls = async {
            let mut parts = Vec::new();
            for run in guest_batches(arguments, rows) {
                let batch: Vec<_> = arguments.iter().map(|values| values.slice(run.start, run.len())).collect();
                parts.push(instance.call(index, &batch, run.len()).await?);
            }
            Ok(parts)
        };
        let parts = calls.await;
        if instance.is_usable() {
            lock(&self.idle).push(instance);
        }
        parts
    }

    async fn take(&self) -> serac_core::Result<FunctionInstance> {
        if let Some(instance) = lock(&self.idle).pop() {
            return Ok(instance);
        }
        let instance = self.code.open(&self.log).await?;
        if instance.signatures() != self.signatures {
            let name = self.first.component.name();
            return Err(Error::new(
                ErrorKind::Component,
                format!("component {name}: its instances declare different functions"),
            )
            .into());
        }
        Ok(instance)
    }
}
