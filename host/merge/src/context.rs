use std::sync::Arc;

use chrono::{DateTime, Utc};
use datafusion::config::ConfigOptions;
use datafusion::execution::memory_pool::{MemoryLimit, MemoryPool};
use datafusion::execution::{SendableRecordBatchStream, SessionState};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::{ExecutionPlan, execute_stream_partitioned};
use serac_core::names::Case;
use serac_core::{Audience, Cancellation, Hint};
use serac_lake::Lake;
use serac_spark::Result;

use crate::Meter;

/// What stays the same throughout one statement, or one run of a task.
#[derive(Clone, Debug)]
pub struct Context {
    pub lake: Arc<Lake>,
    pub state: Arc<SessionState>,
    /// How many streams a query or a merge has at once.
    pub workers: usize,
    pub case: Case,
    /// The value of `current_timestamp()`.
    pub now: DateTime<Utc>,
    pub audience: Audience,
    pub meter: Arc<Meter>,
    pub cancellation: Cancellation,
}

impl Context {
    pub fn memory_pool(&self) -> &Arc<dyn MemoryPool> {
        &self.state.runtime_env().memory_pool
    }

    pub fn memory_limit(&self) -> Option<usize> {
        match self.memory_pool().memory_limit() {
            MemoryLimit::Finite(bytes) => Some(bytes),
            MemoryLimit::Infinite | MemoryLimit::Unknown => None,
        }
    }

    pub fn notice_with_hint(&self, text: &str, hint: Hint) {
        self.meter.notice(format!("{text}{}", hint.words(self.audience)));
    }

    /// The same context with one stream for each query, in which a table's rows keep their commit order.
    pub fn in_order(&self) -> Self {
        self.configured(|options| options.execution.target_partitions = 1)
    }

    pub fn configured(&self, change: impl FnOnce(&mut ConfigOptions)) -> Self {
        let mut state = (*self.state).clone();
        change(state.config_mut().options_mut());
        Self { state: Arc::new(state), ..self.clone() }
    }

    pub async fn physical(&self, plan: &LogicalPlan) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self.state.create_physical_plan(plan).await?)
    }

    /// The plan's rows, as streams that must be read side by side.
    pub async fn streams(&self, plan: &LogicalPlan) -> Result<Vec<SendableRecordBatchStream>> {
        let context = self.fitted_to(plan).await?;
        Ok(execute_stream_partitioned(context.physical(plan).await?, context.state.task_ctx())?)
    }
}
