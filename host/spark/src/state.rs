use std::sync::Arc;

use datafusion::execution::memory_pool::MemoryLimit;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::prelude::SessionConfig;
use serac_core::types::UTC;

use crate::optimizer;

/// How much of a thread's memory each row of a batch is allowed.
const BYTES_PER_BATCH_ROW: usize = 32 << 10;

/// DataFusion, set up to plan and run the dialect's queries.
pub fn session_state(runtime: Arc<RuntimeEnv>, threads: usize) -> SessionState {
    let mut config = SessionConfig::new().with_target_partitions(threads).with_round_robin_repartition(false);
    config.options_mut().sql_parser.enable_subquery_sort_elimination = false;
    // It moves `s.member` below a projection or a union that gives the name `s` another meaning.
    config.options_mut().optimizer.enable_leaf_expression_pushdown = false;
    let execution = &mut config.options_mut().execution;
    execution.time_zone = Some(UTC.into());
    execution.enable_ansi_mode = true;
    if let MemoryLimit::Finite(limit) = runtime.memory_pool.memory_limit() {
        // An operator must be able to hold several batches before it spills.
        let share = limit / threads;
        execution.batch_size = (share / BYTES_PER_BATCH_ROW).clamp(128, execution.batch_size);
        execution.sort_spill_reservation_bytes = execution.sort_spill_reservation_bytes.min(share / 16);
    }
    let mut state = SessionStateBuilder::new()
        .with_config(config)
        .with_runtime_env(runtime)
        .with_optimizer_rules(optimizer::logical_rules())
        .with_physical_optimizer_rules(optimizer::physical_rules())
        .build();
    // Functions see the options only from here on.
    state.mark_start_execution();
    state
}
