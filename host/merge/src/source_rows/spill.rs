//! Rows in a temporary file, in buckets.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::{Add, Range};
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, RecordBatchOptions};
use arrow::compute::interleave;
use arrow::datatypes::DataType;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use serac_core::ErrorKind;
use serac_spark::expr::normalised;
use serac_spark::{Error, Result};
use serde::{Deserialize, Serialize};

use super::staged::evaluate;
use crate::index::{INDEX_BYTES_PER_ROW, hashed};
use crate::join::{Key, keyless};

pub const BUCKETS: usize = 256;
/// The index of keys uses the highest and the lowest bits of the same hash.
const HASH_SHIFT: u32 = 28;

pub struct Spill {
    /// It has no name, so that it goes with the process however that ends.
    file: File,
    end: u64,
    /// For each bucket, where its batches start in the file, and their lengths.
    blocks: Vec<Vec<(u64, usize)>>,
    pub sizes: Vec<Size>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub struct Size {
    pub rows: usize,
    pub bytes: usize,
}

impl Size {
    /// In memory, with the index of their keys.
    pub fn indexed_bytes(self) -> usize {
        self.bytes + self.rows * INDEX_BYTES_PER_ROW
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { rows: self.rows + other.rows, bytes: self.bytes + other.bytes }
    }
}

fn failed(cause: std::io::Error) -> Error {
    let folder = std::env::temp_dir();
    Error::new(ErrorKind::Storage, format!("cannot keep the merge's source rows in {}: {cause}", folder.display()))
}

/// Puts each row in the bucket of its key's hash. `batches` hold the source's columns that have these numbers.
pub fn by_key(batches: &[RecordBatch], columns: &[usize], keys: &[Key], spill: &mut Spill) -> Result<()> {
    let mut indexes = vec![Vec::new(); BUCKETS];
    let mut turns = 0..;
    for (number, batch) in batches.iter().enumerate() {
        let values = keys.iter().map(|key| Ok(normalised(&evaluate(&key.source, columns, batch)?)));
        let values = values.collect::<Result<Vec<_>>>()?;
        let keyless = keyless(keys, &values);
        for ((row, hash), turn) in hashed(&values, batch.num_rows())?.into_iter().enumerate().zip(&mut turns) {
            // Rows that can match nothing may be most of the source, and would overfill one bucket.
            let is_keyless = keyless.as_ref().is_some_and(|nulls| nulls.is_null(row));
            let bucket = if is_keyless { turn } else { (hash >> HASH_SHIFT) as usize };
            indexes[bucket % BUCKETS].push((number, row));
        }
    }
    for (bucket, indexes) in indexes.into_iter().enumerate().filter(|(_, indexes)| !indexes.is_empty()) {
        let gather = |column| {
            interleave(&batches.iter().map(|batch| batch.column(column).as_ref()).collect::<Vec<_>>(), &indexes)
        };
        let columns = (0..columns.len()).map(gather).collect::<Result<_, _>>()?;
        spill.write(bucket, &with_columns(&batches[0], columns, indexes.len())?)?;
    }
    Ok(())
}

/// Runs of the buckets that have rows. One exceeds the budget only if a single bucket does.
pub fn parts(sizes: &[Size], buckets: Range<usize>, budget: usize) -> Vec<(Range<usize>, Size)> {
    let fits = |size: Size| size.indexed_bytes() <= budget;
    let mut parts: Vec<(Range<usize>, Size)> = Vec::new();
    for bucket in buckets.filter(|bucket| sizes[*bucket].rows > 0) {
        match parts.last_mut().filter(|(_, size)| fits(*size + sizes[bucket])) {
            Some((run, size)) => (run.end, *size) = (bucket + 1, *size + sizes[bucket]),
            None => parts.push((bucket..bucket + 1, sizes[bucket])),
        }
    }
    parts
}

impl Spill {
    pub fn new() -> Result<Self> {
        let blocks = vec![Vec::new(); BUCKETS];
        let sizes = vec![Size::default(); BUCKETS];
        Ok(Self { file: tempfile::tempfile().map_err(failed)?, end: 0, blocks, sizes })
    }

    /// All writing comes before any reading.
    pub fn write(&mut self, bucket: usize, batch: &RecordBatch) -> Result<()> {
        let block = encoded(batch)?;
        self.file.write_all(&block).map_err(failed)?;
        self.blocks[bucket].push((self.end, block.len()));
        self.sizes[bucket] = self.sizes[bucket] + Size { rows: batch.num_rows(), bytes: block.len() };
        self.end += block.len() as u64;
        Ok(())
    }

    /// The batches of some buckets, still encoded.
    pub fn blocks(&mut self, buckets: Range<usize>) -> impl Iterator<Item = Result<Vec<u8>>> {
        self.blocks[buckets].concat().into_iter().map(|(start, length)| {
            let mut block = vec![0; length];
            self.file.seek(SeekFrom::Start(start)).and_then(|_| self.file.read_exact(&mut block)).map_err(failed)?;
            Ok(block)
        })
    }

    pub fn read(&mut self, buckets: Range<usize>) -> Result<Vec<RecordBatch>> {
        self.blocks(buckets).map(|block| decoded(&block?)).collect()
    }
}

/// There may be no column.
fn with_columns(like: &RecordBatch, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    Ok(RecordBatch::try_new_with_options(
        like.schema(),
        columns,
        &RecordBatchOptions::new().with_row_count(Some(rows)),
    )?)
}

fn encoded(batch: &RecordBatch) -> Result<Vec<u8>> {
    // A view would bring along all the text of the batches that it came from.
    let compact = |column: &ArrayRef| -> ArrayRef {
        match column.data_type() {
            DataType::Utf8View => Arc::new(column.as_string_view().gc()),
            DataType::BinaryView => Arc::new(column.as_binary_view().gc()),
            _ => column.clone(),
        }
    };
    let mut writer = StreamWriter::try_new(Vec::new(), batch.schema_ref())?;
    writer.write(&with_columns(batch, batch.columns().iter().map(compact).collect(), batch.num_rows())?)?;
    Ok(writer.into_inner()?)
}

pub fn decoded(block: &[u8]) -> Result<RecordBatch> {
    let batch = StreamReader::try_new(block, None)?.next().transpose()?;
    batch.ok_or_else(|| Error::new(ErrorKind::Storage, "a block of staged rows is empty"))
}
