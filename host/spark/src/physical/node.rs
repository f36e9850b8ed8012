use std::fmt;
use std::sync::{Arc, Mutex};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::error::{DataFusionError, Result as DfResult};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::coop::make_cooperative;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricBuilder, MetricsSet};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, Partitioning, PlanProperties,
};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use serac_core::lock;

use crate::{Error, Result};

pub type Exec = Arc<dyn ExecutionPlan>;
pub type Batches = BoxStream<'static, Result<RecordBatch>>;
type Open = dyn Fn(&[Exec], usize, Arc<TaskContext>) -> Batches + Send + Sync;

/// An operator whose rows come from Serac's own code.
#[derive(Clone)]
pub struct Node {
    label: String,
    inputs: Vec<Exec>,
    rows: Option<usize>,
    is_whole: bool,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
    open: Arc<Open>,
}

/// One stream of an operator. It is opened when it is first read.
pub(super) fn read(exec: &Exec, index: usize, context: &Arc<TaskContext>) -> Batches {
    let exec = exec.clone();
    let context = context.clone();
    stream::once(async move { exec.execute(index, context) }).try_flatten().map_err(Error::from).boxed()
}

impl Node {
    fn new(label: String, inputs: Vec<Exec>, schema: SchemaRef, streams: usize, open: Arc<Open>) -> Self {
        let order = EquivalenceProperties::new(schema);
        let partitioning = Partitioning::UnknownPartitioning(streams);
        let properties =
            Arc::new(PlanProperties::new(order, partitioning, EmissionType::Incremental, Boundedness::Bounded));
        Self { label, inputs, rows: None, is_whole: false, properties, metrics: ExecutionPlanMetricsSet::new(), open }
    }

    /// `rows` is an estimate, by which a join chooses its sides.
    pub fn leaf(
        label: String,
        schema: SchemaRef,
        (streams, rows): (usize, Option<usize>),
        open: impl Fn(usize, Arc<TaskContext>) -> Batches + Send + Sync + 'static,
    ) -> Exec {
        let open = Arc::new(move |_: &[Exec], index, context| open(index, context));
        Arc::new(Self { rows, ..Self::new(label, Vec::new(), schema, streams, open) })
    }

    /// A leaf that gives the rows of `original`, in its streams, from elsewhere.
    pub fn in_place_of(
        original: &dyn ExecutionPlan,
        open: impl Fn(usize, Arc<TaskContext>) -> Batches + Send + Sync + 'static,
    ) -> Exec {
        let open = Arc::new(move |_: &[Exec], index, context| open(index, context));
        let node = Self::new(original.name().into(), Vec::new(), original.schema(), 1, open);
        Arc::new(Self { properties: original.properties().clone(), ..node })
    }

    /// A leaf that can be executed once.
    pub fn once(schema: SchemaRef, streams: Vec<Batches>) -> Exec {
        let count = streams.len();
        let streams = Mutex::new(streams.into_iter().map(Some).collect::<Vec<_>>());
        Self::leaf("Rows".into(), schema, (count, None), move |index, _| {
            let spent = || stream::iter([Err(Error::internal("a stream of rows was read twice"))]).boxed();
            lock(&streams)[index].take().unwrap_or_else(spent)
        })
    }

    /// Each of its streams is made of one of its input's.
    pub(super) fn pipe(
        label: String,
        input: Exec,
        schema: SchemaRef,
        change: impl Fn(Batches, &TaskContext) -> Batches + Send + Sync + 'static,
    ) -> Exec {
        let streams = input.output_partitioning().partition_count();
        let open = move |inputs: &[Exec], index, context: Arc<TaskContext>| {
            change(read(&inputs[0], index, &context), &context)
        };
        Arc::new(Self::new(label, vec![input], schema, streams, Arc::new(open)))
    }

    /// Each of its streams is made of one of each input's.
    pub(super) fn pair(
        label: String,
        inputs: [Exec; 2],
        schema: SchemaRef,
        combine: impl Fn(Batches, Batches, Arc<TaskContext>) -> Batches + Send + Sync + 'static,
    ) -> Exec {
        let streams = inputs[0].output_partitioning().partition_count();
        let open = move |inputs: &[Exec], index, context: Arc<TaskContext>| {
            combine(read(&inputs[0], index, &context), read(&inputs[1], index, &context), context)
        };
        Arc::new(Self::new(label, inputs.into(), schema, streams, Arc::new(open)))
    }

    /// One stream, of inputs that have one each, in turn.
    pub(super) fn chain(inputs: Vec<Exec>, schema: SchemaRef) -> Exec {
        let open = |inputs: &[Exec], _, context: Arc<TaskContext>| {
            stream::iter(inputs.to_vec()).flat_map(move |input| read(&input, 0, &context)).boxed()
        };
        Arc::new(Self::new("Union".into(), inputs, schema, 1, Arc::new(open)))
    }

    /// One stream, which rests on state in this process. `shown` is only for people.
    pub(super) fn whole(
        label: String,
        shown: Vec<Exec>,
        schema: SchemaRef,
        open: impl Fn(Arc<TaskContext>) -> Batches + Send + Sync + 'static,
    ) -> Exec {
        let open = Arc::new(move |_: &[Exec], _, context| open(context));
        Arc::new(Self { is_whole: true, ..Self::new(label, shown, schema, 1, open) })
    }

    /// Whether a plan that has this node must run in one process.
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    /// Whether each of its streams is made of one stream of one input.
    pub fn keeps_streams_apart(&self) -> bool {
        !self.is_whole && self.inputs.len() <= 1
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}

impl DisplayAs for Node {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}

impl ExecutionPlan for Node {
    fn name(&self) -> &str {
        "Node"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Exec> {
        self.inputs.iter().collect()
    }

    fn with_new_children(self: Arc<Self>, inputs: Vec<Exec>) -> DfResult<Exec> {
        Ok(Arc::new(Self { inputs, ..(*self).clone() }))
    }

    fn execute(&self, index: usize, context: Arc<TaskContext>) -> DfResult<SendableRecordBatchStream> {
        let count = MetricBuilder::new(&self.metrics).output_rows(index);
        let batches = (self.open)(&self.inputs, index, context).inspect_ok(move |batch| count.add(batch.num_rows()));
        let batches = Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches.map_err(DataFusionError::from)));
        // A leaf may never have to wait, and would then keep its thread from a cancellation.
        Ok(if self.inputs.is_empty() { make_cooperative(batches) } else { batches })
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }

    fn partition_statistics(&self, stream: Option<usize>) -> DfResult<Arc<Statistics>> {
        let rows = self.rows.filter(|_| stream.is_none()).map_or(Precision::Absent, Precision::Inexact);
        Ok(Arc::new(Statistics::new_unknown(&self.schema()).with_num_rows(rows)))
    }
}
