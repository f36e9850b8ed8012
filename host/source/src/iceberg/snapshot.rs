//! The live rows of some data files.

use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, Int64Array, RecordBatch, RecordBatchOptions};
use arrow::datatypes::SchemaRef;
use datafusion::physical_plan::ExecutionPlan;
use futures::{StreamExt, TryStreamExt, stream};
use serac_lake::ahead;
use serac_lake::scan::{Rows, Scan, ScanFile, Share, Slice};
use serac_lake::spec::NestedFieldRef;
use serac_lake::types::arrow_schema;
use serac_spark::expr::Restriction;
use serac_spark::{Batches, Error, Node, Result};

use super::provider::{FILE_ID, IcebergProvider, POSITION_ID, stored};
use super::sieve::Sieve;

pub(super) fn plan(
    provider: &IcebergProvider,
    files: &Arc<[ScanFile]>,
    wanted: Arc<[NestedFieldRef]>,
    restriction: &Restriction,
    streams: usize,
) -> Result<Arc<dyn ExecutionPlan>> {
    let scan = Scan::new(&provider.table, files, provider.filter(restriction), provider.stats.clone())?;
    let shares = scan.split(streams);
    let names: Vec<_> = wanted.iter().map(|field| field.name.as_str()).collect();
    let label = format!(
        "Scan {}: {} of {} files, columns [{}]",
        provider.table.name(),
        scan.files().len(),
        files.len(),
        names.join(", ")
    );
    let size = (shares.len(), Some(scan.files().map(|file| file.data.file.rows as usize).sum()));
    let schema = arrow_schema(&wanted)?;
    let sieve = restriction.sieve().filter(|_| stored(&wanted).len() > 1);
    let sieve = sieve.map(|(column, values)| Sieve::new(&provider.fields[column], values)).transpose()?.flatten();
    let reading = Arc::new(Reading {
        sieve: sieve.map(Arc::new),
        provider: provider.clone(),
        restriction: restriction.clone(),
        planned: (scan, shares),
        settled: OnceLock::new(),
        wanted,
        schema: schema.clone(),
    });
    Ok(Node::leaf(label, schema, size, move |stream, _| {
        let reading = reading.clone();
        stream::once(async move { reading.batches(stream) }).try_flatten().boxed()
    }))
}

/// A scan, and each stream's shares of it.
type Divided = (Arc<Scan>, Vec<Vec<Share>>);

struct Reading {
    sieve: Option<Arc<Sieve>>,
    provider: IcebergProvider,
    restriction: Restriction,
    planned: Divided,
    /// By the first stream that is read, with what a join has found out by then.
    settled: OnceLock<Result<Divided>>,
    wanted: Arc<[NestedFieldRef]>,
    schema: SchemaRef,
}

impl Reading {
    fn narrowed(&self) -> Result<Divided> {
        let later = self.restriction.added_later();
        if later.is_empty() {
            return Ok(self.planned.clone());
        }
        let scan = self.planned.0.narrowed(self.provider.filter(&Restriction::All(later)))?;
        let shares = scan.split(self.planned.1.len());
        Ok((scan, shares))
    }

    fn batches(self: Arc<Self>, stream: usize) -> Result<Batches> {
        let (scan, shares) = self.settled.get_or_init(|| self.narrowed()).as_ref().map_err(Error::clone)?;
        let slices = scan.slices(shares.get(stream).cloned().unwrap_or_default());
        let window = self.provider.table.read_window(scan.files());
        let batches = slices.map_err(Error::from).map_ok(move |slice| self.clone().sift(slice));
        Ok(ahead::flatten(batches.boxed(), window, RecordBatch::get_array_memory_size))
    }

    fn sift(self: Arc<Self>, slice: Slice) -> Batches {
        let Some(sieve) = self.sieve.clone().filter(|_| slice.suits_small_reads()) else { return self.read(&slice) };
        let sifted = async move {
            let slice = sieve.apply(slice).await?;
            Ok::<_, Error>(if slice.is_empty() { stream::empty().boxed() } else { self.read(&slice) })
        };
        stream::once(sifted).try_flatten().boxed()
    }

    fn read(self: Arc<Self>, slice: &Slice) -> Batches {
        let file = slice.file();
        slice.read_live(&stored(&self.wanted)).map(move |rows| self.batch(rows?, file)).boxed()
    }

    fn batch(&self, rows: Rows, file: usize) -> Result<RecordBatch> {
        let options = RecordBatchOptions::new().with_row_count(Some(rows.positions.len()));
        Ok(RecordBatch::try_new_with_options(self.schema.clone(), with_addresses(rows, file, &self.wanted), &options)?)
    }
}

fn with_addresses(rows: Rows, file: usize, wanted: &[NestedFieldRef]) -> Vec<ArrayRef> {
    let mut stored = rows.columns.into_iter();
    let column = |field: &NestedFieldRef| match field.id {
        FILE_ID => Some(Arc::new(Int64Array::from_value(file as i64, rows.positions.len())) as ArrayRef),
        POSITION_ID => Some(Arc::new(rows.positions.clone()) as ArrayRef),
        _ => stored.next(),
    };
    wanted.iter().filter_map(column).collect()
}
