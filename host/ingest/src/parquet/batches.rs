//! Decodes a file in batches that are bounded in bytes as well as in rows.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::DataType;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::basic::{Encoding, Type as Physical};
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use serac_core::Result;

use super::ParquetFile;
use super::convert::items;
use super::damage::{contained, damaged, decoded};
use crate::error::Place;
use crate::input::Input;
use crate::sizes::{BATCH_BYTES, BATCH_ROWS, SLOT_BYTES};

/// One long value must not make a whole row group crawl.
const FEWEST_DECODED_ROWS: usize = 8;
/// For values that share prefixes, where the footer does not tell how long they are.
const ASSUMED_VALUE_BYTES: u64 = 64 << 10;
/// Well within Arrow's 32-bit offsets.
const MAX_ROW_BYTES: usize = 1 << 30;

pub(super) struct Batches {
    input: Input,
    file: Arc<File>,
    metadata: ArrowReaderMetadata,
    projection: ProjectionMask,
    row_groups: Range<usize>,
    reader: Option<ParquetRecordBatchReader>,
    /// The rest of the last batch that was decoded, from its end.
    pieces: Vec<RecordBatch>,
    rows_decoded: u64,
    /// By the footer's count, up to the end of this row group. Damaged pages can end early without an error.
    rows_expected: i128,
}

