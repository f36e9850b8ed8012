use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use datafusion::execution::memory_pool::MemoryLimit;
use datafusion::execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};
use serac_core::spec::{Limits, parse_text_limits};
use serac_core::{Audience, Error, Resources, Result};
use serac_lake::Lake;
use serac_merge::Memory;
use serac_sandbox::Sandbox;

use crate::Cluster;

#[derive(Clone, Debug, Default)]
pub struct EngineOptions {
    /// What queries and merges may hold together. The default follows from what the machine or its cgroup has.
    pub memory_bytes: Option<usize>,
    /// How many streams a query or a merge has at once. The default follows likewise.
    pub threads: Option<usize>,
    /// A program and arguments that call [`serac_sandbox::serve_compilation`]. Without it, this process compiles.
    pub compiler: Option<(PathBuf, Vec<String>)>,
    /// Where compiled components are kept. The default is in the lake's home.
    pub cache: Option<PathBuf>,
    /// The same for all but built-in and shared ones, if those are to be kept apart.
    pub private_cache: Option<PathBuf>,
    /// A folder of machine code that is trusted as this program is.
    pub precompiled: Option<PathBuf>,
    /// For whom reports and notices are worded.
    pub audience: Audience,
    /// The most that a function's `LIMITS` may ask for.
    pub ceilings: Option<Limits>,
}

/// What all sessions and tasks of a process share. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Engine {
    pub(crate) lake: Arc<Lake>,
    sandbox: Sandbox,
    pub(crate) runtime: Arc<RuntimeEnv>,
    pub(crate) workers: usize,
    audience: Audience,
    ceilings: Option<Limits>,
    pub(crate) cluster: Option<Arc<dyn Cluster>>,
}

impl Engine {
    pub fn new(mut lake: Lake, options: EngineOptions) -> Result<Self> {
        let cache = options.cache.unwrap_or_else(|| lake.config().home.join("compiled"));
        let mut sandbox = Sandbox::new(Some(cache))?.with_private_cache(options.private_cache);
        if let Some((program, arguments)) = options.compiler {
            sandbox = sandbox.with_compiler(program, arguments);
        }
        let sandbox = sandbox.with_precompiled(options.precompiled);
        let detected = Resources::detect();
        let mut runtime = RuntimeEnvBuilder::new();
        let workers = options.threads.unwrap_or(detected.threads);
        if let Some(bytes) = options.memory_bytes.or(detected.memory_bytes) {
            runtime = runtime.with_memory_pool(Arc::new(Memory::new(bytes)));
            lake.limit_buffers(buffer_bytes(bytes, workers));
        }
        Ok(Self {
            lake: Arc::new(lake),
            sandbox,
            runtime: runtime.build_arc().map_err(serac_spark::Error::from)?,
            workers,
            audience: options.audience,
            ceilings: options.ceilings,
            cluster: None,
        })
    }

    /// The same engine, which has its writes computed there, or with `None` here.
    #[must_use]
    pub fn on(self, cluster: Option<Arc<dyn Cluster>>) -> Self {
        Self { cluster, ..self }
    }

    /// The same engine, on other catalogs.
    pub fn over(&self, mut lake: Lake) -> Self {
        if let Some(bytes) = self.resources().memory_bytes {
            lake.limit_buffers(buffer_bytes(bytes, self.workers));
        }
        Self { lake: Arc::new(lake), ..self.clone() }
    }

    /// An engine whose commits and files go when it is dropped. It has no cluster, which could not see them.
    pub fn rehearsal(&self) -> Result<Self> {
        Ok(Self { lake: Arc::new(self.lake.rehearsal()?), cluster: None, ..self.clone() })
    }

    pub fn has_cluster(&self) -> bool {
        self.cluster.is_some()
    }

    pub fn audience(&self) -> Audience {
        self.audience
    }

    pub fn lake(&self) -> &Lake {
        &self.lake
    }

    pub fn resources(&self) -> Resources {
        let memory_bytes = match self.runtime.memory_pool.memory_limit() {
            MemoryLimit::Finite(bytes) => Some(bytes),
            _ => None,
        };
        Resources { threads: self.workers, memory_bytes }
    }

    pub(crate) fn limits(&self, written: &BTreeMap<String, String>) -> Result<Limits> {
        parse_text_limits(written, self.ceilings.as_ref()).map_err(Error::invalid)
    }

    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }
}

/// Each worker may have a reader, a writer and rows between them, all outside the memory pool.
fn buffer_bytes(memory_bytes: usize, workers: usize) -> usize {
    (memory_bytes / 4 / workers.max(1)).max(serac_lake::sizes::BATCH_BYTES)
}
