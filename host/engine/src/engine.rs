use std::path::PathBuf;
use std::sync::Arc;

use datafusion::execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};
use serac_lake::Lake;
use serac_sandbox::Sandbox;

use crate::Result;
use crate::memory::Memory;

#[derive(Clone, Debug, Default)]
pub struct EngineOptions {
    /// What queries and merges may hold together. The default is half of the machine's memory.
    pub memory_bytes: Option<usize>,
    /// How many streams a query or a merge has at once. The default is the number of cores.
    pub threads: Option<usize>,
    /// A program and arguments that call [`serac_sandbox::serve_compilation`]. Without it, this process compiles.
    pub compiler: Option<(PathBuf, Vec<String>)>,
    /// Where compiled components are kept. The default is in the lake's home.
    pub cache: Option<PathBuf>,
}

/// What all sessions and tasks of a process share. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Engine {
    lake: Arc<Lake>,
    sandbox: Sandbox,
    pub(crate) runtime: Arc<RuntimeEnv>,
    pub(crate) workers: usize,
}

impl Engine {
    pub fn new(lake: Lake, options: EngineOptions) -> Result<Self> {
        let mut sandbox = Sandbox::new(Some(options.cache.unwrap_or_else(|| lake.config().home.join("compiled"))))?;
        if let Some((program, arguments)) = options.compiler {
            sandbox = sandbox.with_compiler(program, arguments);
        }
        let mut runtime = RuntimeEnvBuilder::new();
        if let Some(bytes) = options.memory_bytes.or_else(|| Some(machine_memory()? / 2)) {
            runtime = runtime.with_memory_pool(Arc::new(Memory::new(bytes)));
        }
        let workers = options.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        Ok(Self { lake: Arc::new(lake), sandbox, runtime: runtime.build_arc()?, workers })
    }

    pub fn lake(&self) -> &Lake {
        &self.lake
    }

    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }
}

fn machine_memory() -> Option<usize> {
    let info = std::fs::read_to_string("/proc/meminfo").ok()?;
    info.strip_prefix("MemTotal:")?.split_whitespace().next()?.parse::<usize>().ok()?.checked_mul(1024)
}
