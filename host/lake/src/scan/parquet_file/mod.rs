//! One open Parquet file, read as columns of the table.

mod footer;
mod page_index;
mod pick;
mod source;
mod tally;
mod teams;
mod widths;

use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{FieldRef, Fields, Schema};
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt};
use iceberg::spec::{Literal, ManifestStatus, NestedFieldRef, Transform};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, RowSelection, RowSelectionPolicy};
use parquet::arrow::{ParquetRecordBatchStreamBuilder, ProjectionMask};
use parquet::bloom_filter::Sbbf;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataBuilder};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::page_index::offset_index::OffsetIndexMetaData;
use serac_core::{Error, ErrorKind, Result, SnapshotId, panic_message};

use self::page_index::PageIndex;
use self::source::Source;
use self::tally::Tally;
use super::Scan;
use super::conform::{self, Constants};
use crate::entry::PARQUET;
use crate::error::{Redacted, at_location, corrupt, from_parquet};
use crate::footer_checksums::{self, ChunkPart};
use crate::sizes::{BATCH_BYTES, runs_of};
use crate::{ContentFile, Entry, Table};

pub(super) use self::source::SMALL_BYTES;
pub(super) use crate::sizes::BATCH_ROWS;

/// A count of rows, and their columns.
pub(super) type Batch = (usize, Vec<ArrayRef>);

#[derive(Debug)]
pub(super) struct ParquetFile {
    pub entry: Arc<Entry>,
    source: Source,
    metadata: ArrowReaderMetadata,
    options: ArrowReaderOptions,
    page_index: PageIndex,
    /// The file's own columns, each with its field id.
    stored: Fields,
    /// Identity partition values, which stand in for columns that the file leaves out.
    constants: Constants,
    first_rows: Vec<u64>,
    tally: Tally,
}

impl ParquetFile {
    pub async fn open(scan: &Scan, entry: &Arc<Entry>) -> Result<Self> {
        let file = &entry.file;
        if file.format != PARQUET || file.key_metadata.as_ref().is_some_and(|key| !key.is_empty()) {
            let what = if file.format == PARQUET { "encrypted" } else { &file.format };
            return Err(ErrorKind::Unsupported.error(format!("{} is {what}; only plain Parquet is read", file.path)));
        }
        let source = Source::open(&scan.table, entry, &scan.stats).await?;
        let (metadata, options) = contained(footer::load(&source, file.size), entry).await?;

        let mut first_rows = vec![0u64];
        for group in metadata.metadata().row_groups() {
            first_rows.push(first_rows[first_rows.len() - 1].saturating_add(group.num_rows() as u64));
        }
        if first_rows.last() != Some(&file.rows) {
            return Err(corrupt(format!("{} does not have the {} rows that its manifest says", file.path, file.rows)));
        }
        let partition = scan.table.partition_spec(file.spec_id)?.fields().iter().zip(&file.partition);
        let constants = partition
            .filter(|(field, _)| field.transform == Transform::Identity)
            .map(|(field, value)| (field.source_id, value.clone().map(Literal::Primitive)))
            .collect();
        let stored = conform::identified(metadata.schema().fields(), scan.name_mapping.as_ref())
            .map_err(|error| error.context(&file.path).with_file(&file.path))?;
        let page_index = PageIndex::new(metadata.metadata(), &source, file.size);
        let entry = entry.clone();
        let tally = Tally::default();
        Ok(Self { entry, source, metadata, options, page_index, stored, constants, first_rows, tally })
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

    pub(crate) fn row_group_count(&self) -> usize {
        self.first_rows.len() - 1
    }

    pub fn rows_of(&self, row_group: usize) -> Range<u64> {
        self.first_rows[row_group]..self.first_rows[row_group + 1]
    }

    /// Whether reading a row group in many pieces costs little more than reading it at once.
    pub fn suits_small_reads(&self, row_group: usize) -> bool {
        let chunks = self.footer().row_group(row_group).columns();
        !self.source.is_remote() && chunks.iter().all(|chunk| chunk.offset_index_offset().is_some())
    }

    pub(crate) fn miscounted(&self) -> Error {
        corrupt(format!("the pages of {} do not hold the rows that its footer says", self.entry.file.path))
    }

    pub(crate) async fn bloom_filter(&self, row_group: usize, leaf: usize) -> Result<Option<Sbbf>> {
        contained(self.read_bloom_filter(row_group, leaf), &self.entry).await
    }

    async fn read_bloom_filter(&self, row_group: usize, leaf: usize) -> Result<Option<Sbbf>> {
        let footer = self.metadata.metadata();
        let chunk = footer.row_group(row_group).column(leaf);
        let Some((start, length)) = chunk.bloom_filter_offset().zip(chunk.bloom_filter_length()) else {
            // Older writers give no length, which the crate's reader finds out.
            let mut reader =
                ParquetRecordBatchStreamBuilder::new_with_metadata(self.source.clone(), self.metadata.clone());
            return reader.get_row_group_column_bloom_filter(row_group, leaf).await.map_err(from_parquet);
        };
        let bytes = self.source.fetch_one(start as u64..(start as u64).saturating_add(length as u64)).await?;
        footer_checksums::check_part(footer, (row_group, leaf), ChunkPart::BloomFilter, &bytes)?;
        Ok(Some(Sbbf::from_bytes(&bytes).map_err(from_parquet)?))
    }

    /// The pages of a leaf column in a row group and their statistics, if the file lists them.
    pub async fn pages(
        &self,
        row_group: usize,
        leaf: usize,
    ) -> Result<Option<(OffsetIndexMetaData, ColumnIndexMetaData)>> {
        let read = async {
            let Some(bounds) = self.page_index.bounds(row_group, leaf).await? else { return Ok(None) };
            let offsets = self.page_index.offsets(row_group, &[leaf]).await?.and_then(|mut all| all.pop());
            Ok(offsets.filter(|offsets| offsets.page_locations().len() as u64 == bounds.num_pages()).zip(Some(bounds)))
        };
        contained(read, &self.entry).await
    }

    pub(crate) fn read_all(self: Arc<Self>, fields: Arc<[NestedFieldRef]>) -> BoxStream<'static, Result<Batch>> {
        let groups = stream::iter(0..self.row_group_count());
        groups.flat_map(move |group| self.clone().read(group, &[self.rows_of(group)], fields.clone())).boxed()
    }

