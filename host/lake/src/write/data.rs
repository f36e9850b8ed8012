use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{DataType, Float32Type, Float64Type};
use arrow::row::{RowConverter, SortField};
use serac_core::Result;

use super::parquet_file::ParquetWriter;
use super::settings::MetricsMode;
use super::{Layout, metrics, parquet_schema};
use crate::entry::Partition;
use crate::sizes::{BATCH_BYTES, runs_of};
use crate::types::opaque_part;
use crate::{ContentFile, Staging, values};

const SAMPLE_ROWS: usize = 2048;

/// Writes rows into data files, with one file open at a time.
///
/// Rows may come in any order, but a new file starts whenever the partition changes, so they should come
/// grouped by partition. Within a partition they must follow the table's sort order.
pub struct DataWriter {
    layout: Arc<Layout>,
    staging: Staging,
    suffix: &'static str,
    open: Option<OpenFile>,
    finished: Vec<ContentFile>,
}

struct OpenFile {
    writer: ParquetWriter,
    partition: Partition,
    nan_counts: BTreeMap<i32, i64>,
}

impl DataWriter {
    pub fn new(layout: &Arc<Layout>, staging: &Staging) -> Self {
        Self { layout: layout.clone(), staging: staging.clone(), suffix: "", open: None, finished: Vec::new() }
    }

    /// For files that wait, outside any snapshot, to be appended to a rejects table.
    pub fn of_rejects(layout: &Arc<Layout>, staging: &Staging) -> Self {
        Self { suffix: crate::write::REJECTS_SUFFIX, ..Self::new(layout, staging) }
    }

    /// `batch` has the layout's schema.
    pub async fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        // The sizes of pages, row groups and files are checked between batches.
        for run in runs_of(batch.columns(), batch.num_rows(), BATCH_BYTES) {
            self.write_by_partition(&batch.slice(run.start, run.len())).await?;
        }
        Ok(())
    }

    async fn write_by_partition(&mut self, batch: &RecordBatch) -> Result<()> {
        if self.layout.partition.is_empty() {
            return self.write_to(Partition::new(), batch).await;
        }
        let keys = self.layout.partition.iter().map(|field| field.of(batch)).collect::<Result<Vec<_>>>()?;
        for run in arrow::compute::partition(&keys)?.ranges() {
            let value = |key: &ArrayRef| Ok(values::from_array(&key.slice(run.start, 1))?.pop().flatten());
            let partition = keys.iter().map(value).collect::<Result<_>>()?;
            self.write_to(partition, &batch.slice(run.start, run.len())).await?;
        }
        Ok(())
    }

    pub async fn finish(mut self) -> Result<Vec<ContentFile>> {
        self.close().await?;
        Ok(self.finished)
    }

    async fn write_to(&mut self, partition: Partition, batch: &RecordBatch) -> Result<()> {
        let target_size = self.layout.settings.target_file_size;
        if self.open.as_ref().is_some_and(|open| open.partition != partition || open.writer.size() >= target_size) {
            self.close().await?;
        }
        let stored = self.stored_part(batch)?;
        let open = match self.open.take() {
            Some(open) => open,
            None => OpenFile { writer: self.create(&stored)?, partition, nan_counts: BTreeMap::new() },
        };
        let open = self.open.insert(open);
        for (field, column) in self.layout.fields.iter().zip(batch.columns()) {
            if let Some(count) = count_nans(column) {
                *open.nan_counts.entry(field.id).or_default() += count as i64;
            }
        }
        open.writer.write(&stored).await
    }

    /// A column of a type that Serac cannot write is left out of the file, which makes it NULL.
    fn stored_part(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let mut stored = Vec::new();
        for (index, (field, column)) in self.layout.fields.iter().zip(batch.columns()).enumerate() {
            if opaque_part(field).is_none() {
                stored.push(index);
            } else if column.logical_null_count() < column.len() {
                self.layout.table.check_readable(std::slice::from_ref(field))?;
            }
        }
        Ok(batch.project(&stored)?)
    }

    fn create(&self, first: &RecordBatch) -> Result<ParquetWriter> {
        let Layout { table, settings, fields, .. } = &*self.layout;
        let fields: Vec<_> = fields.iter().filter(|field| opaque_part(field).is_none()).cloned().collect();
        let descriptor = parquet_schema::descriptor(&fields)?;
        let mut properties = settings.parquet();
        for (leaf, column) in descriptor.columns().iter().enumerate() {
            if mostly_distinct(first.column(descriptor.get_column_root_idx(leaf))) {
                properties = properties.set_column_dictionary_enabled(column.path().clone(), false);
            }
            if settings.bloom_filtered.contains(&column.self_type().get_basic_info().id()) {
                properties = properties.set_column_bloom_filter_enabled(column.path().clone(), true);
            }
        }
        ParquetWriter::create(table, &self.staging, self.suffix, (first.schema(), descriptor), properties.build())
    }

    async fn close(&mut self) -> Result<()> {
        let Some(OpenFile { writer, partition, nan_counts }) = self.open.take() else { return Ok(()) };
        let (file, footer) = writer.finish().await?;
        let metadata = self.layout.table.metadata();
        let mut file = ContentFile {
            spec_id: metadata.default_partition_spec_id(),
            partition,
            nan_counts,
            sort_order_id: i32::try_from(metadata.default_sort_order_id()).ok(),
            ..file
        };
        // A manifest must not name a column that no schema has.
        let is_total = |id: i32| self.layout.totals().iter().any(|total| total.id == id);
        let mode_of = |id| if is_total(id) { MetricsMode::None } else { self.layout.settings.metrics_mode(id) };
        metrics::describe(&mut file, &footer, mode_of);
        file.column_sizes.retain(|id, _| !is_total(*id));
        self.finished.push(file);
        Ok(())
    }
}

/// A dictionary of distinct values saves nothing, and must be decoded whole to read any one page.
fn mostly_distinct(column: &ArrayRef) -> bool {
    let sample = column.slice(0, column.len().min(SAMPLE_ROWS));
    let encoded = RowConverter::new(vec![SortField::new(sample.data_type().clone())])
        .and_then(|converter| converter.convert_columns(std::slice::from_ref(&sample)));
    !sample.data_type().is_nested()
        && sample.len() >= 64
        && encoded.is_ok_and(|rows| rows.iter().collect::<HashSet<_>>().len() * 100 >= sample.len() * 95)
}

fn count_nans(column: &dyn Array) -> Option<usize> {
    match column.data_type() {
        DataType::Float32 => Some(column.as_primitive::<Float32Type>().iter().flatten().filter(|v| v.is_nan()).count()),
        DataType::Float64 => Some(column.as_primitive::<Float64Type>().iter().flatten().filter(|v| v.is_nan()).count()),
        _ => None,
    }
}
