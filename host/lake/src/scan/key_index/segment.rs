//! The index of one run of a file's rows, as it is stored.
//!
//! First comes an entry of five bytes for each row, in the order of their keys' hashes: 18 bits of the hash above 22
//! bits of the row's number. The bits of the hash above those choose a block of entries. A directory follows, with
//! each block's end, counted in entries, and its checksum. All numbers are little-endian.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use super::order::{Buckets, ORDERED_BITS};
use crate::cache::EntryName;

pub(super) const FORMAT: &str = "key index 1";
pub(super) const ENTRY_BYTES: usize = 5;
const ROW_BITS: u32 = 22;
/// Building a segment takes eight bytes of memory for each row.
pub(super) const MAX_ROWS: u64 = 1 << ROW_BITS;
const TAG_BITS: u32 = 18;
const ROWS_PER_BLOCK: u64 = 256;
const _: () = assert!(ROW_BITS - ROWS_PER_BLOCK.ilog2() + TAG_BITS <= ORDERED_BITS);
/// Blocks this close are read together, up to a window that stays in the processor's cache.
const MAX_GAP_BYTES: usize = 4 << 10;
const MAX_WINDOW_BYTES: usize = 128 << 10;

#[derive(Clone, Debug)]
pub(super) struct Segment {
    pub name: EntryName,
    /// Positions in the data file.
    pub rows: Range<u64>,
}

/// A block that may hold some of the wanted hashes.
struct Block<'a> {
    number: usize,
    bytes: Range<usize>,
    checksum: u32,
    wanted: &'a [u64],
}

impl Segment {
    pub fn len(&self) -> u64 {
        self.rows.end - self.rows.start
    }

    fn block_bits(&self) -> u32 {
        self.len().div_ceil(ROWS_PER_BLOCK).next_power_of_two().ilog2()
    }

    /// A hash's block, and its tag there.
    fn split(&self, hash: u64) -> (usize, u64) {
        let high = hash >> (64 - self.block_bits() - TAG_BITS);
        ((high >> TAG_BITS) as usize, high % (1 << TAG_BITS))
    }

    /// A row's hash, with its number in the lowest bits.
    pub fn numbered(hash: u64, row: u64) -> u64 {
        hash & !(MAX_ROWS - 1) | row
    }

    /// `rows` has each row, numbered.
    pub fn write(&self, rows: Buckets, file: &File) -> io::Result<()> {
        let mut rows = rows.in_order().map(|row| (self.split(row), row % MAX_ROWS)).peekable();
        let mut file = BufWriter::with_capacity(MAX_WINDOW_BYTES, file);
        let mut block = Vec::new();
        let mut directory = Vec::new();
        let mut written = 0;
        for number in 0..1 << self.block_bits() {
            block.clear();
            while let Some(((_, tag), row)) = rows.next_if(|((own, _), _)| *own == number) {
                block.extend_from_slice(&(tag << ROW_BITS | row).to_le_bytes()[..ENTRY_BYTES]);
            }
            file.write_all(&block)?;
            written += block.len() / ENTRY_BYTES;
            directory.extend((written as u32).to_le_bytes());
            directory.extend(self.name.checksum(number as u32, &block).to_le_bytes());
        }
        file.write_all(&directory)?;
        file.flush()
    }

    /// The positions whose key may have one of these ascending hashes. `None` if the file is damaged.
    pub fn search(&self, file: &File, hashes: &[u64]) -> Option<Vec<u64>> {
        let blocks = self.blocks(file, hashes)?;
        let mut window = Vec::new();
        let mut positions = Vec::new();
        let mut rest = &blocks[..];
        while let Some(start) = rest.first().map(|first| first.bytes.start) {
            let is_near = |pair: &&[Block]| {
                pair[1].bytes.start - pair[0].bytes.end <= MAX_GAP_BYTES
                    && pair[1].bytes.end - start <= MAX_WINDOW_BYTES
            };
            let near = rest.split_off(..rest.windows(2).take_while(is_near).count() + 1)?;
            let length = near.last()?.bytes.end - start;
            window.resize(window.len().max(length), 0);
            file.read_exact_at(&mut window[..length], start as u64).ok()?;
            for block in near {
                let bytes = &window[block.bytes.start - start..block.bytes.end - start];
                if self.name.checksum(block.number as u32, bytes) != block.checksum {
                    return None;
                }
                let entries = bytes.as_chunks::<ENTRY_BYTES>().0;
                for (_, tag) in block.wanted.iter().map(|hash| self.split(*hash)) {
                    let from = entries.partition_point(|entry| decoded(entry).0 < tag);
                    let tagged = entries[from..].iter().map(decoded).take_while(|(own, _)| *own == tag);
                    positions.extend(tagged.map(|(_, row)| self.rows.start + row));
                }
            }
        }
        positions.sort_unstable();
        positions.dedup();
        positions.last().is_none_or(|last| *last < self.rows.end).then_some(positions)
    }

