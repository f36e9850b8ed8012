//! A file's page index, fetched by column and parsed by chunk. The parquet crate would load all of it, which for a
//! large file costs more than the few pages that a merge reads.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use parquet::DecodeResult;
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, PageIndexPolicy, ParquetMetaData, ParquetMetaDataBuilder,
    ParquetMetaDataPushDecoder, RowGroupMetaData,
};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::page_index::offset_index::OffsetIndexMetaData;
use parquet::schema::types::{SchemaDescriptor, Type};
use serac_core::Result;
use tokio::sync::Mutex;

use super::source::Source;
use crate::footer_checksums::{self, ChunkPart};

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
enum Half {
    /// Where each page lies, and its first row.
    Offsets,
    Bounds,
}

impl Half {
    fn part(self) -> ChunkPart {
        match self {
            Self::Offsets => ChunkPart::OffsetIndex,
            Self::Bounds => ChunkPart::ColumnIndex,
        }
    }

    fn range(self, chunk: &ColumnChunkMetaData, file_size: u64) -> Option<Range<u64>> {
        let (start, length) = match self {
            Self::Offsets => (chunk.offset_index_offset()?, chunk.offset_index_length()?),
            Self::Bounds => (chunk.column_index_offset()?, chunk.column_index_length()?),
        };
        let start = u64::try_from(start).ok()?;
        Some(start..start + u64::try_from(length).ok()?).filter(|range| range.end <= file_size)
    }
}

/// A leaf column's encoded index for each row group, where it has one.
type Encoded = Vec<Option<(Range<u64>, Bytes)>>;

#[derive(Debug)]
pub(super) struct PageIndex {
    footer: Arc<ParquetMetaData>,
    source: Source,
    file_size: u64,
    fetched: Mutex<HashMap<(Half, usize), Encoded>>,
}

impl PageIndex {
    pub fn new(footer: &Arc<ParquetMetaData>, source: &Source, file_size: u64) -> Self {
        Self { footer: footer.clone(), source: source.clone(), file_size, fetched: Mutex::default() }
    }

    /// The pages of some leaf columns in a row group. `None` unless each has a sound list of them.
    pub async fn offsets(&self, row_group: usize, leaves: &[usize]) -> Result<Option<Vec<OffsetIndexMetaData>>> {
        let rows = self.footer.row_group(row_group).num_rows();
        let is_sound = |offsets: &OffsetIndexMetaData| {
            let starts = || offsets.page_locations().iter().map(|page| page.first_row_index);
            starts().next() == Some(0) && starts().is_sorted() && starts().all(|start| start <= rows)
        };
        let parsed = self.parsed(Half::Offsets, row_group, leaves).await?.into_iter();
        Ok(parsed.map(|chunk| chunk?.take_offset_index()?.pop()?.pop().filter(is_sound)).collect())
    }

    pub async fn bounds(&self, row_group: usize, leaf: usize) -> Result<Option<ColumnIndexMetaData>> {
        let chunk = self.parsed(Half::Bounds, row_group, &[leaf]).await?.pop().flatten();
        Ok(chunk.and_then(|mut chunk| chunk.take_column_index()?.pop()?.pop()))
    }

    async fn parsed(
        &self,
        half: Half,
        row_group: usize,
        leaves: &[usize],
    ) -> Result<Vec<Option<ParquetMetaDataBuilder>>> {
        let encoded: Vec<_> = {
            let mut fetched = self.fetched.lock().await;
            let missing: Vec<_> = leaves.iter().copied().filter(|leaf| !fetched.contains_key(&(half, *leaf))).collect();
            fetched.extend(missing.iter().map(|leaf| (half, *leaf)).zip(self.fetch(half, &missing).await?));
            leaves.iter().map(|leaf| fetched[&(half, *leaf)][row_group].clone()).collect()
        };
        for (leaf, encoded) in leaves.iter().zip(&encoded) {
            if let Some((_, bytes)) = encoded {
                footer_checksums::check_part(&self.footer, (row_group, *leaf), half.part(), bytes)?;
            }
        }
        let chunks = leaves.iter().map(|leaf| self.footer.row_group(row_group).column(*leaf));
        Ok(chunks.zip(encoded).map(|(chunk, encoded)| parse(half, chunk, encoded?)).collect())
    }

    /// All row groups at once, in the file's order, since a store then needs a single request.
    async fn fetch(&self, half: Half, leaves: &[usize]) -> Result<Vec<Encoded>> {
        let groups = self.footer.row_groups();
        let chunks = groups.iter().flat_map(|group| leaves.iter().map(|leaf| group.column(*leaf)));
        let ranges: Vec<_> = chunks.map(|chunk| half.range(chunk, self.file_size)).collect();
        let mut fetched = self.source.fetch(&ranges.iter().flatten().cloned().collect::<Vec<_>>()).await?.into_iter();
        let mut encoded = vec![Encoded::new(); leaves.len()];
        for (range, index) in ranges.into_iter().zip((0..leaves.len()).cycle()) {
            encoded[index].push(range.and_then(|range| Some((range, fetched.next()?))));
        }
        Ok(encoded)
    }
}

/// The parquet crate parses only a whole file's index, so it is shown a file of one chunk.
fn parse(
    half: Half,
    chunk: &ColumnChunkMetaData,
    (range, bytes): (Range<u64>, Bytes),
) -> Option<ParquetMetaDataBuilder> {
    let root =
        Type::group_type_builder("chunk").with_fields(vec![chunk.column_descr().self_type_ptr()]).build().ok()?;
    let schema = Arc::new(SchemaDescriptor::new(Arc::new(root)));
    let group = RowGroupMetaData::builder(schema.clone()).set_column_metadata(vec![chunk.clone()]).build().ok()?;
    let footer = ParquetMetaData::new(FileMetaData::new(2, 0, None, None, schema, None), vec![group]);
    let policy = |own: Half| if own == half { PageIndexPolicy::Required } else { PageIndexPolicy::Skip };
    let mut decoder = ParquetMetaDataPushDecoder::try_new_with_metadata(range.end, footer)
        .ok()?
        .with_offset_index_policy(policy(Half::Offsets))
        .with_column_index_policy(policy(Half::Bounds));
    decoder.push_range(range, bytes).ok()?;
    match decoder.try_decode().ok()? {
        DecodeResult::Data(footer) => Some(footer.into_builder()),
        _ => None,
    }
}
