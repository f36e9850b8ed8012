//! Batches that wait in a temporary file.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use serac_core::ErrorKind;
use serac_spark::{Error, Result};

#[derive(Debug)]
pub(super) struct Spool {
    file: File,
    length: u64,
}

/// Where a batch is in its spool.
pub(super) type Place = Range<u64>;

impl Spool {
    pub fn new() -> Result<Self> {
        Ok(Self { file: tempfile::tempfile().map_err(no_room)?, length: 0 })
    }

    pub fn put(&mut self, columns: Vec<ArrayRef>) -> Result<Place> {
        let batch = RecordBatch::try_from_iter(columns.into_iter().map(|column| ("", column)))?;
        let mut writer = StreamWriter::try_new(Vec::new(), batch.schema_ref())?;
        writer.write(&batch)?;
        let bytes = writer.into_inner()?;
        self.file.write_all_at(&bytes, self.length).map_err(no_room)?;
        let start = self.length;
        self.length += bytes.len() as u64;
        Ok(start..self.length)
    }

    pub fn get(&self, place: &Place) -> Result<Vec<ArrayRef>> {
        let mut bytes = vec![0; (place.end - place.start) as usize];
        self.file.read_exact_at(&mut bytes, place.start).map_err(no_room)?;
        let batch = StreamReader::try_new(&bytes[..], None)?.next().transpose()?;
        Ok(batch.ok_or_else(|| Error::internal("a spooled batch is missing"))?.columns().into())
    }
}

pub(super) fn no_room(error: std::io::Error) -> Error {
    Error::new(ErrorKind::Storage, format!("cannot use a temporary file: {error}"))
}
