//! A component of SQL functions. The contract is `wit/function.wit`.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;

use arrow::array::ArrayRef;

use crate::columns::{decode_columns, encode_columns, wire_length};
use crate::failure::detail;
use crate::guest_store::{GuestStore, Program};
use crate::random::SeededRandom;
use crate::signature::decode_signatures;
use crate::usage::array_bytes;
use crate::{Error, Result, RunLog, Signature, World, wire};

/// Functions that are ready to run, with the limits that their instances get.
#[derive(Clone)]
pub struct CompiledFunctions(Program);

/// One opened copy, with a memory of its own.
pub struct FunctionInstance {
    name: Arc<str>,
    store: GuestStore,
    guest: wire::Function,
    signatures: Vec<Signature>,
}

impl CompiledFunctions {
    pub(crate) fn new(program: Program) -> Result<Self> {
        wire::FunctionIndices::new(&program.code).map_err(|error| World::Function.refusal(&detail(&error)))?;
        Ok(Self(program))
    }

    /// The caller must check that all instances have equal signatures.
    pub async fn open(&self, log: &RunLog) -> Result<FunctionInstance> {
        self.start(log).await.map_err(|error| error.in_component(&self.0.name))
    }

    async fn start(&self, log: &RunLog) -> Result<FunctionInstance> {
        let mut store = GuestStore::new(&self.0, 0, SeededRandom::fixed(), log);
        let guest =
            store.instantiate(&self.0, World::Function, |store, instance| wire::Function::new(store, instance)).await?;
        let options = store.options();
        let functions = guest.serac_task_functions();
        let written = store.call("describe", async |store| functions.call_describe(store, &options).await).await?;
        Ok(FunctionInstance { name: self.0.name.clone(), store, guest, signatures: decode_signatures(written)? })
    }
}

impl FunctionInstance {
    pub fn signatures(&self) -> &[Signature] {
        &self.signatures
    }

    /// It is not after a trap, a broken limit or a dropped call.
    pub fn is_usable(&self) -> bool {
        self.store.is_usable()
    }

    /// The results of the function with this index.
    ///
    /// The future is boxed so that its copying of buffers is compiled here, and not in a caller that is built for size.
    pub fn call<'a>(
        &'a mut self,
        index: usize,
        arguments: &'a [ArrayRef],
        rows: usize,
    ) -> Pin<Box<dyn Future<Output = Result<ArrayRef>> + Send + 'a>> {
        Box::pin(
            async move { self.compute(index, arguments, rows).await.map_err(|error| error.in_component(&self.name)) },
        )
    }

    async fn compute(&mut self, index: usize, arguments: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
        let signature = self.signatures.get(index).ok_or_else(|| Error::host("there is no such function"))?;
        let request = wire::Arguments {
            length: wire_length(rows)?,
            values: encode_columns(arguments, &signature.parameters, rows, None)?,
            options: Vec::new(),
        };
        let index = wire_length(index)?;
        let functions = self.guest.serac_task_functions();
        let answer =
            self.store.call(&signature.name, async |store| functions.call_call(store, index, &request).await).await?;
        self.store.count_output(answer.values.iter().map(array_bytes).sum())?;
        wire::refuse_options(&answer.options)?;
        let mut columns = decode_columns(answer.values, std::slice::from_ref(&signature.returns), rows)?;
        columns.pop().ok_or_else(|| Error::host("a function's result was lost"))
    }
}

impl fmt::Debug for CompiledFunctions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CompiledFunctions").field("name", &self.0.name).finish_non_exhaustive()
    }
}

impl fmt::Debug for FunctionInstance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FunctionInstance").field("name", &self.name).finish_non_exhaustive()
    }
}

#[cfg(test)]
impl CompiledFunctions {
    pub(crate) fn with_files(&self, files: crate::files::Files) -> Self {
        Self(Program { files, ..self.0.clone() })
    }
}
