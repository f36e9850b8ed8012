use std::fmt;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::error::{DataFusionError, Result as DfResult};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties};
use futures::TryStreamExt;
use futures::stream::BoxStream;
use serac_core::lock;
use serac_spark::Result;

pub type Batches = BoxStream<'static, Result<RecordBatch>>;
type Open = dyn Fn(usize, Arc<TaskContext>) -> Batches + Send + Sync;

/// A plan node whose rows come from Serac's own code.
pub struct Leaf {
    label: String,
    rows: Option<usize>,
    properties: Arc<PlanProperties>,
    open: Box<Open>,
}

impl Leaf {
    /// `rows` is an estimate, by which a join chooses its sides.
    pub fn plan(
        label: String,
        schema: SchemaRef,
        (streams, rows): (usize, Option<usize>),
        open: impl Fn(usize, Arc<TaskContext>) -> Batches + Send + Sync + 'static,
    ) -> Arc<dyn ExecutionPlan> {
        let order = EquivalenceProperties::new(schema);
        let partitioning = Partitioning::UnknownPartitioning(streams);
        let properties =
            Arc::new(PlanProperties::new(order, partitioning, EmissionType::Incremental, Boundedness::Bounded));
        Arc::new(Self { label, rows, properties, open: Box::new(open) })
    }

    /// A node that gives the rows of `original`, in its streams, from elsewhere.
    pub fn in_place_of(
        original: &dyn ExecutionPlan,
        open: impl Fn(usize, Arc<TaskContext>) -> Batches + Send + Sync + 'static,
    ) -> Arc<dyn ExecutionPlan> {
        let label = original.name().into();
        let properties = original.properties().clone();
        Arc::new(Self { label, rows: None, properties, open: Box::new(open) })
    }

    /// A node that can be executed once.
    pub fn once(schema: SchemaRef, streams: Vec<Batches>) -> Arc<dyn ExecutionPlan> {
        let count = streams.len();
        let streams = std::sync::Mutex::new(streams.into_iter().map(Some).collect::<Vec<_>>());
        Self::plan("Rows".into(), schema, (count, None), move |stream, _| {
            let spent = || serac_spark::Error::new(serac_core::ErrorKind::Internal, "a stream of rows was read twice");
            lock(&streams)[stream].take().unwrap_or_else(|| Box::pin(futures::stream::iter([Err(spent())])))
        })
    }
}

impl fmt::Debug for Leaf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}

impl DisplayAs for Leaf {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}

impl ExecutionPlan for Leaf {
    fn name(&self) -> &str {
        "Leaf"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn ExecutionPlan>>) -> DfResult<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn execute(&self, stream: usize, context: Arc<TaskContext>) -> DfResult<SendableRecordBatchStream> {
        let batches = (self.open)(stream, context).map_err(DataFusionError::from);
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }

    fn partition_statistics(&self, stream: Option<usize>) -> DfResult<Arc<Statistics>> {
        let rows = self.rows.filter(|_| stream.is_none()).map_or(Precision::Absent, Precision::Inexact);
        Ok(Arc::new(Statistics::new_unknown(&self.schema()).with_num_rows(rows)))
    }
}
