use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::properties::WriterProperties;
use parquet::schema::types::SchemaDescriptor;
use uuid::Uuid;

use crate::manifest::{ContentFile, PARQUET};
use crate::storage::NewFile;
use crate::{Result, Staging, Table};

/// A Parquet file in a table's data folder, sent to storage a row group at a time.
pub(super) struct ParquetWriter {
    encoder: ArrowWriter<Vec<u8>>,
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
        let path = format!("{}/{}{suffix}.parquet", table.data_folder(), Uuid::now_v7());
        let encoder = ArrowWriter::try_new_with_options(Vec::new(), schema, options)?;
        Ok(Self { encoder, output: staging.create(&path)?, path })
    }

    pub async fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.encoder.write(batch)?;
        let encoded = std::mem::take(self.encoder.inner_mut());
        if encoded.is_empty() { Ok(()) } else { self.output.write(encoded).await }
    }

    pub fn size(&self) -> usize {
        self.encoder.bytes_written() + self.encoder.in_progress_size()
    }

    pub fn memory(&self) -> usize {
        self.encoder.memory_size()
    }

    /// The file's description, so far without its partition and metrics, and its footer.
    pub async fn finish(mut self) -> Result<(ContentFile, ParquetMetaData)> {
        let footer = self.encoder.finish()?;
        let size = self.encoder.bytes_written() as u64;
        self.output.write(std::mem::take(self.encoder.inner_mut())).await?;
        self.output.finish().await?;
        let first_chunks = footer.row_groups().iter().filter_map(|group| group.columns().first());
        let file = ContentFile {
            path: self.path,
            format: PARQUET.into(),
            rows: footer.file_metadata().num_rows() as u64,
            size,
            split_offsets: first_chunks.map(|chunk| chunk.byte_range().0 as i64).collect(),
            ..ContentFile::default()
        };
        Ok((file, footer))
    }
}