    /// The given columns at some ranges of positions in one row group.
    pub fn read(
        self: Arc<Self>,
        row_group: usize,
        ranges: &[Range<u64>],
        fields: Arc<[NestedFieldRef]>,
    ) -> BoxStream<'static, Result<Batch>> {
        self.read_on(1, row_group, ranges, fields)
    }

    /// The indexes of the file's own columns that hold these fields.
    fn roots(&self, fields: &[NestedFieldRef]) -> Vec<usize> {
        let wanted = |stored: &FieldRef| fields.iter().any(|field| Some(field.id) == conform::id_of(stored));
        (0..self.stored.len()).filter(|root| wanted(&self.stored[*root])).collect()
    }

    fn leaves(&self, roots: &[usize]) -> Vec<usize> {
        let schema = self.metadata.parquet_schema();
        (0..schema.num_columns())
            .filter(|leaf| roots.binary_search(&schema.get_column_root_idx(*leaf)).is_ok())
            .collect()
    }

    /// Without `batch_rows`, a batch has as many as suit its columns.
    fn read_alone(
        self: Arc<Self>,
        row_group: usize,
        ranges: Vec<Range<u64>>,
        fields: Arc<[NestedFieldRef]>,
        batch_rows: Option<usize>,
    ) -> BoxStream<'static, Result<Batch>> {
        let roots = self.roots(&fields);
        let stored: Fields = roots.iter().map(|root| self.stored[*root].clone()).collect();
        let needs_cutting = self.hides_sizes(row_group, &self.leaves(&roots));
        let in_file: Vec<_> = fields.iter().filter(|field| self.stored_column(field.id).is_some()).cloned().collect();

        let file = self.clone();
        let decoder = async move {
            file.source.table.check_readable(&in_file)?;
            file.decoder(row_group, &ranges, &in_file, batch_rows).await
        };
        let batches = stream::once(decoder).try_flatten();
        let cut = move |(rows, columns): Batch| {
            let runs = runs_of(if needs_cutting { &columns } else { &[] }, rows, BATCH_BYTES);
            let piece = move |run: Range<usize>| {
                Ok::<Batch, Error>((run.len(), columns.iter().map(|own| own.slice(run.start, run.len())).collect()))
            };
            stream::iter(runs).map(piece)
        };
        let entry = self.entry.clone();
        let conformed = batches.map_ok(cut).try_flatten().map(move |batch| {
            let (rows, columns) = batch?;
            Ok((rows, conform::members(&stored, &columns, rows, &fields, &self.constants)?))
        });
        AssertUnwindSafe(conformed).catch_unwind().map(move |batch| contain(batch, &entry)).boxed()
    }

    /// The file's own columns that hold these fields.
    async fn decoder(
        &self,
        row_group: usize,
        ranges: &[Range<u64>],
        fields: &[NestedFieldRef],
        batch_rows: Option<usize>,
    ) -> Result<BoxStream<'static, Result<Batch>>> {
        let leaves = self.leaves(&self.roots(fields));
        let suits_picking = self.suits_picking(row_group, ranges, fields);
        let first_row = self.first_rows[row_group];
        let relative = |position: u64| (position - first_row) as usize;
        let ranges: Vec<_> = ranges.iter().map(|range| relative(range.start)..relative(range.end)).collect();
        let offsets = if self.source.is_data() { self.page_index.offsets(row_group, &leaves).await? } else { None };
        let batch_rows =
            batch_rows.unwrap_or_else(|| widths::batch_rows(self.width(row_group, &leaves, offsets.as_deref())));
        for (leaf, offsets) in leaves.iter().zip(offsets.iter().flatten()) {
            self.tally.add((row_group, *leaf), offsets, &ranges, &self.source.stats);
        }
        match offsets {
            Some(offsets) if suits_picking => {
                Ok(stream::iter(self.pick((row_group, &leaves), &offsets, &ranges, batch_rows).await?).boxed())
            }
            offsets => self.decode((row_group, &leaves), offsets, ranges, batch_rows),
        }
    }

    /// The crate's reader is shown a file of one row group, with the part of the page index that it needs.
    fn decode(
        &self,
        (row_group, leaves): (usize, &[usize]),
        offsets: Option<Vec<OffsetIndexMetaData>>,
        ranges: Vec<Range<usize>>,
        batch_rows: usize,
    ) -> Result<BoxStream<'static, Result<Batch>>> {
        let schema = self.metadata.parquet_schema();
        let group = self.footer().row_group(row_group);
        let mut footer =
            ParquetMetaDataBuilder::new(self.footer().file_metadata().clone()).add_row_group(group.clone());
        if let Some(offsets) = offsets {
            let mut all = vec![no_pages(); schema.num_columns()];
            leaves.iter().zip(offsets).for_each(|(leaf, offsets)| all[*leaf] = offsets);
            footer = footer.set_offset_index(Some(vec![all]));
        }
        let options = if self.hides_sizes(row_group, leaves) { self.as_views() } else { self.options.clone() };
        let metadata = ArrowReaderMetadata::try_new(Arc::new(footer.build()), options).map_err(from_parquet)?;
        let mut builder = ParquetRecordBatchStreamBuilder::new_with_metadata(self.source.clone(), metadata)
            .with_projection(ProjectionMask::leaves(schema, leaves.iter().copied()))
            .with_batch_size(batch_rows);
        let rows = group.num_rows() as usize;
        if ranges != std::slice::from_ref(&(0..rows)) {
            builder = builder
                .with_row_selection(RowSelection::from_consecutive_ranges(ranges.into_iter(), rows))
                .with_row_selection_policy(RowSelectionPolicy::Selectors);
        }
        let batches = builder.build().map_err(from_parquet)?.map_err(from_parquet);
        Ok(batches.map_ok(|batch| (batch.num_rows(), batch.columns().to_vec())).boxed())
    }
}

