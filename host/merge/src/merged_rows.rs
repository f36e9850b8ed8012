//! A merge as a table for a query to scan. It writes nothing: its rows are those that it would add to its target.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::compute::cast;
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::physical_plan::ExecutionPlan;
use futures::{FutureExt, StreamExt, stream};
use serac_lake::types::arrow_schema;
use serac_source::iceberg::optional;
use serac_spark::expr::Restriction;
use serac_spark::{Batches, Node, Plan, Result, plan};
use tokio::sync::mpsc;

use crate::actions::RowActions;
use crate::decide::{Decider, Repeats};
use crate::pairs::Pairs;
use crate::source_rows::budget;
use crate::write::{WorkerSink, old_values};
use crate::{Context, Job, Merge, Side, Step, Target};

/// Up to so many merges hold their sources at once: one that writes, and those that its query scans.
const MERGES_AT_ONCE: usize = 4;

#[derive(Clone)]
struct MergedRows {
    context: Context,
    target: Target,
    merge: Merge,
    schema: SchemaRef,
}

impl Merge {
    /// The rows that it would insert or update.
    pub fn added_rows(self, target: Target, context: &Context) -> Result<Plan> {
        let schema = arrow_schema(&optional(target.table.schema().as_struct().fields(), context.case)?)?;
        let held_bytes = context.memory_limit().map(|_| budget(context) / MERGES_AT_ONCE);
        let merge = Self { held_bytes, ..self };
        Plan::scan(Arc::new(MergedRows { context: context.clone(), target, merge, schema }))
    }

    /// The target's rows that a source row matches. Only the pages that may hold one are read.
    pub fn matched_rows(self, target: Target, context: &Context) -> Result<Plan> {
        Self { decider: Arc::new(Matches), ..self }.added_rows(target, context)
    }
}

impl MergedRows {
    fn batches(self) -> Batches {
        let (sender, mut receiver) = mpsc::channel(2);
        let job = Job { tap: Some(sender), ..Job::new(self.target, vec![Step::Merge(self.merge.into())]) };
        let run = async move { job.run(&self.context, true).await.err().map(Err) };
        let rows = stream::poll_fn(move |waker| receiver.poll_recv(waker));
        stream::select(rows.map(Ok), run.boxed().into_stream().filter_map(std::future::ready)).boxed()
    }
}

impl plan::Table for MergedRows {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn scan(&self, columns: &[usize], _: &Restriction, _: usize) -> Result<Arc<dyn ExecutionPlan>> {
        let schema = Arc::new(self.schema.project(columns)?);
        let own = schema.clone();
        let columns = columns.to_vec();
        let narrow = move |batch: Result<RecordBatch>| {
            let batch = batch?;
            let typed =
                columns.iter().zip(own.fields()).map(|(column, field)| cast(batch.column(*column), field.data_type()));
            let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
            Ok(RecordBatch::try_new_with_options(own.clone(), typed.collect::<Result<_, _>>()?, &options)?)
        };
        let rows = self.clone();
        let open = move |_, _| rows.clone().batches().map(narrow.clone()).boxed();
        Ok(Node::leaf(format!("{self:?}"), schema, (1, None), open))
    }
}

impl fmt::Debug for MergedRows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Merge with {}", self.target.table.name())
    }
}

/// Gives each matched target row once, as it is.
struct Matches;

#[async_trait]
impl Decider for Matches {
    fn source_columns(&self) -> BTreeSet<usize> {
        BTreeSet::new()
    }

    fn takes(&self, side: Side) -> bool {
        side == Side::Matched
    }

    fn repeats(&self) -> Repeats {
        Repeats::Ignored
    }

    fn only_copies(&self, _: usize, _: usize) -> bool {
        false
    }

    async fn decide(&self, _: Side, mut pairs: Pairs, worker_sink: &WorkerSink) -> Result<()> {
        let all: Vec<_> = (0..worker_sink.columns().len()).collect();
        let values = old_values(&mut pairs, &all).await?;
        worker_sink.apply(RowActions::Insert(pairs.len, values)).await
    }
}
