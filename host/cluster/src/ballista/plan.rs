//! A round as a plan of one node, and the codec that carries it.

use std::fmt;
use std::sync::Arc;

use arrow::array::{LargeStringArray, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema};
use ballista_core::serde::BallistaPhysicalExtensionCodec;
use datafusion::common::{exec_datafusion_err, exec_err};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties};
use datafusion_proto::physical_plan::PhysicalExtensionCodec;

use super::performer::Performer;

/// No protobuf message starts with a zero, so this is never one of Ballista's own nodes.
const MAGIC: &[u8] = b"\0serac";

/// Each partition is a piece, and gives one row: its answer.
pub struct RoundExec {
    order: Arc<str>,
    pieces: u32,
    /// Only an executor has one.
    performer: Option<Arc<Performer>>,
    properties: Arc<PlanProperties>,
}

#[derive(Debug, Default)]
pub struct Codec {
    pub performer: Option<Arc<Performer>>,
    pub ballista: BallistaPhysicalExtensionCodec,
}

impl RoundExec {
    pub fn new(order: Arc<str>, pieces: u32, performer: Option<Arc<Performer>>) -> Self {
        let schema = Arc::new(Schema::new(vec![Field::new("answer", DataType::LargeUtf8, false)]));
        let columns = EquivalenceProperties::new(schema);
        let partitions = Partitioning::UnknownPartitioning(pieces as usize);
        let properties = PlanProperties::new(columns, partitions, EmissionType::Final, Boundedness::Bounded).into();
        Self { order, pieces, performer, properties }
    }
}

impl fmt::Debug for RoundExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} pieces", self.name(), self.pieces)
    }
}

impl DisplayAs for RoundExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

impl ExecutionPlan for RoundExec {
    fn name(&self) -> &str {
        "SeracRoundExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn execute(&self, piece: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let Some(performer) = self.performer.clone() else { return exec_err!("only an executor does a piece") };
        let order = self.order.clone();
        let pieces = self.pieces as usize;
        let schema = self.schema();
        let answer = async move {
            let answer = performer.perform(order, piece, pieces).await?;
            Ok(RecordBatch::try_new(schema, vec![Arc::new(LargeStringArray::from(vec![answer]))])?)
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), futures::stream::once(answer))))
    }
}

impl PhysicalExtensionCodec for Codec {
    fn try_decode(
        &self,
        bytes: &[u8],
        inputs: &[Arc<dyn ExecutionPlan>],
        context: &TaskContext,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let Some((pieces, order)) = bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk) else {
            return self.ballista.try_decode(bytes, inputs, context);
        };
        let order = std::str::from_utf8(order).map_err(|cause| exec_datafusion_err!("an order is damaged: {cause}"))?;
        Ok(Arc::new(RoundExec::new(order.into(), u32::from_le_bytes(*pieces), self.performer.clone())))
    }

    fn try_encode(&self, node: Arc<dyn ExecutionPlan>, bytes: &mut Vec<u8>) -> Result<()> {
        let Some(round) = node.downcast_ref::<RoundExec>() else { return self.ballista.try_encode(node, bytes) };
        bytes.extend([MAGIC, &round.pieces.to_le_bytes(), round.order.as_bytes()].concat());
        Ok(())
    }
}
