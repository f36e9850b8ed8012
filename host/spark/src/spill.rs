//! Rows in a temporary file, in buckets.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::{Add, Range};
use std::sync::{Arc, Mutex};

use arrow::array::{ArrayRef, AsArray, RecordBatch, RecordBatchOptions, UInt64Array};
use arrow::compute::interleave;
use arrow::datatypes::DataType;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use serac_core::{ErrorKind, lock};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

pub const BUCKETS: usize = 256;
/// For a hash table of the rows' keys.
pub const INDEX_BYTES_PER_ROW: usize = 28;
/// The index of keys uses the highest and the lowest bits of the same hash.
const HASH_SHIFT: u32 = 28;

pub struct Spill {
    /// It has no name, so that it goes with the process however that ends.
    file: Arc<Mutex<File>>,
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
    Error::new(ErrorKind::Storage, format!("cannot keep rows in {}: {cause}", folder.display()))
}

pub fn hashed(keys: &[ArrayRef], rows: usize) -> Result<Vec<u64>> {
    let mut hashes = vec![0; rows];
    create_hashes(keys, &RandomState::default(), &mut hashes)?;
    Ok(hashes)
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
        Ok(Self { file: Mutex::new(tempfile::tempfile().map_err(failed)?).into(), end: 0, blocks, sizes })
    }

    /// All writing comes before any reading.
    pub fn write(&mut self, bucket: usize, batch: &RecordBatch) -> Result<()> {
        let block = encoded(batch)?;
        lock(&self.file).write_all(&block).map_err(failed)?;
        self.blocks[bucket].push((self.end, block.len()));
        self.sizes[bucket] = self.sizes[bucket] + Size { rows: batch.num_rows(), bytes: block.len() };
        self.end += block.len() as u64;
        Ok(())
    }

    /// Puts each row in the bucket of its key's hash. A row that can match nothing has NULL for that.
    pub fn write_by_hash(
        &mut self,
        batches: &[RecordBatch],
        hashes: impl Fn(&RecordBatch) -> Result<UInt64Array>,
    ) -> Result<()> {
        let mut indexes = vec![Vec::new(); BUCKETS];
        let mut turns = 0..;
        for (number, batch) in batches.iter().enumerate() {
            for ((row, hash), turn) in hashes(batch)?.iter().enumerate().zip(&mut turns) {
                // Those with none may be most of the rows, and would overfill one bucket.
                let bucket = hash.map_or(turn, |hash| (hash >> HASH_SHIFT) as usize);
                indexes[bucket % BUCKETS].push((number, row));
            }
        }
        for (bucket, indexes) in indexes.into_iter().enumerate().filter(|(_, indexes)| !indexes.is_empty()) {
            let gather = |column| {
                interleave(&batches.iter().map(|batch| batch.column(column).as_ref()).collect::<Vec<_>>(), &indexes)
            };
            let columns = (0..batches[0].num_columns()).map(gather).collect::<Result<_, _>>()?;
            self.write(bucket, &with_columns(&batches[0], columns, indexes.len())?)?;
        }
        Ok(())
    }

    /// The batches of some buckets, still encoded.
    pub fn blocks(&self, buckets: Range<usize>) -> impl Iterator<Item = Result<Vec<u8>>> + use<> {
        let file = self.file.clone();
        self.blocks[buckets].concat().into_iter().map(move |(start, length)| {
            let mut block = vec![0; length];
            let mut file = lock(&file);
            file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(&mut block)).map_err(failed)?;
            Ok(block)
        })
    }

    pub fn batches(&self, buckets: Range<usize>) -> impl Iterator<Item = Result<RecordBatch>> + use<> {
        self.blocks(buckets).map(|block| decoded(&block?))
    }

    pub fn read(&self, buckets: Range<usize>) -> Result<Vec<RecordBatch>> {
        self.batches(buckets).collect()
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
