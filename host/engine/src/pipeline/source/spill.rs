//! Source rows in a temporary file, in buckets by the hash of their key.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::compute::interleave_record_batch;
use arrow::datatypes::DataType;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use serac_lake::ErrorKind;

use super::staged::evaluate;
use crate::pipeline::locate::{INDEX_BYTES_PER_ROW, Key, hashed, keyless};
use crate::spark::normalised;
use crate::{Error, Result};

const BUCKETS: usize = 256;
/// The index of keys uses the highest and the lowest bits of the same hash.
const HASH_SHIFT: u32 = 28;

pub(super) struct Spill {
    /// It has no name, so that it goes with the process however that ends.
    file: File,
    end: u64,
    buckets: Vec<Part>,
}

/// Whole buckets.
#[derive(Clone, Default)]
pub(super) struct Part {
    /// Where each batch starts in the file, and its length.
    blocks: Vec<(u64, usize)>,
    rows: usize,
    pub bytes: usize,
}

impl Part {
    fn memory(&self) -> usize {
        self.bytes + self.rows * INDEX_BYTES_PER_ROW
    }

    fn extend(&mut self, other: Self) {
        self.blocks.extend(other.blocks);
        (self.rows, self.bytes) = (self.rows + other.rows, self.bytes + other.bytes);
    }
}

fn failed(cause: std::io::Error) -> Error {
    let folder = std::env::temp_dir();
    Error::new(ErrorKind::Storage, format!("cannot keep the merge's source rows in {}: {cause}", folder.display()))
}

impl Spill {
    pub fn new() -> Result<Self> {
        Ok(Self { file: tempfile::tempfile().map_err(failed)?, end: 0, buckets: vec![Part::default(); BUCKETS] })
    }

    pub fn write(&mut self, batches: &[RecordBatch], columns: &[usize], keys: &[Key]) -> Result<()> {
        let (mut places, mut turns) = (vec![Vec::new(); BUCKETS], 0..);
        for (number, batch) in batches.iter().enumerate() {
            let values = keys.iter().map(|key| Ok(normalised(&evaluate(&key.source, columns, batch)?)));
            let values = values.collect::<Result<Vec<_>>>()?;
            let keyless = keyless(keys, &values);
            for ((row, hash), turn) in hashed(&values, batch.num_rows())?.into_iter().enumerate().zip(&mut turns) {
                // Rows that can match nothing may be most of the source, and would overfill one bucket.
                let is_keyless = keyless.as_ref().is_some_and(|nulls| nulls.is_null(row));
                let bucket = if is_keyless { turn } else { (hash >> HASH_SHIFT) as usize };
                places[bucket % BUCKETS].push((number, row));
            }
        }
        let batches: Vec<_> = batches.iter().collect();
        for (bucket, places) in places.into_iter().enumerate().filter(|(_, places)| !places.is_empty()) {
            let block = encoded(&interleave_record_batch(&batches, &places)?)?;
            self.file.write_all(&block).map_err(failed)?;
            let bytes = block.len();
            self.buckets[bucket].extend(Part { blocks: vec![(self.end, bytes)], rows: places.len(), bytes });
            self.end += bytes as u64;
        }
        Ok(())
    }

    /// Ends the writing. A part exceeds the budget only if a single bucket does.
    pub fn parts(&mut self, budget: usize) -> Vec<Part> {
        let mut parts: Vec<Part> = Vec::new();
        for bucket in self.buckets.drain(..).filter(|bucket| bucket.rows > 0) {
            match parts.last_mut().filter(|last| last.memory() + bucket.memory() <= budget) {
                Some(last) => last.extend(bucket),
                None => parts.push(bucket),
            }
        }
        parts
    }

    pub fn read(&mut self, part: &Part) -> Result<Vec<RecordBatch>> {
        let mut batches = Vec::new();
        for (start, length) in &part.blocks {
            let mut block = vec![0; *length];
            self.file.seek(SeekFrom::Start(*start)).and_then(|_| self.file.read_exact(&mut block)).map_err(failed)?;
            batches.extend(StreamReader::try_new(&block[..], None)?.next().transpose()?);
        }
        Ok(batches)
    }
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
    writer.write(&RecordBatch::try_new(batch.schema(), batch.columns().iter().map(compact).collect())?)?;
    Ok(writer.into_inner()?)
}
