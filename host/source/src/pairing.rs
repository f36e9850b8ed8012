//! Telling carried-over rows and updates from deletes and inserts, in a commit that does not say which are which.
//!
//! Rows are sorted by a hash, which can spill, and compared where hashes are equal. A first pass drops the rows that
//! left and arrived unchanged. A second pairs the rest by identifier fields or by row lineage.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Int64Array, RecordBatch, UInt8Array, UInt64Array, make_comparator,
};
use arrow::compute::{SortOptions, concat_batches, filter_record_batch, partition};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef, UInt8Type, UInt64Type};
use datafusion::common::hash_utils::{RandomState, combine_hashes, create_hashes};
use datafusion::execution::TaskContext;
use datafusion::physical_expr::PhysicalSortExpr;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::sorts::sort::SortExec;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use serac_lake::changes::ChangeType;
use serac_lake::scan::lineage_fields;
use serac_lake::spec::{FormatVersion, NestedFieldRef};
use serac_lake::types::{arrow_fields, struct_path};
use serac_lake::{Table, values};
use serac_spark::{Batches, Error, Node, Result};

/// Some rows of one commit.
pub(crate) struct Changed {
    pub columns: Vec<ArrayRef>,
    pub positions: Int64Array,
    /// Places in [`ChangeType::ALL`].
    pub types: UInt8Array,
}

/// Stands in a row's type once it is known to be no change.
const CARRIED: u8 = u8::MAX;

#[derive(Debug)]
pub(crate) struct Pairing {
    /// The table's columns, and then lineage if it has that.
    pub fields: Arc<[NestedFieldRef]>,
    columns: usize,
    /// Paths to the values that name a row. Empty if nothing does.
    identity: Vec<Vec<usize>>,
    /// The fields, then position, type and hash.
    schema: SchemaRef,
}

#[derive(Clone, Copy, PartialEq)]
enum Pass {
    Carried,
    Updated,
}

impl Pairing {
    pub fn of_table(table: &Table, columns: &[NestedFieldRef]) -> Result<Self> {
        let mut fields = columns.to_vec();
        let mut identity: Vec<_> =
            table.schema().identifier_field_ids().filter_map(|id| struct_path(columns, id)).collect();
        if table.metadata().format_version() >= FormatVersion::V3 {
            fields.extend(lineage_fields());
            if identity.is_empty() {
                identity.push(vec![columns.len()]);
            }
        }
        Self::new(fields, columns.len(), identity)
    }

    /// For rows that have no lineage. `key` has the numbers of the columns that name a row.
    pub fn by_key(fields: &[NestedFieldRef], key: &[usize]) -> Result<Self> {
        Self::new(fields.into(), fields.len(), key.iter().map(|column| vec![*column]).collect())
    }

    fn new(fields: Vec<NestedFieldRef>, columns: usize, identity: Vec<Vec<usize>>) -> Result<Self> {
        let extra =
            [DataType::Int64, DataType::UInt8, DataType::UInt64].map(|extra| Arc::new(Field::new("", extra, true)));
        let schema = Arc::new(Schema::new([&arrow_fields(&fields)?[..], &extra].concat()));
        Ok(Self { fields: fields.into(), columns, identity, schema })
    }

    /// The columns in which both rows of a pair have the same value.
    pub fn shared_by_pairs(&self) -> Vec<NestedFieldRef> {
        let is_shared = |column: &usize| self.identity.is_empty() || self.identity.contains(&vec![*column]);
        (0..self.columns).filter(is_shared).map(|column| self.fields[column].clone()).collect()
    }

