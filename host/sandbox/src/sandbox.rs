use std::fmt;
use std::hash::Hash;
use std::path::PathBuf;
use std::sync::Arc;

use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use serac_core::spec::Limits;
use tokio::sync::OnceCell;
use wasmtime::Engine;
use wasmtime::component::Linker;

use crate::cache::DiskCache;
use crate::compiler::{Compiler, off_thread};
use crate::engine::{cannot_start, new_engine, start_epoch_timer};
use crate::guest_store::{GuestState, Linked, Program};
use crate::limits::Breach;
use crate::link::{link, linker};
use crate::{CompiledFunctions, CompiledTask, Component, Result, World, precompiled};

/// A server meets components and stack sizes without end. One that is forgotten comes back from the disk.
const REMEMBERED_COMPONENTS: u64 = 64;
const REMEMBERED_RUNTIMES: u64 = 8;

/// Compiles components and remembers the results. Make one for a process; clones share it.
#[derive(Clone)]
pub struct Sandbox {
    cache_dir: Option<PathBuf>,
    private_cache_dir: Option<PathBuf>,
    precompiled: Option<PathBuf>,
    compiler: Compiler,
    /// By stack size, which wasmtime fixes for a whole engine.
    runtimes: Cache<usize, Arc<Runtime>>,
}

struct Runtime {
    engine: Engine,
    linker: Linker<GuestState>,
    /// By digest. Callers that want one component at the same time wait on its cell for a single compilation.
    linked: Cache<String, Arc<OnceCell<Linked>>>,
}

impl Sandbox {
    /// Compiled code is kept in `cache_dir`, which is made private. If others can write to it, it is not used.
    pub fn new(cache_dir: Option<PathBuf>) -> Result<Self> {
        Ok(Self {
            cache_dir,
            private_cache_dir: None,
            precompiled: None,
            compiler: Compiler::InProcess,
            runtimes: most_recent(REMEMBERED_RUNTIMES),
        })
    }

    /// Compiles in a child process, which can be held to the compile limits. With these arguments, `program` must
    /// call [`serve_compilation`](crate::serve_compilation).
    pub fn with_compiler(self, program: PathBuf, args: Vec<String>) -> Self {
        Self { compiler: Compiler::Child { program, args }, ..self }
    }

    /// Keeps here the code of all but built-in and shared components, so that a quick start tells no other party that
    /// this one has the same bytes.
    pub fn with_private_cache(self, folder: Option<PathBuf>) -> Self {
        Self { private_cache_dir: folder, ..self }
    }

    /// Takes what a [`Precompiler`](crate::Precompiler) made from this folder. That is native code, so whoever can write
    /// there can do all that this process can.
    pub fn with_precompiled(self, folder: Option<PathBuf>) -> Self {
        Self { precompiled: folder, ..self }
    }

    /// Every instance of the result runs within `limits`.
    pub async fn compile(&self, component: &Component, limits: &Limits) -> Result<CompiledTask> {
        let task = self.program(component, World::Task, limits).await.and_then(CompiledTask::new);
        task.map_err(|error| error.in_component(component.name()))
    }

    /// The same for a component of SQL functions.
    pub async fn compile_functions(&self, component: &Component, limits: &Limits) -> Result<CompiledFunctions> {
        let functions = self.program(component, World::Function, limits).await.and_then(CompiledFunctions::new);
        functions.map_err(|error| error.in_component(component.name()))
    }

    async fn program(&self, component: &Component, world: World, limits: &Limits) -> Result<Program> {
        let size = component.bytes().len();
        if size > limits.component_bytes {
            return Err(Breach::ComponentSize { limit: limits.component_bytes, size }.into());
        }
        let outline = component.outline()?;
        outline.require(world)?;
        let start = || Runtime::new(limits.stack_bytes).map(Arc::new);
        let runtime = self.runtimes.try_get_with(limits.stack_bytes, start).map_err(Arc::unwrap_or_clone)?;
        let cell = runtime.linked.get_with_by_ref(component.digest(), Arc::default);
        let code = cell.get_or_try_init(|| self.load_or_compile(&runtime, component, limits)).await?;
        Ok(Program {
            name: component.name().into(),
            digest: component.digest().into(),
            code: code.clone(),
            files: outline.files,
            limits: limits.clone(),
        })
    }

    async fn load_or_compile(&self, runtime: &Runtime, component: &Component, limits: &Limits) -> Result<Linked> {
        if let Some(folder) = &self.precompiled
            && let Some(code) = precompiled::load(&runtime.engine, folder, component.digest())?
        {
            return link(&runtime.linker, &code);
        }
        let disk = self.disk_cache(runtime, component);
        let digest = component.digest().to_owned();
        if let Some(code) = off_thread(move || disk?.load(&digest)).await? {
            return link(&runtime.linker, &code);
        }
        let code = self.compiler.compile(&runtime.engine, component, limits).await?;
        let linked = link(&runtime.linker, &code)?;
        let disk = self.disk_cache(runtime, component);
        let digest = component.digest().to_owned();
        // Without the entry the next run is slower, and no less right.
        let _ = off_thread(move || disk.map(|disk| disk.store(&digest, &code))).await;
        Ok(linked)
    }

    fn disk_cache(&self, runtime: &Runtime, component: &Component) -> Option<DiskCache> {
        let is_common = ["builtin:", "shared:"].iter().any(|prefix| component.name().starts_with(prefix));
        let folder = self.private_cache_dir.as_ref().filter(|_| !is_common).or(self.cache_dir.as_ref())?;
        Some(DiskCache::new(folder.clone(), &runtime.engine))
    }
}

impl Runtime {
    fn new(stack_bytes: usize) -> Result<Self> {
        let engine = new_engine(stack_bytes)?;
        let linker = linker(&engine).map_err(cannot_start)?;
        start_epoch_timer(&engine)?;
        Ok(Self { engine, linker, linked: most_recent(REMEMBERED_COMPONENTS) })
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sandbox").finish_non_exhaustive()
    }
}

fn most_recent<K: Eq + Hash + Send + Sync + 'static, V: Clone + Send + Sync + 'static>(capacity: u64) -> Cache<K, V> {
    Cache::builder().max_capacity(capacity).eviction_policy(EvictionPolicy::lru()).build()
}