impl Batches {
    pub fn new(source: &ParquetFile, projection: ProjectionMask) -> Result<Self> {
        Ok(Self {
            input: source.input.clone(),
            file: Arc::new(source.file.try_clone().map_err(|error| source.input.error(error))?),
            metadata: source.metadata.clone(),
            projection,
            row_groups: 0..source.metadata.metadata().num_row_groups(),
            reader: None,
            pieces: Vec::new(),
            rows_decoded: 0,
            rows_expected: 0,
        })
    }

    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        while self.pieces.is_empty() {
            let Some(batch) = self.decode()? else { return Ok(None) };
            self.pieces = contained(&self.input, || self.cut(&batch))?;
            self.pieces.reverse();
            self.rows_decoded += batch.num_rows() as u64;
        }
        Ok(self.pieces.pop())
    }

    fn decode(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            if let Some(reader) = &mut self.reader
                && let Some(batch) = decoded(&self.input, || reader.next().transpose())?
            {
                return Ok(Some(batch));
            }
            self.reader = None;
            self.check_count(self.rows_expected)?;
            let Some(index) = self.row_groups.next() else {
                self.check_count(self.metadata.metadata().file_metadata().num_rows().into())?;
                return Ok(None);
            };
            self.rows_expected += i128::from(self.metadata.metadata().row_group(index).num_rows());
            self.reader = Some(decoded(&self.input, || self.open_row_group(index))?);
        }
    }

    fn check_count(&self, expected: i128) -> Result<()> {
        if i128::from(self.rows_decoded) != expected {
            return Err(damaged(&self.input, "its pages and its footer count different rows"));
        }
        Ok(())
    }

    fn open_row_group(&self, index: usize) -> std::result::Result<ParquetRecordBatchReader, ParquetError> {
        let group = self.metadata.metadata().row_group(index);
        let rows = u64::try_from(group.num_rows())?.max(1);
        let file_bytes = self.file.metadata()?.len();
        let mut row_bytes: u64 = 1;
        for (_, chunk) in group.columns().iter().enumerate().filter(|(leaf, _)| self.projection.leaf_included(*leaf)) {
            // The decoder would allocate whatever the footer claims.
            let (start, length) = chunk.byte_range();
            if start.saturating_add(length) > file_bytes {
                return Err(ParquetError::General("a column lies past the end of the file".into()));
            }
            let values = u64::try_from(chunk.num_values())?;
            row_bytes = row_bytes.saturating_add(self.value_bytes(chunk, rows)?.saturating_mul(values) / rows);
        }
        let batch_rows = (BATCH_BYTES as u64 / row_bytes) as usize;
        ParquetRecordBatchReaderBuilder::new_with_metadata(self.file.try_clone()?, self.metadata.clone())
            .with_projection(self.projection.clone())
            .with_row_groups(vec![index])
            .with_batch_size(batch_rows.clamp(FEWEST_DECODED_ROWS, BATCH_ROWS))
            .build()
    }

    /// What a decoded value takes on average, in the part of the chunk where values are longest.
    fn value_bytes(&self, chunk: &ColumnChunkMetaData, rows: u64) -> std::result::Result<u64, ParquetError> {
        if chunk.column_type() != Physical::BYTE_ARRAY {
            return Ok(chunk.column_descr().type_length().max(SLOT_BYTES as i32) as u64);
        }
        let values = u64::try_from(chunk.num_values())?.max(1);
        let stored = u64::try_from(chunk.uncompressed_size())?;
        let mut bytes = stored / values;
        if chunk.encodings().any(|encoding| encoding == Encoding::DELTA_BYTE_ARRAY) {
            let unencoded = chunk.unencoded_byte_array_data_bytes().map(u64::try_from).transpose()?;
            bytes = bytes.max(unencoded.map_or(ASSUMED_VALUE_BYTES, |unencoded| unencoded / values));
        }
        // Long values may stand together among many short ones, and only the pages show that.
        if stored > 4 * BATCH_BYTES as u64 && bytes < (BATCH_BYTES / FEWEST_DECODED_ROWS) as u64 {
            for page in SerializedPageReader::new(self.file.clone(), chunk, rows as usize, None)? {
                let page = page?;
                if page.is_data_page() {
                    bytes = bytes.max(page.buffer().len() as u64 / u64::from(page.num_values().max(1)));
                }
            }
        }
        Ok(bytes + SLOT_BYTES as u64)
    }

    /// Slices that each stay within the bound once their views are copied.
    fn cut(&self, batch: &RecordBatch) -> Result<Vec<RecordBatch>> {
        let mut sizes = vec![0; batch.num_rows()];
        batch.columns().iter().for_each(|values| add_sizes(values, &mut sizes));
        let mut pieces = Vec::new();
        let mut start = 0;
        let mut bytes = 0;
        for (index, size) in sizes.iter().enumerate() {
            if *size > MAX_ROW_BYTES {
                let place = Place::file(&self.input.path).in_row(self.rows_decoded + index as u64 + 1);
                return Err(place.error(format!("the row is over {} GiB long", MAX_ROW_BYTES >> 30)));
            }
            bytes += size;
            if bytes >= BATCH_BYTES || index + 1 == sizes.len() {
                pieces.push(batch.slice(start, index + 1 - start));
                start = index + 1;
                bytes = 0;
            }
        }
        Ok(pieces)
    }
}

/// Adds the bytes of each value to its place in `sizes`.
fn add_sizes(values: &ArrayRef, sizes: &mut [usize]) {
    let mut add_lengths = |views: &[u128]| {
        for (index, view) in views.iter().enumerate().filter(|(index, _)| values.is_valid(*index)) {
            // A view starts with its length.
            sizes[index] += *view as u32 as usize;
        }
    };
    match values.data_type() {
        DataType::Utf8View => add_lengths(values.as_string_view().views()),
        DataType::BinaryView => add_lengths(values.as_binary_view().views()),
        DataType::Struct(_) => values.as_struct().columns().iter().for_each(|member| add_sizes(member, sizes)),
        DataType::List(_) | DataType::Map(..) => {
            let (offsets, items) = items(values);
            let mut item_sizes = vec![0; items.len()];
            add_sizes(&items, &mut item_sizes);
            for (size, ends) in sizes.iter_mut().zip(offsets.windows(2)) {
                *size += item_sizes[ends[0] as usize..ends[1] as usize].iter().sum::<usize>();
            }
        }
        DataType::FixedSizeBinary(length) => sizes.iter_mut().for_each(|size| *size += *length as usize),
        other => sizes.iter_mut().for_each(|size| *size += other.primitive_width().unwrap_or(1)),
    }
}