    /// `rows` have this pairing's fields, and the result has the `wanted` ones.
    pub fn pair(
        self: &Arc<Self>,
        rows: BoxStream<'static, Result<Changed>>,
        wanted: &[NestedFieldRef],
        context: &Arc<TaskContext>,
    ) -> BoxStream<'static, Result<Changed>> {
        let schema = self.schema.clone();
        let batches = rows.map(move |rows| {
            let Changed { columns, positions, types } = rows?;
            let hashes = Arc::new(UInt64Array::new_null(types.len()));
            Ok(RecordBatch::try_new(
                schema.clone(),
                [columns, vec![Arc::new(positions), Arc::new(types), hashes]].concat(),
            )?)
        });
        let mut batches = self.pass(Pass::Carried, batches.boxed(), context);
        if !self.identity.is_empty() {
            batches = self.pass(Pass::Updated, batches, context);
        }
        let indexes: Vec<_> =
            wanted.iter().filter_map(|field| self.fields.iter().position(|own| own.id == field.id)).collect();
        let extra = self.fields.len();
        let unpack = move |batch: RecordBatch| Changed {
            columns: indexes.iter().map(|index| batch.column(*index).clone()).collect(),
            positions: batch.column(extra).as_primitive().clone(),
            types: batch.column(extra + 1).as_primitive().clone(),
        };
        batches.map_ok(unpack).boxed()
    }

    fn pass(self: &Arc<Self>, pass: Pass, batches: Batches, context: &Arc<TaskContext>) -> Batches {
        let hasher = self.clone();
        let settler = self.clone();
        let hashed =
            Node::once(self.schema.clone(), vec![batches.map(move |batch| hasher.hashed(pass, batch?)).boxed()]);
        let by =
            |column| PhysicalSortExpr::new_default(Arc::new(Column::new(self.schema.field(column).name(), column)));
        let sorted = SortExec::new([by(self.fields.len() + 2)].into(), hashed).execute(0, context.clone());
        let sorted = stream::iter([sorted]).try_flatten().map_err(Error::from).boxed();
        in_whole_runs(sorted, self.schema.clone()).map(move |batch| settler.settle(pass, &batch?)).boxed()
    }

    fn compared(&self, pass: Pass, batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
        match pass {
            Pass::Carried => Ok(batch.columns()[..self.columns].to_vec()),
            Pass::Updated => {
                self.identity.iter().map(|path| Ok(values::member(batch.column(path[0]), &path[1..])?)).collect()
            }
        }
    }

    fn hashed(&self, pass: Pass, batch: RecordBatch) -> Result<RecordBatch> {
        let hashes = hashes(&self.compared(pass, &batch)?, batch.num_rows())?;
        self.replaced(&batch, self.fields.len() + 2, Arc::new(UInt64Array::from(hashes)))
    }

    fn settle(&self, pass: Pass, batch: &RecordBatch) -> Result<RecordBatch> {
        let compared = self.compared(pass, batch)?;
        let same = equality(&compared)?;
        let lineage = &batch.columns()[self.columns..self.fields.len()];
        let same_lineage = equality(lineage)?;
        let mut types = batch.column(self.fields.len() + 1).as_primitive::<UInt8Type>().values().to_vec();
        for run in partition(&batch.columns()[self.fields.len() + 2..])?.ranges() {
            if pass == Pass::Updated {
                let images = [ChangeType::UpdatePreimage as u8, ChangeType::UpdatePostimage as u8];
                match_up(&run, &mut types, images, |a, b| compared.iter().all(|value| value.is_valid(a)) && same(a, b));
                continue;
            }
            // Among duplicates, the row that kept its lineage is the one that was carried over.
            if !lineage.is_empty() && run.len() > 2 && run.len() < MAX_RUN_FOR_LINEAGE {
                match_up(&run, &mut types, [CARRIED; 2], |a, b| same_lineage(a, b) && same(a, b));
            }
            match_up(&run, &mut types, [CARRIED; 2], &same);
        }
        let changed: BooleanArray = types.iter().map(|change| Some(*change != CARRIED)).collect();
        Ok(filter_record_batch(
            &self.replaced(batch, self.fields.len() + 1, Arc::new(UInt8Array::from(types)))?,
            &changed,
        )?)
    }

    fn replaced(&self, batch: &RecordBatch, column: usize, values: ArrayRef) -> Result<RecordBatch> {
        let mut columns = batch.columns().to_vec();
        columns[column] = values;
        Ok(RecordBatch::try_new(self.schema.clone(), columns)?)
    }
}

