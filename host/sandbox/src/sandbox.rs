use std::collections::HashMap;
use std::fmt;
use std::hash::Hash;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use tokio::sync::OnceCell;
use wasmtime::Engine;
use wasmtime::component::Linker;

use crate::cache::DiskCache;
use crate::compiler::Compiler;
use crate::engine::{cannot_start, new_engine, start_epoch_timer};
use crate::guest_store::GuestState;
use crate::limits::Breach;
use crate::link::{LinkedTask, link};
use crate::log::lock;
use crate::{CompiledTask, Component, Error, Limits, Result, precompiled, wasi};

/// A server meets components and stack sizes without end. One that is forgotten comes back from the disk.
const REMEMBERED_TASKS: usize = 64;
const REMEMBERED_RUNTIMES: usize = 8;

/// Compiles components and remembers the results. Make one for a process; clones share it.
#[derive(Clone)]
pub struct Sandbox {
    cache_dir: Option<PathBuf>,
    precompiled: Option<PathBuf>,
    compiler: Compiler,
    /// By stack size, which wasmtime fixes for a whole engine.
    runtimes: Arc<Mutex<HashMap<usize, Arc<Runtime>>>>,
}

struct Runtime {
    engine: Engine,
    linker: Linker<GuestState>,
    disk: Option<DiskCache>,
    /// By digest. Callers that want one component at the same time wait on its cell for a single compilation.
    tasks: Mutex<HashMap<String, Arc<OnceCell<LinkedTask>>>>,
}

impl Sandbox {
    /// Compiled code is kept in `cache_dir`, which is made private. If others can write to it, it is not used.
    pub fn new(cache_dir: Option<PathBuf>) -> Result<Self> {
        Ok(Self { cache_dir, precompiled: None, compiler: Compiler::InProcess, runtimes: Arc::default() })
    }

    /// Compiles in a child process, which can be held to the compile limits. With these arguments, `program` must
    /// call [`serve_compilation`](crate::serve_compilation).
    pub fn with_compiler(self, program: PathBuf, args: Vec<String>) -> Self {
        Self { compiler: Compiler::Child { program, args }, ..self }
    }

    /// Takes what a [`Precompiler`](crate::Precompiler) made from this folder. That is native code, so whoever can write
    /// there can do all that this process can.
    pub fn with_precompiled(self, folder: Option<PathBuf>) -> Self {
        Self { precompiled: folder, ..self }
    }

    /// Every instance of the result runs within `limits`.
    pub async fn compile(&self, component: &Component, limits: &Limits) -> Result<CompiledTask> {
        let task = self.linked(component, limits).await.map_err(|error| error.in_component(component.name()))?;
        Ok(CompiledTask::new(component, task, limits))
    }

    async fn linked(&self, component: &Component, limits: &Limits) -> Result<LinkedTask> {
        let size = component.bytes().len();
        if size > limits.component_bytes {
            return Err(Breach::ComponentSize { limit: limits.component_bytes, size }.into());
        }
        component.check_header()?;
        let runtime = remember(&self.runtimes, limits.stack_bytes, REMEMBERED_RUNTIMES, || {
            Runtime::new(limits.stack_bytes, self.cache_dir.clone())
        })?;
        let cell = remember(&runtime.tasks, component.digest().to_owned(), REMEMBERED_TASKS, || Ok(OnceCell::new()))?;
        cell.get_or_try_init(|| self.load_or_compile(&runtime, component, limits)).await.cloned()
    }

    async fn load_or_compile(
        &self,
        runtime: &Arc<Runtime>,
        component: &Component,
        limits: &Limits,
    ) -> Result<LinkedTask> {
        if let Some(folder) = &self.precompiled
            && let Some(code) = precompiled::load(&runtime.engine, folder, component.digest())?
        {
            return link(&runtime.linker, &code);
        }
        let (shared, digest) = (Arc::clone(runtime), component.digest().to_owned());
        if let Some(code) = off_thread(move || shared.disk.as_ref()?.load(&digest)).await? {
            return link(&runtime.linker, &code);
        }
        let code = self.compiler.compile(&runtime.engine, component, limits).await?;
        let task = link(&runtime.linker, &code)?;
        let (shared, digest) = (Arc::clone(runtime), component.digest().to_owned());
        // Without the entry the next run is slower, and no less right.
        let _ = off_thread(move || shared.disk.as_ref().map(|disk| disk.store(&digest, &code))).await;
        Ok(task)
    }
}

impl Runtime {
    fn new(stack_bytes: usize, cache_dir: Option<PathBuf>) -> Result<Self> {
        let engine = new_engine(stack_bytes)?;
        let linker = wasi::linker(&engine).map_err(cannot_start)?;
        start_epoch_timer(&engine)?;
        let disk = cache_dir.map(|folder| DiskCache::new(folder, &engine));
        Ok(Self { engine, linker, disk, tasks: Mutex::default() })
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sandbox").finish_non_exhaustive()
    }
}

fn remember<K: Eq + Hash, V>(
    known: &Mutex<HashMap<K, Arc<V>>>,
    key: K,
    capacity: usize,
    make: impl FnOnce() -> Result<V>,
) -> Result<Arc<V>> {
    let mut known = lock(known);
    if let Some(value) = known.get(&key) {
        return Ok(Arc::clone(value));
    }
    let value = Arc::new(make()?);
    if known.len() >= capacity {
        known.retain(|_, value| Arc::strong_count(value) > 1);
    }
    known.insert(key, Arc::clone(&value));
    Ok(value)
}

pub(crate) async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::host(format!("the compiler stopped: {error}")))
}
