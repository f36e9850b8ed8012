//! A row group that is being encoded, with its columns on several cores.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::FieldRef;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, compute_leaves};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter, TrackedWrite};
use serac_core::Result;
use tokio::task::JoinSet;

use super::page_checksums;
use crate::error::from_parquet;

/// A smaller batch is not worth a task for each column.
const MIN_PARALLEL_ROWS: usize = 2048;

pub(super) struct RowGroup {
    columns: Vec<Column>,
    pub rows: usize,
}

struct Column {
    index: usize,
    field: FieldRef,
    leaves: Vec<ArrowColumnWriter>,
}

impl Column {
    fn write(&mut self, values: &ArrayRef) -> Result<()> {
        let leaves = compute_leaves(&self.field, values).map_err(from_parquet)?;
        self.leaves.iter_mut().zip(&leaves).try_for_each(|(writer, leaf)| writer.write(leaf)).map_err(from_parquet)
    }
}

impl RowGroup {
    /// `writers` has one for each leaf column of the file, whose top-level columns are `fields`.
    pub fn new(file: &SerializedFileWriter<Vec<u8>>, fields: &[FieldRef], writers: Vec<ArrowColumnWriter>) -> Self {
        let column = |(index, field): (usize, &FieldRef)| Column { index, field: field.clone(), leaves: Vec::new() };
        let mut columns: Vec<_> = fields.iter().enumerate().map(column).collect();
        for (leaf, writer) in writers.into_iter().enumerate() {
            columns[file.schema_descr().get_column_root_idx(leaf)].leaves.push(writer);
        }
        Self { columns, rows: 0 }
    }

    pub async fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.rows += batch.num_rows();
        if batch.num_rows() < MIN_PARALLEL_ROWS {
            return self.columns.iter_mut().zip(batch.columns()).try_for_each(|(column, values)| column.write(values));
        }
        let mut tasks = JoinSet::new();
        for mut column in self.columns.drain(..) {
            let values = batch.column(column.index).clone();
            tasks.spawn(async move { column.write(&values).map(|()| column) });
        }
        while let Some(column) = tasks.join_next().await {
            self.columns.push(column??);
        }
        self.columns.sort_by_key(|column| column.index);
        Ok(())
    }

    /// About as many as it will take in the file.
    pub fn bytes(&self) -> usize {
        self.columns.iter().flat_map(|column| &column.leaves).map(ArrowColumnWriter::get_estimated_total_bytes).sum()
    }

    pub(crate) fn append_to(self, file: &mut SerializedFileWriter<Vec<u8>>) -> Result<()> {
        let size = self.bytes();
        // The crate gives up a chunk's bytes only to a row group.
        let mut scratch = TrackedWrite::new(Vec::with_capacity(size));
        let schema = Arc::new(file.schema_descr().clone());
        let properties = file.properties().clone();
        let mut draft = SerializedRowGroupWriter::new(schema, properties, &mut scratch, 0, None);
        let mut closed = Vec::new();
        for leaf in self.columns.into_iter().flat_map(|column| column.leaves) {
            let chunk = leaf.close().map_err(from_parquet)?;
            closed.push(chunk.close().clone());
            chunk.append_to_row_group(&mut draft).map_err(from_parquet)?;
        }
        let drafted = draft.close().map_err(from_parquet)?;
        let bytes = scratch.into_inner().map_err(from_parquet)?;

        file.inner_mut().reserve(size);
        let mut group = file.next_row_group().map_err(from_parquet)?;
        for (closed, chunk) in closed.into_iter().zip(drafted.columns()) {
            page_checksums::append(&mut group, &bytes[chunk.byte_range().0 as usize..], closed)?;
        }
        group.close().map(drop).map_err(from_parquet)
    }
}