/// Looking for lineage among equal rows takes quadratic time, and only turns a delete and an insert into an update.
const MAX_RUN_FOR_LINEAGE: usize = 1000;

/// Equal nested values can differ in what lies under their NULLs, so each is hashed from its parts, and a NULL as 0.
fn hashes(columns: &[ArrayRef], rows: usize) -> Result<Vec<u64>> {
    let of_lists = |offsets: &[i32], elements: ArrayRef| {
        let each = hashes(std::slice::from_ref(&elements), elements.len())?;
        let fold = |ends: &[i32]| {
            each[ends[0] as usize..ends[1] as usize].iter().fold(1, |all, one| combine_hashes(all, *one))
        };
        Ok::<Vec<_>, Error>(offsets.windows(2).map(fold).collect())
    };
    let plain = |column: &ArrayRef| {
        let parts = match column.data_type() {
            DataType::Struct(_) => hashes(column.as_struct().columns(), rows)?,
            DataType::List(_) => {
                of_lists(column.as_list::<i32>().value_offsets(), column.as_list::<i32>().values().clone())?
            }
            DataType::Map(..) => {
                of_lists(column.as_map().value_offsets(), Arc::new(column.as_map().entries().clone()))?
            }
            _ => return Ok(column.clone()),
        };
        Ok(Arc::new(UInt64Array::new(parts.into(), column.nulls().cloned())) as ArrayRef)
    };
    let mut hashes = vec![0; rows];
    create_hashes(&columns.iter().map(plain).collect::<Result<Vec<_>>>()?, &RandomState::default(), &mut hashes)?;
    Ok(hashes)
}

fn equality(columns: &[ArrayRef]) -> Result<impl Fn(usize, usize) -> bool> {
    let comparators = columns.iter().map(|column| make_comparator(column, column, SortOptions::default()));
    let comparators = comparators.collect::<Result<Vec<_>, _>>()?;
    Ok(move |a, b| comparators.iter().all(|compare| compare(a, b).is_eq()))
}

/// Gives each inserted row of the run a deleted row that `belongs` to it, and both their new types.
fn match_up(run: &Range<usize>, types: &mut [u8], [left, arrived]: [u8; 2], belongs: impl Fn(usize, usize) -> bool) {
    let mut deleted: Vec<_> = run.clone().filter(|row| types[*row] == ChangeType::Delete as u8).collect();
    for row in run.clone() {
        if types[row] == ChangeType::Insert as u8
            && let Some(index) = deleted.iter().rposition(|other| belongs(*other, row))
        {
            types[deleted.swap_remove(index)] = left;
            types[row] = arrived;
        }
    }
}

/// Cuts batches that are sorted by their last column so that no run of equal values in it spans two.
fn in_whole_runs(sorted: Batches, schema: SchemaRef) -> Batches {
    let mut held: Vec<RecordBatch> = Vec::new();
    let regroup = move |next: Option<Result<RecordBatch>>| {
        let mut tail = None;
        if let Some(batch) = next.transpose()? {
            let hashes = batch.column(batch.num_columns() - 1).as_primitive::<UInt64Type>().values();
            let cut = hashes.partition_point(|hash| Some(hash) < hashes.last());
            if cut == 0 {
                held.push(batch);
                return Ok(RecordBatch::new_empty(schema.clone()));
            }
            held.push(batch.slice(0, cut));
            tail = Some(batch.slice(cut, batch.num_rows() - cut));
        }
        Ok(concat_batches(&schema, &std::mem::replace(&mut held, Vec::from_iter(tail)))?)
    };
    sorted.map(Some).chain(stream::iter([None])).map(regroup).boxed()
}
