//! One open Parquet file, read as columns of the table.

use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{FieldRef, Fields, Schema};
use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, stream};
use iceberg::spec::{Literal, NestedFieldRef, Transform};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, RowSelection};
use parquet::arrow::async_reader::AsyncFileReader;
use parquet::arrow::{ParquetRecordBatchStreamBuilder, ProjectionMask};
use parquet::basic::Type as Physical;
use parquet::bloom_filter::Sbbf;
use parquet::errors::ParquetError;
use parquet::file::metadata::{PageIndexPolicy, ParquetMetaData, ParquetMetaDataReader};

use super::conform::{self, Constants};
use super::{Scan, ScanStats};
use crate::manifest::{Entry, PARQUET};
use crate::{Error, ErrorKind, Result, Storage, panic_message};

const BATCH_ROWS: usize = 8192;
/// Holds the footer and page index of a small file, which saves two more requests.
const FOOTER_PREFETCH: usize = 64 * 1024;
/// Reading a gap this small costs less than another request.
const COALESCED_GAP: u64 = 4096;

#[derive(Debug)]
pub(super) struct ParquetFile {
    pub entry: Arc<Entry>,
    source: Source,
    metadata: ArrowReaderMetadata,
    /// The file's own columns, each with its field id.
    stored: Fields,
    /// Identity partition values, which stand in for columns that the file leaves out.
    constants: Constants,
    first_rows: Vec<u64>,
}

impl ParquetFile {
    pub async fn open(scan: &Scan, entry: &Arc<Entry>) -> Result<Self> {
        let file = &entry.file;
        if file.format != PARQUET || file.key_metadata.as_ref().is_some_and(|key| !key.is_empty()) {
            let what = if file.format == PARQUET { "encrypted" } else { &file.format };
            return Err(ErrorKind::Unsupported.error(format!("{} is {what}; only plain Parquet is read", file.path)));
        }
        let source = Source {
            storage: scan.table.storage().clone(),
            path: file.path.as_str().into(),
            stats: scan.stats.clone(),
        };
        let metadata = AssertUnwindSafe(load_metadata(source.clone(), file.size)).catch_unwind().await;
        let metadata = contain(metadata, &file.path)?;

        let mut first_rows = vec![0u64];
        for group in metadata.metadata().row_groups() {
            first_rows.push(first_rows[first_rows.len() - 1].saturating_add(group.num_rows() as u64));
        }
        if first_rows.last() != Some(&file.rows) {
            return Err(Error::corrupt(format!(
                "{} does not have the {} rows that its manifest says",
                file.path, file.rows
            )));
        }
        let partition = scan.table.partition_spec(file.spec_id)?.fields().iter().zip(&file.partition);
        let constants = partition
            .filter(|(field, _)| field.transform == Transform::Identity)
            .map(|(field, value)| (field.source_id, value.clone().map(Literal::Primitive)))
            .collect();
        let stored = conform::identified(metadata.schema().fields(), scan.name_mapping.as_ref())
            .map_err(|error| error.context(&file.path))?;
        Ok(Self { entry: entry.clone(), source, metadata, stored, constants, first_rows })
    }

    pub fn footer(&self) -> &ParquetMetaData {
        self.metadata.metadata()
    }

    pub fn arrow_schema(&self) -> &Schema {
        self.metadata.schema()
    }

    pub fn stored_column(&self, id: i32) -> Option<&FieldRef> {
        self.stored.iter().find(|field| conform::id_of(field) == Some(id))
    }

    pub fn row_group_count(&self) -> usize {
        self.first_rows.len() - 1
    }

    pub fn rows_of(&self, row_group: usize) -> Range<u64> {
        self.first_rows[row_group]..self.first_rows[row_group + 1]
    }

    pub async fn bloom_filter(&self, row_group: usize, leaf: usize) -> Result<Option<Sbbf>> {
        let read = async { Ok(self.builder().get_row_group_column_bloom_filter(row_group, leaf).await?) };
        contain(AssertUnwindSafe(read).catch_unwind().await, &self.source.path)
    }

