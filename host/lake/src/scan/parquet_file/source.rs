//! The bytes of one Parquet file.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::BoxFuture;
use iceberg::spec::DataContentType;
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::arrow::async_reader::AsyncFileReader;
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaData;
use serac_core::Result;

use crate::scan::ScanStats;
use crate::{Entry, Table};

/// Holds the footer of a large file, and all of a small one.
const TAIL_BYTES: u64 = 64 * 1024;
/// A file in a store that is no larger takes one request.
pub(in crate::scan) const SMALL_BYTES: u64 = 512 * 1024;
/// Reading a gap this small costs less than another request.
const COALESCED_GAP: u64 = 1024;

#[derive(Clone, Debug)]
pub(super) struct Source {
    pub table: Table,
    entry: Arc<Entry>,
    pub stats: Arc<ScanStats>,
    /// The end of the file.
    tail: Bytes,
}

impl Source {
    pub async fn open(table: &Table, entry: &Arc<Entry>, stats: &Arc<ScanStats>) -> Result<Self> {
        let source = Self { table: table.clone(), entry: entry.clone(), stats: stats.clone(), tail: Bytes::new() };
        let size = entry.file.size;
        let start = if size <= SMALL_BYTES && source.is_remote() { 0 } else { size.saturating_sub(TAIL_BYTES) };
        if size == 0 {
            return Ok(source);
        }
        let tail = table.read_piece(&entry.file.path, start..size, |bytes| source.count(bytes)).await?;
        Ok(Self { tail, ..source })
    }

    fn count(&self, bytes: u64) {
        (if self.is_data() { &self.stats.data_bytes_read } else { &self.stats.delete_bytes_read }).add(bytes);
    }

    pub async fn fetch_one(&self, range: Range<u64>) -> Result<Bytes> {
        Ok(self.fetch(&[range]).await?.pop().unwrap_or_default())
    }

    pub(crate) fn is_data(&self) -> bool {
        self.entry.file.content == DataContentType::Data
    }

    pub fn is_remote(&self) -> bool {
        self.table.storage().is_remote(&self.entry.file.path)
    }

    pub async fn fetch(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let tail = self.entry.file.size - self.tail.len() as u64..self.entry.file.size;
        let mut pieces = vec![tail];
        let mut piece_of = Vec::with_capacity(ranges.len());
        for range in ranges {
            if pieces[0].start <= range.start && range.end <= pieces[0].end {
                piece_of.push(0);
                continue;
            }
            match pieces[1..].last_mut() {
                Some(last) if (last.end..=last.end + COALESCED_GAP).contains(&range.start) => last.end = range.end,
                _ => pieces.push(range.clone()),
            }
            piece_of.push(pieces.len() - 1);
        }
        let mut fetched = vec![self.tail.clone()];
        if pieces.len() > 1 {
            fetched.extend(self.table.read_ranges(&self.entry.file.path, &pieces[1..]).await?);
            self.count(fetched[1..].iter().map(|bytes| bytes.len() as u64).sum());
        }
        let cut = |(range, piece): (&Range<u64>, usize)| {
            let base = pieces[piece].start;
            fetched[piece].slice((range.start - base) as usize..(range.end - base) as usize)
        };
        Ok(ranges.iter().zip(piece_of).map(cut).collect())
    }
}

impl AsyncFileReader for Source {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes, ParquetError>> {
        async move { Ok(self.get_byte_ranges(vec![range]).await?.pop().unwrap_or_default()) }.boxed()
    }

    fn get_byte_ranges(&mut self, ranges: Vec<Range<u64>>) -> BoxFuture<'_, Result<Vec<Bytes>, ParquetError>> {
        async move { self.fetch(&ranges).await.map_err(|error| ParquetError::External(Box::new(error))) }.boxed()
    }

    fn get_metadata<'a>(
        &'a mut self,
        _: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, Result<Arc<ParquetMetaData>, ParquetError>> {
        async { Err(ParquetError::General("the footer is read when the file is opened".into())) }.boxed()
    }
}
