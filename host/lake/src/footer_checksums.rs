//! Checksums for a Parquet file's footer, page index and bloom filters, for which the format has none. Damage to any
//! of them would hide rows.
//!
//! They are a key-value pair in the footer. The value is CRC-32s of eight hexadecimal digits each: the footer's own,
//! taken with those digits as zeros, and then for each column chunk those of its offset index, its column index and its
//! bloom filter.

use std::ops::Range;

use parquet::file::metadata::{KeyValue, ParquetMetaData};
use serac_core::{ErrorKind, Result};

use crate::error::{Redacted, corrupt};

const KEY: &str = "serac.crc32.1";
/// A tool that rewrites a file may keep its pairs, but names itself as the writer.
pub(crate) const WRITER_SUFFIX: &str = "(build serac)";
const DIGITS: usize = 8;
/// The footer's length and the magic number.
pub(crate) const TRAILER_BYTES: usize = 8;

/// The parts of a column chunk that have a checksum, in the order of their sums.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ChunkPart {
    OffsetIndex,
    ColumnIndex,
    BloomFilter,
}

const PARTS: usize = 3;

/// The pair, with room for its checksums.
pub(crate) fn placeholder(chunks: usize) -> KeyValue {
    KeyValue::new(KEY.into(), "0".repeat(DIGITS * (1 + PARTS * chunks)))
}

/// Fills in the placeholder. `tail` is the end of the file from `tail_start`, with all that has a checksum.
pub(crate) fn fill(tail: &mut [u8], tail_start: usize, metadata: &ParquetMetaData) -> Result<()> {
    let lost = || ErrorKind::Internal.error("a new Parquet footer is not as it was asked for");
    let mut sums = String::new();
    for chunk in metadata.row_groups().iter().flat_map(|group| group.columns()) {
        let offsets = chunk.offset_index_offset().zip(chunk.offset_index_length());
        let bounds = chunk.column_index_offset().zip(chunk.column_index_length());
        let filter = chunk.bloom_filter_offset().zip(chunk.bloom_filter_length());
        for span in [offsets, bounds, filter] {
            let (start, length) = span.map_or((0, 0), |(start, length)| (start as usize - tail_start, length as usize));
            sums += &digits(crc32fast::hash(&tail[start..start + length]));
        }
    }
    let (before, trailer) = tail.split_last_chunk_mut::<TRAILER_BYTES>().ok_or_else(lost)?;
    let length = trailer.first_chunk().map(|length| u32::from_le_bytes(*length) as usize).ok_or_else(lost)?;
    let footer = before.len().checked_sub(length).map(|start| &mut before[start..]).ok_or_else(lost)?;
    let own = own_place(footer).ok_or_else(lost)?;
    footer[own.end..own.end + sums.len()].copy_from_slice(sums.as_bytes());
    let sum = digits(crc32fast::hash(footer));
    footer[own].copy_from_slice(sum.as_bytes());
    Ok(())
}

pub(crate) fn check_footer(footer: &[u8], metadata: &ParquetMetaData) -> Result<()> {
    if !is_ours(metadata) {
        return Ok(());
    }
    let damaged = || corrupt("its footer fails its checksum");
    let own = own_place(footer).ok_or_else(damaged)?;
    let mut hasher = crc32fast::Hasher::new();
    [&footer[..own.start], &[b'0'; DIGITS], &footer[own.end..]].into_iter().for_each(|part| hasher.update(part));
    if footer[own] == *digits(hasher.finalize()).as_bytes() { Ok(()) } else { Err(damaged()) }
}

pub(crate) fn check_part(
    metadata: &ParquetMetaData,
    (group, leaf): (usize, usize),
    part: ChunkPart,
    bytes: &[u8],
) -> Result<()> {
    if !is_ours(metadata) {
        return Ok(());
    }
    let file = metadata.file_metadata();
    let start = DIGITS * (1 + PARTS * (group * file.schema_descr().num_columns() + leaf) + part as usize);
    let pair = file.key_value_metadata().and_then(|pairs| pairs.iter().find(|pair| pair.key == KEY));
    let stored = pair.and_then(|pair| pair.value.as_ref()?.get(start..start + DIGITS));
    match part {
        _ if stored == Some(&digits(crc32fast::hash(bytes))) => Ok(()),
        ChunkPart::BloomFilter => Err(corrupt("a bloom filter fails its checksum")),
        ChunkPart::OffsetIndex | ChunkPart::ColumnIndex => Err(corrupt("its page index fails its checksum")),
    }
}

fn is_ours(metadata: &ParquetMetaData) -> bool {
    metadata.file_metadata().created_by().is_some_and(|writer| writer.ends_with(WRITER_SUFFIX))
}

fn digits(checksum: u32) -> String {
    format!("{checksum:08x}")
}

/// The value follows the key, one byte that names its field, and its length as a varint.
fn own_place(footer: &[u8]) -> Option<Range<usize>> {
    let length_start = footer.windows(KEY.len()).rposition(|window| window == KEY.as_bytes())? + KEY.len() + 1;
    let start = length_start + footer.get(length_start..)?.iter().position(|byte| *byte < 0x80)? + 1;
    (start + DIGITS <= footer.len()).then_some(start..start + DIGITS)
}
