//! The live rows of some data files.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, RecordBatchOptions};
use datafusion::physical_plan::ExecutionPlan;
use futures::{StreamExt, TryStreamExt};
use serac_lake::scan::{Rows, Scan, ScanFile};
use serac_lake::spec::NestedFieldRef;
use serac_lake::types::arrow_schema;
use serac_spark::expr::Restriction;
use serac_spark::{Error, Node, Result};

use super::provider::{FILE_ID, IcebergProvider, POSITION_ID, stored};
use super::pruning;

pub(super) fn plan(
    provider: &IcebergProvider,
    files: &Arc<[ScanFile]>,
    wanted: Arc<[NestedFieldRef]>,
    restriction: &Restriction,
    streams: usize,
) -> Result<Arc<dyn ExecutionPlan>> {
    let filter = pruning::filter(restriction, &provider.fields, &stored(&provider.fields));
    let scan = Scan::new(&provider.table, files, filter, provider.stats.clone())?;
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
    let read = stored(&wanted);
    Ok(Node::leaf(label, schema.clone(), size, move |stream, _| {
        let schema = schema.clone();
        let wanted = wanted.clone();
        let read = read.clone();
        let batches = scan.slices(shares[stream].clone()).map_ok(move |slice| {
            let schema = schema.clone();
            let wanted = wanted.clone();
            let file = slice.file();
            slice.read_live(&read).map(move |rows| {
                let rows = rows?;
                let options = RecordBatchOptions::new().with_row_count(Some(rows.positions.len()));
                Ok::<_, Error>(RecordBatch::try_new_with_options(
                    schema.clone(),
                    with_addresses(rows, file, &wanted),
                    &options,
                )?)
            })
        });
        batches.map_err(Error::from).try_flatten().boxed()
    }))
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
