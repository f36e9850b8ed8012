//! Some pages of a file, for the parquet crate to check and decompress.

use bytes::buf::Reader;
use bytes::{Buf, Bytes};
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};

/// Each page with its offset, ascending.
pub(super) struct Fetched(pub Vec<(u64, Bytes)>);

impl Fetched {
    fn page(&self, offset: u64) -> Result<Bytes> {
        let index = self.0.binary_search_by_key(&offset, |(offset, _)| *offset);
        index
            .map(|index| self.0[index].1.clone())
            .map_err(|_| ParquetError::General("its pages are not in order".into()))
    }
}

impl Length for Fetched {
    fn len(&self) -> u64 {
        self.0.last().map_or(0, |(offset, bytes)| offset + bytes.len() as u64)
    }
}

impl ChunkReader for Fetched {
    type T = Reader<Bytes>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        self.page(start).map(Buf::reader)
    }

    fn get_bytes(&self, start: u64, _: usize) -> Result<Bytes> {
        self.page(start)
    }
}
