//! An operator, with what its columns are. Projections and filters are made here.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions};
use arrow::compute::{SortOptions, filter_record_batch};
use arrow::datatypes::{Schema, SchemaRef};
use datafusion::physical_expr::expressions::Column as PhysicalColumn;
use datafusion::physical_expr::{LexOrdering, PhysicalExpr, PhysicalSortExpr};
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::{ExecutionPlanProperties, Partitioning};
use futures::{StreamExt, TryStreamExt, stream};

use super::wanted_keys::ScannedColumns;
use super::{Exec, Node};
use crate::Result;
use crate::expr::{Column, Expr, Nulls, Rows};
use crate::plan::SortKey;

#[derive(Clone)]
pub(super) struct Lowered {
    pub exec: Exec,
    /// Where each column is in a batch.
    pub layout: Arc<HashMap<Column, usize>>,
    /// An estimate.
    pub rows: usize,
    pub scanned: ScannedColumns,
}

pub(super) fn exprs(columns: &[Column]) -> Vec<Expr> {
    columns.iter().map(Column::expr).collect()
}

pub(super) fn schema_of(values: &[Expr]) -> SchemaRef {
    Arc::new(Schema::new(values.iter().map(|value| value.data_type().field(&value.abridged())).collect::<Vec<_>>()))
}

pub(super) fn batch_of(schema: &SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    Ok(RecordBatch::try_new_with_options(
        schema.clone(),
        columns,
        &RecordBatchOptions::new().with_row_count(Some(rows)),
    )?)
}

fn rows_of<'a>(batch: &RecordBatch, layout: &HashMap<Column, usize>) -> Rows<'a> {
    Rows::new(batch.num_rows(), layout.iter().map(|(column, index)| (column.clone(), batch.column(*index).clone())))
}

impl Lowered {
    /// The columns are the first of each batch.
    pub fn new(exec: Exec, columns: &[Column], rows: usize) -> Self {
        Self { exec, layout: Arc::new(columns.iter().cloned().zip(0..).collect()), rows, scanned: Arc::default() }
    }

    pub fn of_batches(batches: Vec<RecordBatch>, columns: &[Column]) -> Self {
        let rows = batches.iter().map(RecordBatch::num_rows).sum();
        let schema = schema_of(&exprs(columns));
        let exec = Node::leaf(format!("Values: {rows} rows"), schema.clone(), (1, Some(rows)), move |_, context| {
            let size = context.session_config().batch_size();
            let schema = schema.clone();
            let pieces = batches.clone().into_iter().flat_map(move |batch| {
                (0..batch.num_rows())
                    .step_by(size)
                    .map(move |start| batch.slice(start, size.min(batch.num_rows() - start)))
            });
            stream::iter(pieces.map(move |piece| batch_of(&schema, piece.columns().into(), piece.num_rows()))).boxed()
        });
        Self::new(exec, columns, rows)
    }

    fn place(&self, value: &Expr) -> Option<usize> {
        self.layout.get(value.as_column()?).copied()
    }

    /// Columns that only get new names need no operator.
    pub fn defining(&self, columns: &[Column], values: Vec<Expr>) -> Self {
        let scanned =
            |(column, value): (&Column, &Expr)| Some((column.clone(), self.scanned.get(value.as_column()?)?.clone()));
        let scanned = Arc::new(columns.iter().zip(&values).filter_map(scanned).collect());
        let defined = match values.iter().map(|value| self.place(value)).collect::<Option<Vec<_>>>() {
            Some(places) => Self { layout: Arc::new(columns.iter().cloned().zip(places).collect()), ..self.clone() },
            None => {
                let schema = schema_of(&exprs(columns));
                Self::new(self.computing_as(values, schema), columns, self.rows)
            }
        };
        Self { scanned, ..defined }
    }

    /// An operator that gives these values and no others.
    pub fn computing(&self, values: Vec<Expr>) -> Exec {
        let width = self.exec.schema().fields().len();
        if values.iter().map(|value| self.place(value)).eq((0..width).map(Some)) {
            return self.exec.clone();
        }
        let schema = schema_of(&values);
        self.computing_as(values, schema)
    }