    /// They are in the file's order, and do not overlap.
    fn blocks<'a>(&self, file: &File, hashes: &'a [u64]) -> Option<Vec<Block<'a>>> {
        let entries_end = self.len() as usize * ENTRY_BYTES;
        let mut directory = vec![0; 8 << self.block_bits()];
        file.read_exact_at(&mut directory, entries_end as u64).ok()?;
        let word = |index: usize| u32::from_le_bytes(directory.as_chunks().0[index]);
        let end_of = |number: usize| word(2 * number) as usize * ENTRY_BYTES;
        let mut blocks = Vec::new();
        let mut reached = 0;
        for wanted in hashes.chunk_by(|a, b| self.split(*a).0 == self.split(*b).0) {
            let number = self.split(wanted[0]).0;
            let bytes = number.checked_sub(1).map_or(0, end_of)..end_of(number);
            if ![reached, bytes.start, bytes.end, entries_end].is_sorted() {
                return None;
            }
            reached = bytes.end;
            blocks.push(Block { number, bytes, checksum: word(2 * number + 1), wanted });
        }
        Some(blocks)
    }
}

/// An entry's tag and row.
fn decoded(&[a, b, c, d, e]: &[u8; ENTRY_BYTES]) -> (u64, u64) {
    let entry = u64::from_le_bytes([a, b, c, d, e, 0, 0, 0]);
    (entry >> ROW_BITS, entry % MAX_ROWS)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored(rows: Range<u64>, hash_of: impl Fn(u64) -> u64) -> (Segment, File) {
        let segment = Segment { name: EntryName::new(FORMAT, &1.into()), rows: rows.clone() };
        let file = tempfile::tempfile().unwrap();
        let mut numbered = Buckets::with_capacity(0);
        rows.map(hash_of).zip(0..).for_each(|(hash, row)| numbered.push(Segment::numbered(hash, row)));
        segment.write(numbered, &file).unwrap();
        (segment, file)
    }

    fn scrambled(number: u64) -> u64 {
        number.wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    #[test]
    fn every_row_with_a_wanted_hash_is_found() {
        for count in [1, 256, 257, 300_000] {
            let rows = MAX_ROWS..MAX_ROWS + count;
            let hash_of = |position: u64| scrambled(position / 3);
            let (segment, file) = stored(rows.clone(), hash_of);
            for step in [1, 7, 5000] {
                let mut wanted: Vec<_> = rows.clone().step_by(step).map(hash_of).collect();
                wanted.sort();
                let expected: Vec<_> = rows.clone().filter(|at| wanted.binary_search(&hash_of(*at)).is_ok()).collect();
                assert_eq!(segment.search(&file, &wanted).unwrap(), expected);
            }
        }
    }

    #[test]
    fn no_damaged_byte_hides_a_row() {
        let (segment, file) = stored(0..600, scrambled);
        let mut wanted: Vec<_> = (0..600).map(scrambled).collect();
        wanted.sort();
        for at in 0..file.metadata().unwrap().len() {
            let mut byte = [0];
            file.read_exact_at(&mut byte, at).unwrap();
            file.write_all_at(&[byte[0] ^ 1], at).unwrap();
            assert_eq!(segment.search(&file, &wanted), None, "byte {at}");
            file.write_all_at(&byte, at).unwrap();
        }
        let length = file.metadata().unwrap().len();
        file.set_len(0).unwrap();
        assert_eq!(segment.search(&file, &wanted), None);
        file.set_len(length).unwrap();
        assert_eq!(segment.search(&file, &wanted), None);
    }
}
