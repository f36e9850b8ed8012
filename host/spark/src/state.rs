use std::sync::Arc;

use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::MemoryLimit;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::prelude::SessionConfig;

/// How much of a thread's memory each row of a batch is allowed.
const BYTES_PER_BATCH_ROW: usize = 32 << 10;

/// What DataFusion's operators run with.
pub fn task_context(runtime: Arc<RuntimeEnv>, threads: usize) -> TaskContext {
    let mut config = SessionConfig::new().with_target_partitions(threads);
    let execution = &mut config.options_mut().execution;
    if let MemoryLimit::Finite(limit) = runtime.memory_pool.memory_limit() {
        // An operator must be able to hold several batches before it spills.
        let share = limit / threads;
        execution.batch_size = (share / BYTES_PER_BATCH_ROW).clamp(128, execution.batch_size);
        execution.sort_spill_reservation_bytes = execution.sort_spill_reservation_bytes.min(share / 16);
    }
    configured(runtime, config)
}

pub fn configured(runtime: Arc<RuntimeEnv>, config: SessionConfig) -> TaskContext {
    TaskContext::default().with_session_config(config).with_runtime(runtime)
}