    pub fn computing_as(&self, values: Vec<Expr>, schema: SchemaRef) -> Exec {
        let label = format!("Project: {}", values.iter().map(Expr::abridged).collect::<Vec<_>>().join(", "));
        let layout = self.layout.clone();
        let own = schema.clone();
        let project = Arc::new(move |batch: RecordBatch| {
            let compute = |rows: &Rows<'_>| values.iter().map(|value| value.evaluate(rows)).collect();
            batch_of(&own, rows_of(&batch, &layout).naming_the_row(compute)?, batch.num_rows())
        });
        Node::pipe(label, self.exec.clone(), schema, move |batches, _| {
            let project = project.clone();
            batches.map(move |batch| project(batch?)).boxed()
        })
    }

    pub fn filter(&self, condition: &Expr, kept: &[Column]) -> Self {
        let label = format!("Filter: {}", condition.abridged());
        let schema = schema_of(&exprs(kept));
        let places: Vec<_> = kept.iter().map(|column| self.layout[column]).collect();
        let own = schema.clone();
        let layout = self.layout.clone();
        let condition = condition.clone();
        let filter = Arc::new(move |batch: RecordBatch| {
            let holds = rows_of(&batch, &layout).naming_the_row(|rows| condition.holds(rows))?;
            let columns = places.iter().map(|place| batch.column(*place).clone()).collect();
            let kept =
                filter_record_batch(&batch_of(&own, columns, batch.num_rows())?, &BooleanArray::new(holds, None))?;
            Ok((kept.num_rows() > 0).then_some(kept))
        });
        let exec = Node::pipe(label, self.exec.clone(), schema, move |batches, _| {
            let filter = filter.clone();
            batches.try_filter_map(move |batch| std::future::ready(filter(batch))).boxed()
        });
        Self { scanned: self.scanned.clone(), ..Self::new(exec, kept, self.rows.div_ceil(5)) }
    }
}

/// What an operator's input is to compute, each value once.
pub(super) struct Values {
    pub all: Vec<Expr>,
    places: HashMap<Expr, usize>,
}

impl Values {
    pub fn new(all: Vec<Expr>) -> Self {
        Self { places: all.iter().cloned().zip(0..).collect(), all }
    }

    pub fn place(&mut self, value: &Expr) -> usize {
        *self.places.entry(value.clone()).or_insert_with(|| {
            self.all.push(value.clone());
            self.all.len() - 1
        })
    }

    pub fn key(&mut self, value: &Expr) -> usize {
        self.place(&value.as_key(Nulls::Strict))
    }
}

pub(super) fn column_at(exec: &Exec, place: usize) -> Arc<dyn PhysicalExpr> {
    Arc::new(PhysicalColumn::new(exec.schema().field(place).name(), place))
}

pub(super) fn streams(exec: &Exec) -> usize {
    exec.output_partitioning().partition_count()
}

pub(super) fn gathered(exec: Exec) -> Exec {
    if streams(&exec) == 1 { exec } else { Arc::new(CoalescePartitionsExec::new(exec)) }
}

/// Rows with equal keys go to the same stream.
pub(super) fn by_hash(exec: Exec, keys: &[usize], streams: usize) -> Result<Exec> {
    if keys.is_empty() || streams == 1 {
        return Ok(gathered(exec));
    }
    let keys = keys.iter().map(|place| column_at(&exec, *place)).collect();
    Ok(Arc::new(RepartitionExec::try_new(exec, Partitioning::Hash(keys, streams))?))
}

pub(super) fn ordering(exec: &Exec, keys: &[(usize, &SortKey)]) -> Option<LexOrdering> {
    let sort = |(place, key): &(usize, &SortKey)| {
        PhysicalSortExpr::new(column_at(exec, *place), SortOptions::new(key.descending, key.nulls_first))
    };
    LexOrdering::new(keys.iter().map(sort))
}

/// Each stream by itself.
pub(super) fn sorted(exec: Exec, order: LexOrdering, fetch: Option<usize>) -> Exec {
    Arc::new(SortExec::new(order, exec).with_preserve_partitioning(true).with_fetch(fetch))
}
