//! A chunk of whole numbers or of text that has no dictionary. Most of a merge's time goes to compressing such
//! pages and decompressing them, and the parquet crate has one way to do it.

mod bounds;
mod compression;
mod page;
#[cfg(test)]
mod tests;

use arrow::array::{Array, ArrayRef};
use arrow::compute::{cast, concat};
use arrow::datatypes::DataType;
use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::{ColumnChunkMetaData, OffsetIndexBuilder};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedRowGroupWriter;
use parquet::schema::types::ColumnDescPtr;
use serac_core::Result;

use self::bounds::Bounds;
use self::compression::{Compressor, LEVEL};
use crate::error::from_parquet;
use crate::sizes::{bytes_of, total_bytes};

pub(super) struct PlainChunk {
    column: ColumnDescPtr,
    stored_type: DataType,
    compression: Compression,
    limits: PageLimits,
    pending: Pending,
    compressor: Compressor,
    bounds: Bounds,
    offsets: OffsetIndexBuilder,
    bytes: Vec<u8>,
    rows: usize,
    uncompressed_bytes: usize,
    text_bytes: Option<i64>,
}

struct PageLimits {
    rows: usize,
    bytes: usize,
    rows_per_check: usize,
}

/// The values of the next page.
#[derive(Default)]
struct Pending {
    parts: Vec<ArrayRef>,
    rows: usize,
    bytes: usize,
}

impl PlainChunk {
    /// `None` for a column of another kind, or with other settings.
    pub fn new(column: ColumnDescPtr, data_type: &DataType, properties: &WriterProperties) -> Option<Self> {
        let stored_type = match data_type {
            DataType::Int32 | DataType::Date32 => DataType::Int32,
            DataType::Int64 | DataType::Time64(_) | DataType::Timestamp(..) => DataType::Int64,
            DataType::Utf8 | DataType::Binary => DataType::Binary,
            _ => return None,
        };
        let path = column.path();
        let compression = properties.compression(path);
        let suits = matches!(compression, Compression::ZSTD(level) if level.compression_level() == LEVEL)
            && !properties.dictionary_enabled(path)
            && properties.bloom_filter_properties(path).is_none();
        suits.then(|| Self {
            limits: PageLimits {
                rows: properties.data_page_row_count_limit(),
                bytes: properties.data_page_size_limit(),
                rows_per_check: properties.write_batch_size(),
            },
            pending: Pending::default(),
            compressor: Compressor::default(),
            bounds: Bounds::new(column.physical_type(), *data_type == DataType::Utf8),
            offsets: OffsetIndexBuilder::new(),
            bytes: Vec::new(),
            rows: 0,
            uncompressed_bytes: 0,
            text_bytes: (stored_type == DataType::Binary).then_some(0),
            column,
            stored_type,
            compression,
        })
    }

    pub fn write(&mut self, values: &ArrayRef) -> Result<()> {
        let values = cast(values, &self.stored_type)?;
        let mut start = 0;
        let mut end = 0;
        while end < values.len() {
            let room = self.limits.rows_per_check.min(self.limits.rows - self.pending.rows);
            let step = end..values.len().min(end + room);
            end = step.end;
            self.pending.rows += step.len();
            self.pending.bytes += bytes_of(&values, step);
            if self.pending.rows >= self.limits.rows || self.pending.bytes >= self.limits.bytes {
                self.pending.parts.push(values.slice(start, end - start));
                self.write_page()?;
                start = end;
            }
        }
        self.pending.parts.extend((start < end).then(|| values.slice(start, end - start)));
        Ok(())
    }

    fn write_page(&mut self) -> Result<()> {
        let values = match &std::mem::take(&mut self.pending).parts[..] {
            [] => return Ok(()),
            [only] => only.clone(),
            parts => concat(&parts.iter().map(AsRef::as_ref).collect::<Vec<_>>())?,
        };
        let content = page::content(&values, self.column.max_def_level() > 0)?;
        let stored = self.compressor.compress(&content)?;
        let header = page::header(values.len(), content.len(), &stored)?;
        self.bounds.add_page(&values);
        self.offsets.append_row_count(values.len() as i64);
        self.offsets.append_offset_and_size(self.bytes.len() as i64, (header.len() + stored.len()) as i32);
        if let Some(total) = &mut self.text_bytes {
            let own = (total_bytes(std::slice::from_ref(&values)) - values.len() * size_of::<i32>()) as i64;
            self.offsets.append_unencoded_byte_array_data_bytes(Some(own));
            *total += own;
        }
        self.rows += values.len();
        self.uncompressed_bytes += header.len() + content.len();
        self.bytes.extend(header);
        self.bytes.extend(stored);
        Ok(())
    }

    /// About as many as it will take in the file.
    pub fn bytes(&self) -> usize {
        self.bytes.len() + self.pending.bytes
    }

    pub fn append_to(mut self, group: &mut SerializedRowGroupWriter<Vec<u8>>) -> Result<()> {
        self.write_page()?;
        let (statistics, column_index) = self.bounds.finish()?;
        let metadata = ColumnChunkMetaData::builder(self.column)
            .set_compression(self.compression)
            .set_encodings(vec![Encoding::PLAIN, Encoding::RLE])
            .set_num_values(self.rows as i64)
            .set_total_compressed_size(self.bytes.len() as i64)
            .set_total_uncompressed_size(self.uncompressed_bytes as i64)
            .set_data_page_offset(0)
            .set_statistics(statistics)
            .set_unencoded_byte_array_data_bytes(self.text_bytes)
            .build()
            .map_err(from_parquet)?;
        let closed = ColumnCloseResult {
            bytes_written: self.bytes.len() as u64,
            rows_written: self.rows as u64,
            metadata,
            bloom_filter: None,
            column_index: Some(column_index),
            offset_index: Some(self.offsets.build()),
        };
        group.append_column(&Bytes::from(self.bytes), closed).map_err(from_parquet)
    }
}
