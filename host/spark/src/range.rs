//! `range(start, end)`: a table of whole numbers.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Int64Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::catalog::TableProvider;
use datafusion::catalog::streaming::StreamingTable;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::PartitionStream;

use crate::Result;

#[derive(Debug)]
struct Numbers(SchemaRef, Range<i64>);

pub fn provider(column: String, numbers: Range<i64>) -> Result<Arc<dyn TableProvider>> {
    let schema = Arc::new(Schema::new(vec![Field::new(column, DataType::Int64, true)]));
    Ok(Arc::new(StreamingTable::try_new(schema.clone(), vec![Arc::new(Numbers(schema, numbers))])?))
}

impl PartitionStream for Numbers {
    fn schema(&self) -> &SchemaRef {
        &self.0
    }

    fn execute(&self, context: Arc<TaskContext>) -> SendableRecordBatchStream {
        let schema = self.0.clone();
        let end = self.1.end;
        let size = context.session_config().batch_size();
        let batches = self.1.clone().step_by(size).map(move |start| {
            let numbers = Int64Array::from_iter_values((start..end).take(size));
            Ok(RecordBatch::try_new(schema.clone(), vec![Arc::new(numbers)])?)
        });
        Box::pin(RecordBatchStreamAdapter::new(self.0.clone(), futures::stream::iter(batches)))
    }
}
