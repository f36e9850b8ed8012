//! Picking scattered rows out of flat columns. The parquet crate's reader pays for each row that it skips, and more
//! for each gap.

mod column;
mod fetched;
mod hybrid;
#[cfg(test)]
mod tests;
mod values;

use std::ops::Range;

use arrow::array::ArrayRef;
use iceberg::spec::NestedFieldRef;
use parquet::basic::Encoding;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::page_index::offset_index::{OffsetIndexMetaData, PageLocation};
use serac_core::Result;

use self::column::Picker;
use self::fetched::Fetched;
use self::values::Form;
use super::{Batch, ParquetFile};

/// Runs of rows that are longer on average are quicker to decode whole.
const MAX_RUN_ROWS: u64 = 64;

impl ParquetFile {
    /// Whether these rows are few enough, and these columns plain enough.
    pub(in crate::scan) fn suits_picking(
        &self,
        row_group: usize,
        ranges: &[Range<u64>],
        fields: &[NestedFieldRef],
    ) -> bool {
        let group = self.footer().row_group(row_group);
        let rows: u64 = ranges.iter().map(|range| range.end - range.start).sum();
        if rows > ranges.len() as u64 * MAX_RUN_ROWS || rows == group.num_rows() as u64 {
            return false;
        }
        let leaves = self.leaves(&self.roots(fields));
        let is_plain = |leaf: &usize| {
            let root = group.schema_descr().get_column_root_idx(*leaf);
            let chunk = group.column(*leaf);
            Form::of(chunk.column_descr(), self.stored[root].data_type()).is_some() && has_plain_pages(chunk)
        };
        self.source.is_data()
            && u32::try_from(group.num_rows()).is_ok()
            && leaves.iter().all(is_plain)
            && !self.hides_sizes(row_group, &leaves)
    }

    /// `ranges` count from the row group's start. `offsets` has the pages of each of `leaves`.
    pub(super) async fn pick(
        &self,
        (row_group, leaves): (usize, &[usize]),
        offsets: &[OffsetIndexMetaData],
        ranges: &[Range<usize>],
        batch_rows: usize,
    ) -> Result<impl Iterator<Item = Result<Batch>> + use<>> {
        let group = self.footer().row_group(row_group);
        let mut rows = Vec::with_capacity(ranges.len());
        ranges.iter().for_each(|range| rows.extend(range.start as u32..range.end as u32));
        let chunks = || leaves.iter().zip(offsets).map(|(leaf, own)| (group.column(*leaf), &own.page_locations()[..]));
        let wanted: Vec<_> = chunks().map(|(chunk, pages)| wanted_bytes(chunk, pages, &rows)).collect();
        let mut pages = self.source.fetch(&wanted.concat()).await?.into_iter();
        let mut pickers = Vec::new();
        for ((chunk, wanted), leaf) in chunks().zip(wanted).zip(leaves) {
            let fetched = Fetched(wanted.into_iter().map(|bytes| bytes.start).zip(&mut pages).collect());
            let stored = &self.stored[group.schema_descr().get_column_root_idx(*leaf)];
            pickers.push(Picker::new(fetched.into(), chunk, group.num_rows() as u32, stored.data_type())?);
        }
        Ok((0..rows.len()).step_by(batch_rows).map(move |start| {
            let rows = &rows[start..rows.len().min(start + batch_rows)];
            let columns: Result<Vec<ArrayRef>> = pickers.iter_mut().map(|picker| picker.pick(rows)).collect();
            Ok((rows.len(), columns?))
        }))
    }
}

#[expect(deprecated, reason = "old writers name it for levels that a flat column does not have")]
fn has_plain_pages(chunk: &ColumnChunkMetaData) -> bool {
    use Encoding::{BIT_PACKED, PLAIN, PLAIN_DICTIONARY, RLE, RLE_DICTIONARY};
    chunk.offset_index_offset().is_some()
        && chunk.encodings().all(|own| matches!(own, PLAIN | PLAIN_DICTIONARY | RLE_DICTIONARY | RLE | BIT_PACKED))
}

/// Those of the dictionary, and of each page that holds one of these rows.
fn wanted_bytes(chunk: &ColumnChunkMetaData, pages: &[PageLocation], mut rows: &[u32]) -> Vec<Range<u64>> {
    let dictionary = pages.first().map(|first| chunk.byte_range().0..first.offset as u64);
    let mut wanted: Vec<_> = dictionary.filter(|bytes| !bytes.is_empty()).into_iter().collect();
    let ends = pages.iter().skip(1).map(|next| next.first_row_index).chain([i64::MAX]);
    for (page, end) in pages.iter().zip(ends) {
        let own = rows.iter().take_while(|row| i64::from(**row) < end).count();
        if own > 0 {
            let start = page.offset as u64;
            wanted.push(start..start.saturating_add(page.compressed_page_size as u64));
        }
        rows = &rows[own..];
    }
    wanted
}
