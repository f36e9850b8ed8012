use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowRowGroupWriterFactory, ArrowWriterOptions};
use parquet::file::metadata::ParquetMetaData;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::types::SchemaDescriptor;
use serac_core::Result;
use uuid::Uuid;

use super::row_group::RowGroup;
use crate::entry::PARQUET;
use crate::error::from_parquet;
use crate::storage::NewFile;
use crate::{ContentFile, Staging, Table, footer_checksums};

/// A Parquet file in a table's data folder, sent to storage a row group at a time.
pub(super) struct ParquetWriter {
    encoder: SerializedFileWriter<Vec<u8>>,
    groups: ArrowRowGroupWriterFactory,
    open: Option<RowGroup>,
    output: NewFile,
    path: String,
}

impl ParquetWriter {
    pub fn create(
        table: &Table,
        staging: &Staging,
        suffix: &str,
        (schema, descriptor): (SchemaRef, SchemaDescriptor),
        properties: WriterProperties,
    ) -> Result<Self> {
        let options = ArrowWriterOptions::new()
            .with_properties(properties)
            .with_parquet_schema(descriptor)
            .with_skip_arrow_metadata(true);
        let path = table.new_data_location(&format!("{}{suffix}.parquet", Uuid::now_v7()))?;
        let (encoder, groups) = ArrowWriter::try_new_with_options(Vec::new(), schema, options)
            .map_err(from_parquet)?
            .into_serialized_writer()
            .map_err(from_parquet)?;
        Ok(Self { encoder, groups, open: None, output: staging.create(&path)?, path })
    }

    pub async fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let properties = self.encoder.properties();
        let max_rows = properties.max_row_group_row_count().unwrap_or(usize::MAX);
        let max_bytes = properties.max_row_group_bytes().unwrap_or(usize::MAX);
        let mut start = 0;
        while start < batch.num_rows() {
            let mut group = self.open.take().map_or_else(|| self.new_group(batch), Ok)?;
            // Rows are taken to be as large as the group's earlier ones.
            let row_bytes = group.bytes().checked_div(group.rows).unwrap_or(0).max(1);
            let room = (max_bytes.saturating_sub(group.bytes()) / row_bytes).clamp(1, max_rows - group.rows);
            let rows = room.min(batch.num_rows() - start);
            group.write(&batch.slice(start, rows)).await?;
            start += rows;
            if group.rows < max_rows && group.bytes() + row_bytes <= max_bytes {
                self.open = Some(group);
            } else {
                group.append_to(&mut self.encoder)?;
                self.output.write(std::mem::take(self.encoder.inner_mut())).await?;
            }
        }
        Ok(())
    }

    /// For a file whose columns are not written from batches.
    pub(crate) async fn write_group(
        &mut self,
        fill: impl FnOnce(&mut SerializedRowGroupWriter<Vec<u8>>) -> Result<()>,
    ) -> Result<()> {
        {
            let mut group = self.encoder.next_row_group().map_err(from_parquet)?;
            fill(&mut group)?;
            group.close().map_err(from_parquet)?;
        }
        self.output.write(std::mem::take(self.encoder.inner_mut())).await
    }

    fn new_group(&self, batch: &RecordBatch) -> Result<RowGroup> {
        let writers =
            self.groups.create_column_writers(self.encoder.flushed_row_groups().len()).map_err(from_parquet)?;
        Ok(RowGroup::new(&self.encoder, batch.schema_ref().fields(), writers))
    }

    pub fn size(&self) -> usize {
        self.encoder.bytes_written() + self.open.as_ref().map_or(0, RowGroup::bytes)
    }

    /// The file's description, so far without its partition and metrics, and its footer.
    pub async fn finish(mut self) -> Result<(ContentFile, ParquetMetaData)> {
        self.open.take().map(|group| group.append_to(&mut self.encoder)).transpose()?;
        let chunks = self.encoder.flushed_row_groups().len() * self.encoder.schema_descr().num_columns();
        self.encoder.append_key_value_metadata(footer_checksums::placeholder(chunks));
        let footer = self.encoder.finish().map_err(from_parquet)?;
        let size = self.encoder.bytes_written();
        let mut tail = std::mem::take(self.encoder.inner_mut());
        let tail_start = size - tail.len();
        footer_checksums::fill(&mut tail, tail_start, &footer)?;
        self.output.write(tail).await?;
        self.output.finish_soon().await?;
        let first_chunks = footer.row_groups().iter().filter_map(|group| group.columns().first());
        let file = ContentFile {
            path: self.path,
            format: PARQUET.into(),
            rows: footer.file_metadata().num_rows() as u64,
            size: size as u64,
            split_offsets: first_chunks.map(|chunk| chunk.byte_range().0 as i64).collect(),
            ..ContentFile::default()
        };
        Ok((file, footer))
    }
}
