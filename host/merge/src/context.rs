use std::sync::Arc;

use arrow::array::RecordBatch;
use chrono::{DateTime, Utc};
use datafusion::config::ConfigOptions;
use datafusion::execution::memory_pool::{MemoryLimit, MemoryPool};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::execute_stream_partitioned;
use futures::TryStreamExt;
use serac_core::names::Case;
use serac_core::{Audience, Cancellation, Hint, WriteKey};
use serac_lake::Lake;
use serac_spark::{Assignment, Cast, Relation, Result, Zone, configured};

use crate::Meter;

/// What stays the same throughout one statement, or one run of a task.
#[derive(Clone, Debug)]
pub struct Context {
    pub lake: Arc<Lake>,
    /// What operators run with.
    pub execution: Arc<TaskContext>,
    /// How many streams a query or a merge has at once.
    pub workers: usize,
    pub case: Case,
    pub zone: Zone,
    /// The value of `current_timestamp()`.
    pub now: DateTime<Utc>,
    pub audience: Audience,
    pub meter: Arc<Meter>,
    pub cancellation: Cancellation,
    /// With it, a statement's write lands only once.
    pub write_key: Option<WriteKey>,
}

impl Context {
    pub fn memory_pool(&self) -> &Arc<dyn MemoryPool> {
        self.execution.memory_pool()
    }

    pub fn batch_rows(&self) -> usize {
        self.execution.session_config().batch_size()
    }

    pub fn assignment(&self, is_evolving: bool) -> Assignment {
        let cast = Cast { now: Some(self.now.timestamp_micros()), ..Cast::in_zone(self.zone) };
        Assignment { case: self.case, cast, is_evolving }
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
        self.configured(|options| {
            options.execution.target_partitions = 1;
            options.optimizer.repartition_joins = false;
        })
    }

    pub fn configured(&self, change: impl FnOnce(&mut ConfigOptions)) -> Self {
        let mut config = self.execution.session_config().clone();
        change(config.options_mut());
        Self { execution: Arc::new(configured(self.execution.runtime_env(), config)), ..self.clone() }
    }

    /// The query's rows, as streams that must be read side by side.
    pub async fn streams(&self, query: &Relation) -> Result<Vec<SendableRecordBatchStream>> {
        let execution = self.fitted_to(&query.plan).await?.execution;
        Ok(execute_stream_partitioned(query.physical(&execution)?, execution)?)
    }

    /// All rows of a query that has few. No batch is empty.
    pub async fn all_rows(&self, query: &Relation) -> Result<Vec<RecordBatch>> {
        let batches: Vec<_> = futures::stream::select_all(self.streams(query).await?).try_collect().await?;
        Ok(batches.into_iter().filter(|batch| batch.num_rows() > 0).collect())
    }

    /// Any one of the query's rows.
    pub async fn first_row(&self, query: &Relation) -> Result<Option<RecordBatch>> {
        let first = Relation { plan: query.plan.limit(0, Some(1)), outputs: query.outputs.clone() };
        Ok(self.all_rows(&first).await?.into_iter().next())
    }
}