/// Stands for the pages of a column that is not read.
pub(super) fn no_pages() -> OffsetIndexMetaData {
    OffsetIndexMetaData { page_locations: Vec::new(), unencoded_byte_array_data_bytes: None }
}

/// For a file that no manifest names yet.
pub(crate) async fn read_footer(table: &Table, file: &ContentFile) -> Result<ArrowReaderMetadata> {
    let entry = Arc::new(Entry {
        status: ManifestStatus::Added,
        snapshot_id: SnapshotId(0),
        sequence_number: 0,
        file_sequence_number: None,
        file: file.clone(),
    });
    let source = Source::open(table, &entry, &Arc::default()).await?;
    Ok(contained(footer::load(&source, file.size), &entry).await?.0)
}

async fn contained<T>(work: impl Future<Output = Result<T>>, entry: &Entry) -> Result<T> {
    contain(AssertUnwindSafe(work).catch_unwind().await, entry)
}

/// The parquet crate panics on some damaged files.
fn contain<T>(outcome: std::thread::Result<Result<T>>, entry: &Entry) -> Result<T> {
    match outcome.unwrap_or_else(|panic| Err(corrupt(panic_message(&*panic)))) {
        Err(error) if error.kind != ErrorKind::Storage => Err(at_location(error, "cannot read", &entry.file.path)),
        other => other,
    }
}