    pub fn read_all(
        self: Arc<Self>,
        fields: Arc<[NestedFieldRef]>,
    ) -> BoxStream<'static, Result<(usize, Vec<ArrayRef>)>> {
        let groups = stream::iter(0..self.row_group_count());
        groups.flat_map(move |group| self.clone().read(group, &[self.rows_of(group)], fields.clone())).boxed()
    }

    /// The given columns at some ranges of positions in one row group, in batches, each with its row count.
    pub fn read(
        self: Arc<Self>,
        row_group: usize,
        ranges: &[Range<u64>],
        fields: Arc<[NestedFieldRef]>,
    ) -> BoxStream<'static, Result<(usize, Vec<ArrayRef>)>> {
        let wanted = |stored: &FieldRef| fields.iter().any(|field| Some(field.id) == conform::id_of(stored));
        let roots: Vec<_> = (0..self.stored.len()).filter(|root| wanted(&self.stored[*root])).collect();
        let stored: Fields = roots.iter().map(|root| self.stored[*root].clone()).collect();

        let group = self.rows_of(row_group);
        let mask = ProjectionMask::roots(self.metadata.parquet_schema(), roots);
        let mut builder =
            self.builder().with_projection(mask).with_row_groups(vec![row_group]).with_batch_size(BATCH_ROWS);
        if ranges != std::slice::from_ref(&group) {
            let relative = |position: u64| (position - group.start) as usize;
            let ranges = ranges.iter().map(|range| relative(range.start)..relative(range.end));
            builder = builder.with_row_selection(RowSelection::from_consecutive_ranges(ranges, relative(group.end)));
        }
        let batches = match builder.build() {
            Ok(batches) => batches.boxed(),
            Err(error) => stream::iter([Err(error)]).boxed(),
        };
        let path = self.source.path.clone();
        let conformed = batches.map(move |batch| {
            let batch: RecordBatch = batch?;
            let columns = conform::members(&stored, batch.columns(), batch.num_rows(), &fields, &self.constants)?;
            Ok((batch.num_rows(), columns))
        });
        AssertUnwindSafe(conformed).catch_unwind().map(move |batch| contain(batch, &path)).boxed()
    }

    fn builder(&self) -> ParquetRecordBatchStreamBuilder<Source> {
        ParquetRecordBatchStreamBuilder::new_with_metadata(self.source.clone(), self.metadata.clone())
    }
}

/// The parquet crate panics on some damaged files.
fn contain<T>(outcome: std::thread::Result<Result<T>>, path: &str) -> Result<T> {
    match outcome.unwrap_or_else(|panic| Err(Error::corrupt(panic_message(&*panic)))) {
        Err(error) if error.kind != ErrorKind::Storage => Err(error.context(format!("cannot read {path}"))),
        other => other,
    }
}

async fn load_metadata(mut source: Source, size: u64) -> Result<ArrowReaderMetadata> {
    let reader = ParquetMetaDataReader::new()
        .with_page_index_policy(PageIndexPolicy::Optional)
        .with_prefetch_hint(Some(FOOTER_PREFETCH));
    let footer = Arc::new(reader.load_and_finish(&mut source, size).await?);
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let metadata = ArrowReaderMetadata::try_new(footer.clone(), options.clone())?;
    if metadata.parquet_schema().columns().iter().all(|column| column.physical_type() != Physical::INT96) {
        return Ok(metadata);
    }
    // As nanoseconds, INT96 timestamps outside the years 1678 to 2262 would wrap.
    let schema = Schema::new(metadata.schema().fields().iter().map(conform::in_microseconds).collect::<Fields>());
    Ok(ArrowReaderMetadata::try_new(footer, options.with_schema(Arc::new(schema)))?)
}

#[derive(Clone, Debug)]
struct Source {
    storage: Storage,
    path: Arc<str>,
    stats: Arc<ScanStats>,
}

impl Source {
    async fn fetch(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>, ParquetError> {
        let mut requests: Vec<Range<u64>> = Vec::new();
        let mut request_of = Vec::with_capacity(ranges.len());
        for range in ranges {
            match requests.last_mut() {
                Some(last) if (last.end..=last.end + COALESCED_GAP).contains(&range.start) => last.end = range.end,
                _ => requests.push(range.clone()),
            }
            request_of.push(requests.len() - 1);
        }
        let fetched = self.storage.read_ranges(&self.path, &requests).await;
        let fetched = fetched.map_err(|error| ParquetError::External(Box::new(error)))?;
        self.stats.fetched(fetched.iter().map(|bytes| bytes.len() as u64).sum());
        let cut = |(range, request): (&Range<u64>, usize)| {
            let base = requests[request].start;
            fetched[request].slice((range.start - base) as usize..(range.end - base) as usize)
        };
        Ok(ranges.iter().zip(request_of).map(cut).collect())
    }
}

impl AsyncFileReader for Source {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes, ParquetError>> {
        async move { Ok(self.fetch(&[range]).await?.pop().unwrap_or_default()) }.boxed()
    }

    fn get_byte_ranges(&mut self, ranges: Vec<Range<u64>>) -> BoxFuture<'_, Result<Vec<Bytes>, ParquetError>> {
        async move { self.fetch(&ranges).await }.boxed()
    }

    fn get_metadata<'a>(
        &'a mut self,
        _: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, Result<Arc<ParquetMetaData>, ParquetError>> {
        async { Err(ParquetError::General("the footer is read when the file is opened".into())) }.boxed()
    }
}
