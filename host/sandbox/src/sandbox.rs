use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::OnceCell;
use wasmtime::component::{Component as MachineCode, Linker};
use wasmtime::{Config, Engine, WasmBacktraceDetails, WasmFeatures};

use crate::cache::DiskCache;
use crate::guest_store::GuestState;
use crate::limits::{Breach, STACK_BYTES};
use crate::link::{LinkedTask, link};
use crate::log::excerpt;
use crate::{CompiledTask, Component, Error, Limits, Result, wasi};

/// How often a running guest checks its deadline and lets other work have its thread.
const EPOCH: Duration = Duration::from_millis(10);

/// Host functions run on the guest's stack, above what the guest itself may use.
const HOST_STACK_BYTES: usize = 1 << 20;

/// Compiles components and remembers the results. Make one for a process; clones share it.
#[derive(Clone)]
pub struct Sandbox(Arc<Shared>);

struct Shared {
    engine: Engine,
    linker: Linker<GuestState>,
    disk: Option<DiskCache>,
    /// By digest. Callers that want one component at the same time wait on its cell for a single compilation.
    tasks: Mutex<HashMap<String, Arc<OnceCell<LinkedTask>>>>,
}

impl Sandbox {
    /// Compiled code is kept in `cache_dir`, and run from there unchecked: nobody else may be able to write to it.
    pub fn new(cache_dir: Option<PathBuf>) -> Result<Self> {
        let cannot_start = |error: wasmtime::Error| Error::host(format!("cannot start the sandbox: {error:#}"));
        let engine = Engine::new(&engine_config()).map_err(cannot_start)?;
        let linker = wasi::linker(&engine).map_err(cannot_start)?;
        start_epoch_timer(&engine).map_err(|error| cannot_start(error.into()))?;
        let disk = cache_dir.map(|folder| DiskCache::new(folder, &engine));
        Ok(Self(Arc::new(Shared { engine, linker, disk, tasks: Mutex::default() })))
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
        let cell = {
            let mut tasks = self.0.tasks.lock().unwrap_or_else(PoisonError::into_inner);
            Arc::clone(tasks.entry(component.digest().to_owned()).or_default())
        };
        let build = || async {
            let (shared, component) = (Arc::clone(&self.0), component.clone());
            tokio::task::spawn_blocking(move || shared.load_or_compile(&component))
                .await
                .map_err(|error| Error::host(format!("the compiler stopped: {error}")))?
        };
        cell.get_or_try_init(build).await.cloned()
    }
}

impl Shared {
    fn load_or_compile(&self, component: &Component) -> Result<LinkedTask> {
        if let Some(code) = self.disk.as_ref().and_then(|disk| disk.load(component.digest())) {
            return link(&self.linker, &code);
        }
        let code = MachineCode::from_binary(&self.engine, component.bytes()).map_err(|error| {
            Error::invalid_component(format!("it does not compile: {}", excerpt(&format!("{error:#}"))))
        })?;
        let task = link(&self.linker, &code)?;
        if let Some(disk) = &self.disk {
            // Without the entry the next run is slower, and no less right.
            let _ = disk.store(component.digest(), &code);
        }
        Ok(task)
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sandbox").finish_non_exhaustive()
    }
}

fn engine_config() -> Config {
    let unneeded =
        WasmFeatures::MEMORY64 | WasmFeatures::THREADS | WasmFeatures::SHARED_EVERYTHING_THREADS | WasmFeatures::GC;
    let mut config = Config::new();
    config
        .wasm_features(unneeded, false)
        .relaxed_simd_deterministic(true)
        .epoch_interruption(true)
        .max_wasm_stack(STACK_BYTES)
        .async_stack_size(STACK_BYTES + HOST_STACK_BYTES)
        // Left alone, this follows an environment variable, and the cache's key would follow it too.
        .wasm_backtrace_details(WasmBacktraceDetails::Disable);
    config
}

/// A thread rather than a task, because guests may occupy every worker of the runtime. It ends with the engine.
fn start_epoch_timer(engine: &Engine) -> std::io::Result<()> {
    let engine = engine.weak();
    let tick = move || {
        while engine.upgrade().inspect(Engine::increment_epoch).is_some() {
            std::thread::sleep(EPOCH);
        }
    };
    std::thread::Builder::new().name("serac-epoch".into()).spawn(tick).map(drop)
}
