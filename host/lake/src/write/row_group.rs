//! A row group that is being encoded, with its columns on several cores.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::FieldRef;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, compute_leaves};
use parquet::file::properties::WriterPropertiesPtr;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter, TrackedWrite};
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};
use serac_core::Result;
use tokio::task::JoinSet;

use super::page_checksums;
use super::plain_chunk::PlainChunk;
use crate::error::from_parquet;

/// A smaller batch is not worth a task for each column.
const MIN_PARALLEL_ROWS: usize = 2048;

pub(super) struct RowGroup {
    /// Each with its index.
    columns: Vec<(usize, Column)>,
    pub rows: usize,
}

enum Column {
    Plain(Box<PlainChunk>),
    Leaves(FieldRef, Vec<ArrowColumnWriter>),
}

impl Column {
    fn write(&mut self, values: &ArrayRef) -> Result<()> {
        match self {
            Self::Plain(chunk) => chunk.write(values),
            Self::Leaves(field, writers) => {
                let leaves = compute_leaves(field, values).map_err(from_parquet)?;
                writers.iter_mut().zip(&leaves).try_for_each(|(writer, leaf)| writer.write(leaf)).map_err(from_parquet)
            }
        }
    }

    fn bytes(&self) -> usize {
        match self {
            Self::Plain(chunk) => chunk.bytes(),
            Self::Leaves(_, writers) => writers.iter().map(ArrowColumnWriter::get_estimated_total_bytes).sum(),
        }
    }
}

impl RowGroup {
    /// `writers` has one for each leaf column of the file, whose top-level columns are `fields`.
    pub fn new(file: &SerializedFileWriter<Vec<u8>>, fields: &[FieldRef], writers: Vec<ArrowColumnWriter>) -> Self {
        let schema = file.schema_descr();
        let mut columns: Vec<_> = fields.iter().map(|field| Column::Leaves(field.clone(), Vec::new())).collect();
        for (leaf, writer) in writers.into_iter().enumerate() {
            let root = schema.get_column_root_idx(leaf);
            if let Some(chunk) = PlainChunk::new(schema.column(leaf), fields[root].data_type(), file.properties()) {
                columns[root] = Column::Plain(chunk.into());
            } else if let Column::Leaves(_, writers) = &mut columns[root] {
                writers.push(writer);
            }
        }
        Self { columns: columns.into_iter().enumerate().collect(), rows: 0 }
    }

    pub async fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.rows += batch.num_rows();
        if batch.num_rows() < MIN_PARALLEL_ROWS {
            return self.columns.iter_mut().try_for_each(|(index, column)| column.write(batch.column(*index)));
        }
        let mut tasks = JoinSet::new();
        for (index, mut column) in self.columns.drain(..) {
            let values = batch.column(index).clone();
            tasks.spawn(async move { column.write(&values).map(|()| (index, column)) });
        }
        while let Some(column) = tasks.join_next().await {
            self.columns.push(column??);
        }
        self.columns.sort_by_key(|(index, _)| *index);
        Ok(())
    }

    /// About as many as it will take in the file.
    pub fn bytes(&self) -> usize {
        self.columns.iter().map(|(_, column)| column.bytes()).sum()
    }

    pub(crate) fn append_to(self, file: &mut SerializedFileWriter<Vec<u8>>) -> Result<()> {
        let roots = file.schema_descr().root_schema().get_fields().to_vec();
        let properties = file.properties().clone();
        file.inner_mut().reserve(self.bytes());
        let mut group = file.next_row_group().map_err(from_parquet)?;
        for ((_, column), root) in self.columns.into_iter().zip(roots) {
            match column {
                Column::Plain(chunk) => chunk.append_to(&mut group)?,
                Column::Leaves(_, writers) => append_leaves(&mut group, root, writers, properties.clone())?,
            }
        }
        group.close().map(drop).map_err(from_parquet)
    }
}

/// The crate gives up a chunk's bytes only to a row group, so they pass through a draft of one.
fn append_leaves(
    group: &mut SerializedRowGroupWriter<Vec<u8>>,
    root: TypePtr,
    writers: Vec<ArrowColumnWriter>,
    properties: WriterPropertiesPtr,
) -> Result<()> {
    let size = writers.iter().map(ArrowColumnWriter::get_estimated_total_bytes).sum();
    let mut scratch = TrackedWrite::new(Vec::with_capacity(size));
    let schema = Type::group_type_builder("draft").with_fields(vec![root]).build().map_err(from_parquet)?;
    let schema = Arc::new(SchemaDescriptor::new(schema.into()));
    let mut draft = SerializedRowGroupWriter::new(schema, properties, &mut scratch, 0, None);
    let mut closed = Vec::new();
    for writer in writers {
        let chunk = writer.close().map_err(from_parquet)?;
        closed.push(chunk.close().clone());
        chunk.append_to_row_group(&mut draft).map_err(from_parquet)?;
    }
    let drafted = draft.close().map_err(from_parquet)?;
    let bytes = scratch.into_inner().map_err(from_parquet)?;
    for (closed, chunk) in closed.into_iter().zip(drafted.columns()) {
        page_checksums::append(group, &bytes[chunk.byte_range().0 as usize..], closed)?;
    }
    Ok(())
}
