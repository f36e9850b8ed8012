//! A table for a plan to scan, made of any source's rows, with the columns of a feed and the rows' addresses.

use std::fmt::Debug;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, Int64Array, RecordBatch, RecordBatchOptions, StringArray, TimestampMicrosecondArray, UInt8Array,
};
use arrow::datatypes::{Field, SchemaRef};
use datafusion::execution::TaskContext;
use datafusion::physical_plan::ExecutionPlan;
use futures::{StreamExt, TryStreamExt, stream};
use serac_core::names::Case;
use serac_core::types::UTC;
use serac_lake::changes::ChangeType;
use serac_lake::sizes::{BATCH_BYTES, runs_of};
use serac_lake::spec::NestedFieldRef;
use serac_lake::types::{FieldIds, arrow_schema, iceberg_field};
use serac_spark::expr::Restriction;
use serac_spark::{Node, Result, plan};

use crate::blocking::Items;
use crate::iceberg::{address_fields, feed, optional};
use crate::pairing::Changed;
use crate::{FILE, POSITION, Provider};

/// The address of the first file, where earlier ones get later addresses.
pub(crate) const LAST_FILE: usize = u32::MAX as usize;

pub(crate) trait RowSource: Debug + Send + Sync + 'static {
    /// For a plan's description.
    fn label(&self) -> String;

    /// How many streams it has, given the most that it may.
    fn streams(&self, _most: usize) -> usize {
        1
    }

    fn estimated_rows(&self) -> Option<usize> {
        None
    }

    fn read(self: Arc<Self>, request: Request) -> Items<Rows>;
}

pub(crate) struct Request {
    /// The numbers of the source's own columns that are wanted.
    pub columns: Arc<[usize]>,
    pub restriction: Restriction,
    pub stream: usize,
    pub streams: usize,
    pub context: Arc<TaskContext>,
}

pub(crate) struct Rows {
    pub columns: Vec<ArrayRef>,
    pub file: usize,
    pub positions: Int64Array,
    /// If the source is read as a feed.
    pub changes: Option<Changes>,
}

pub(crate) struct Changes {
    /// Places in [`ChangeType::ALL`].
    pub types: UInt8Array,
    pub versions: Int64Array,
    pub micros: Int64Array,
}

/// The columns that follow the source's own.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Extras {
    pub feed: bool,
    pub addresses: bool,
    /// Whether earlier files get the later addresses, which win a tie.
    pub ranks_earliest_last: bool,
}

#[derive(Debug)]
struct RowTable {
    source: Arc<dyn RowSource>,
    own_columns: usize,
    ranks_earliest_last: bool,
    schema: SchemaRef,
}

/// Columns in the types that a table would give them, so that a source's values need no second conversion.
pub(crate) fn table_fields<'a>(fields: impl IntoIterator<Item = &'a Field>) -> Result<Vec<NestedFieldRef>> {
    let mut ids = FieldIds::default();
    fields.into_iter().map(|field| Ok(iceberg_field(field, &mut ids)?.into())).collect()
}

/// So many positions from `first` on.
pub(crate) fn positions(first: usize, count: usize) -> Int64Array {
    Int64Array::from_iter_values(first as i64..(first + count) as i64)
}

pub(crate) fn provider(source: impl RowSource, own: &[NestedFieldRef], extras: Extras, case: Case) -> Result<Provider> {
    let mut fields = own.to_vec();
    fields.extend(feed::fields().into_iter().filter(|_| extras.feed));
    fields.extend(address_fields().into_iter().filter(|_| extras.addresses));
    let schema = arrow_schema(&optional(&fields, case).map_err(|error| error.context(source.label()))?)?;
    Ok(Arc::new(RowTable {
        source: Arc::new(source),
        own_columns: own.len(),
        ranks_earliest_last: extras.ranks_earliest_last,
        schema,
    }))
}

impl Rows {
    /// Rows of one commit, which has a version and a time in microseconds.
    pub fn of_commit(Changed { columns, positions, types }: Changed, file: usize, version: i64, micros: i64) -> Self {
        let versions = Int64Array::from_value(version, types.len());
        let micros = Int64Array::from_value(micros, types.len());
        Self { columns, file, positions, changes: Some(Changes { types, versions, micros }) }
    }

    fn extra(&self, name: &str) -> Option<ArrayRef> {
        Some(match (name, &self.changes) {
            (FILE, _) => Arc::new(Int64Array::from_value(self.file as i64, self.positions.len())),
            (POSITION, _) => Arc::new(self.positions.clone()),
            (feed::CHANGE_TYPE, Some(Changes { types, .. })) => {
                let names = types.values().iter().map(|change| ChangeType::ALL[usize::from(*change)].name());
                Arc::new(StringArray::from_iter_values(names))
            }
            (feed::COMMIT_VERSION, Some(changes)) => Arc::new(changes.versions.clone()),
            (feed::COMMIT_TIMESTAMP, Some(changes)) => {
                Arc::new(TimestampMicrosecondArray::new(changes.micros.values().clone(), None).with_timezone(UTC))
            }
            _ => return None,
        })
    }

    /// `is_own` has a flag for each of the schema's fields.
    fn batches(self, schema: &SchemaRef, is_own: &[bool]) -> Result<Vec<RecordBatch>> {
        let mut own = self.columns.iter().cloned();
        let columns = schema.fields().iter().zip(is_own);
        let columns = columns.filter_map(|(field, is_own)| if *is_own { own.next() } else { self.extra(field.name()) });
        let options = RecordBatchOptions::new().with_row_count(Some(self.positions.len()));
        let batch = RecordBatch::try_new_with_options(schema.clone(), columns.collect(), &options)?;
        let runs = runs_of(batch.columns(), batch.num_rows(), BATCH_BYTES);
        Ok(runs.into_iter().map(|run| batch.slice(run.start, run.len())).collect())
    }
}

impl plan::Table for RowTable {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn scan(&self, columns: &[usize], restriction: &Restriction, streams: usize) -> Result<Arc<dyn ExecutionPlan>> {
        let schema = Arc::new(self.schema.project(columns)?);
        let is_own: Arc<[bool]> = columns.iter().map(|column| *column < self.own_columns).collect();
        let own: Arc<[usize]> = columns.iter().copied().filter(|column| *column < self.own_columns).collect();
        let source = self.source.clone();
        let restriction = restriction.clone();
        let streams = source.streams(streams).max(1);
        let is_reversed = self.ranks_earliest_last;
        let size = (streams, source.estimated_rows());
        Ok(Node::leaf(format!("Scan {}", source.label()), schema.clone(), size, move |stream, context| {
            let schema = schema.clone();
            let is_own = is_own.clone();
            let request = Request { columns: own.clone(), restriction: restriction.clone(), stream, streams, context };
            let ranked =
                move |rows: Rows| if is_reversed { Rows { file: LAST_FILE - rows.file, ..rows } } else { rows };
            let batches = source.clone().read(request).map(move |rows| ranked(rows?).batches(&schema, &is_own));
            batches.map_ok(|batches| stream::iter(batches).map(Ok)).try_flatten().boxed()
        }))
    }
}
