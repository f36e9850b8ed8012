//! A query's plan, cut into stages where its rows change streams by a hash.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode};
use datafusion::physical_plan::metrics::Time;
use datafusion::physical_plan::repartition::{BatchPartitioner, RepartitionExec};
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::union::UnionExec;
use datafusion::physical_plan::{
    ExecutionPlan, ExecutionPlanProperties, Partitioning, displayable, execute_stream_partitioned,
};
use futures::{StreamExt, TryStreamExt, stream};
use serac_lake::Storage;
use serac_merge::Context;
use serac_merge::stages::{BUCKETS, Spill};
use serac_spark::{Node, Relation, Result};

use super::protocol::Piece;
use super::shuffle::Shuffled;

/// A plan must not depend on the machine, so its streams do not follow from the threads.
const STREAMS_PER_PIECE: usize = 16;

type Plan = Arc<dyn ExecutionPlan>;

pub struct Stage {
    plan: Plan,
    /// How its rows are divided for the next stage, unless it is the last.
    pub exchange: Option<Partitioning>,
    /// The whole query's plan.
    pub shown: String,
}

/// The context in which every piece plans a query alike.
pub fn spread(context: &Context, pieces: usize) -> Context {
    context.configured(|options| {
        options.execution.target_partitions = (STREAMS_PER_PIECE * pieces).min(BUCKETS);
        // A join that can spill is no operator that a stage could be cut at.
        options.optimizer.repartition_joins = false;
        // Otherwise every piece of a join would compute its smaller side.
        options.optimizer.hash_join_single_partition_threshold = 0;
        options.optimizer.hash_join_single_partition_threshold_rows = 0;
    })
}

/// Whether each stream of a node follows from its inputs' streams of the same index, and shares nothing with the others.
fn keeps_streams_apart(node: &dyn ExecutionPlan) -> bool {
    let is_plain = node.downcast_ref::<Node>().is_some_and(Node::keeps_streams_apart)
        || node.is::<UnionExec>()
        || node.is::<AggregateExec>()
        || node.is::<SortExec>()
        || node.downcast_ref::<HashJoinExec>().is_some_and(|join| *join.partition_mode() == PartitionMode::Partitioned);
    is_plain && node.fetch().is_none()
}

fn is_divisible(plan: &Plan) -> bool {
    keeps_streams_apart(&**plan) && plan.children().into_iter().all(is_divisible)
}

fn needs_one_process(plan: &Plan) -> bool {
    plan.downcast_ref::<Node>().is_some_and(Node::is_whole) || plan.children().into_iter().any(needs_one_process)
}

/// Walks a plan from its leaves, and puts the rows of earlier stages in their index until it meets one that has not run.
struct Cutter<'a> {
    earlier: std::slice::Iter<'a, Vec<Shuffled>>,
    storage: &'a Storage,
    next: Option<(Plan, Partitioning)>,
}

impl Cutter<'_> {
    fn visit(&mut self, node: &Plan) -> Result<Plan> {
        let exchange = node.downcast_ref::<RepartitionExec>().filter(|exchange| {
            matches!(exchange.partitioning(), Partitioning::Hash(_, streams) if *streams <= BUCKETS)
                && node.output_ordering().is_none()
        });
        // What lies below any other node may need state that the node makes, such as a subquery's value.
        if node.children().is_empty() || (exchange.is_none() && !keeps_streams_apart(&**node)) {
            return Ok(node.clone());
        }
        let mut children = node.children().into_iter().map(|child| self.visit(child)).collect::<Result<Vec<_>>>()?;
        let Some(exchange) = exchange.filter(|_| self.next.is_none()) else {
            return Ok(node.clone().with_new_children(children)?);
        };
        let Some(rows) = self.earlier.next().cloned() else {
            self.next = children.pop().map(|input| (input, exchange.partitioning().clone()));
            return Ok(node.clone());
        };
        let storage = self.storage.clone();
        Ok(Node::in_place_of(&**node, move |stream, _| Shuffled::read(&rows, stream..stream + 1, &storage)))
    }
}

impl Stage {
    /// The stage after those that made `earlier`.
    pub fn next(query: &Relation, earlier: &[Vec<Shuffled>], storage: &Storage, context: &Context) -> Result<Self> {
        let whole = query.physical(&context.execution)?;
        let shown = displayable(&*whole).set_show_schema(true).indent(false).to_string();
        let mut cutter = Cutter { earlier: earlier.iter(), storage, next: None };
        let last = if needs_one_process(&whole) { whole } else { cutter.visit(&whole)? };
        let (plan, exchange) = cutter.next.map_or((last, None), |(plan, exchange)| (plan, Some(exchange)));
        Ok(Self { plan, exchange, shown })
    }

    /// The piece's rows, as streams that must be read side by side. The first piece has all of a stage that cannot be
    /// divided.
    pub fn streams(&self, piece: Piece, context: &Context) -> Result<Vec<SendableRecordBatchStream>> {
        let task_context = context.execution.clone();
        if !is_divisible(&self.plan) {
            return Ok(if piece.index == 0 {
                execute_stream_partitioned(self.plan.clone(), task_context)?
            } else {
                Vec::new()
            });
        }
        let own: Vec<_> = (0..self.plan.output_partitioning().partition_count()).filter(|n| piece.takes(*n)).collect();
        let one_after_another = |numbers: &[usize]| -> SendableRecordBatchStream {
            let plan = self.plan.clone();
            let task_context = task_context.clone();
            let batches = stream::iter(numbers.to_vec()).map(move |number| plan.execute(number, task_context.clone()));
            Box::pin(RecordBatchStreamAdapter::new(self.plan.schema(), batches.try_flatten()))
        };
        Ok(own.chunks(own.len().div_ceil(context.workers).max(1)).map(one_after_another).collect())
    }
}

/// Gives each row the stream that DataFusion would, since the other side of a join may get its rows from that.
pub fn by_hash(batches: &[RecordBatch], exchange: &Partitioning, spill: &mut Spill) -> Result<()> {
    let mut partitioner = BatchPartitioner::try_new(exchange.clone(), Time::new(), 0, 1)?;
    let mut buckets = vec![Vec::new(); exchange.partition_count()];
    for batch in batches {
        partitioner.partition(batch.clone(), |bucket, rows| {
            buckets[bucket].push(rows);
            Ok(())
        })?;
    }
    for (bucket, rows) in buckets.iter().enumerate().filter(|(_, rows)| !rows.is_empty()) {
        spill.write(bucket, &concat_batches(rows[0].schema_ref(), rows)?)?;
    }
    Ok(())
}
