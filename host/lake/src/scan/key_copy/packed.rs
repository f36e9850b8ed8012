//! Whole numbers in blocks, each as a straight line and the values' distances above it.
//!
//! A block is the line's start and step in 8 bytes each, a byte for the width of a distance, and the distances. All
//! are little-endian, and all arithmetic wraps.

use std::ops::Range;

use bytes::Bytes;

pub(super) const FORMAT: &str = "key copy 1";
const BLOCK_ROWS: usize = 1024;
const WIDTHS: [usize; 5] = [0, 1, 2, 4, 8];

#[derive(Default)]
pub(super) struct Packer {
    bytes: Vec<u8>,
    pending: Vec<i64>,
}

impl Packer {
    pub fn extend(&mut self, values: &[i64]) {
        self.pending.extend(values);
        let whole = self.pending.len() / BLOCK_ROWS * BLOCK_ROWS;
        self.pending[..whole].chunks(BLOCK_ROWS).for_each(|block| pack(block, &mut self.bytes));
        self.pending.drain(..whole);
    }

    pub fn finish(mut self) -> Bytes {
        pack(&self.pending, &mut self.bytes);
        self.bytes.into()
    }
}

fn pack(values: &[i64], bytes: &mut Vec<u8>) {
    let (Some(first), Some(last)) = (values.first(), values.last()) else { return };
    let step = last.wrapping_sub(*first) / (values.len() as i64 - 1).max(1);
    let levelled = || values.iter().zip(0..).map(|(value, row)| value.wrapping_sub(step.wrapping_mul(row)));
    let (start, top) = levelled().fold((i64::MAX, i64::MIN), |(low, high), value| (low.min(value), high.max(value)));
    let width = WIDTHS.into_iter().find(|width| u128::from(top.abs_diff(start)) >> (8 * width) == 0).unwrap_or(8);
    bytes.extend(start.to_le_bytes().into_iter().chain(step.to_le_bytes()).chain([width as u8]));
    if width > 0 {
        levelled().for_each(|value| bytes.extend(&value.abs_diff(start).to_le_bytes()[..width]));
    }
}

pub(super) struct Packed(Vec<Block>);

struct Block {
    start: i64,
    step: i64,
    width: usize,
    distances: Bytes,
}

impl Packed {
    /// `None` unless the bytes hold just this many values.
    pub fn parse(bytes: &Bytes, rows: usize) -> Option<Self> {
        let mut blocks = Vec::new();
        let mut rest = &bytes[..];
        for first in (0..rows).step_by(BLOCK_ROWS) {
            let (start, after) = rest.split_first_chunk()?;
            let (step, after) = after.split_first_chunk()?;
            let (width, after) = after.split_first()?;
            let width = Some(usize::from(*width)).filter(|width| WIDTHS.contains(width))?;
            let (distances, after) = after.split_at_checked(width * BLOCK_ROWS.min(rows - first))?;
            let start = i64::from_le_bytes(*start);
            let step = i64::from_le_bytes(*step);
            blocks.push(Block { start, step, width, distances: bytes.slice_ref(distances) });
            rest = after;
        }
        rest.is_empty().then_some(Self(blocks))
    }

    pub fn values(&self, rows: Range<usize>) -> Vec<i64> {
        let mut values = Vec::with_capacity(rows.len());
        while values.len() < rows.len() {
            let row = rows.start + values.len();
            let block = &self.0[row / BLOCK_ROWS];
            let from = row % BLOCK_ROWS;
            block.unpack(from..BLOCK_ROWS.min(from + rows.end - row), &mut values);
        }
        values
    }
}

impl Block {
    fn unpack(&self, rows: Range<usize>, values: &mut Vec<i64>) {
        let first = values.len();
        let distances = &self.distances[rows.start * self.width..];
        values.extend(rows.map(|row| self.start.wrapping_add(self.step.wrapping_mul(row as i64))));
        let line = &mut values[first..];
        match self.width {
            0 => {}
            1 => raise::<1>(line, distances),
            2 => raise::<2>(line, distances),
            4 => raise::<4>(line, distances),
            _ => raise::<8>(line, distances),
        }
    }
}

fn raise<const WIDTH: usize>(line: &mut [i64], distances: &[u8]) {
    for (value, distance) in line.iter_mut().zip(distances.as_chunks::<WIDTH>().0) {
        let mut wide = [0; 8];
        wide[..WIDTH].copy_from_slice(distance);
        *value = value.wrapping_add(i64::from_le_bytes(wide));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn packed(values: &[i64]) -> Bytes {
        let mut packer = Packer::default();
        values.chunks(700).for_each(|batch| packer.extend(batch));
        packer.finish()
    }

    #[test]
    fn any_values_come_back_from_any_row_on() {
        let extremes = [i64::MAX, i64::MIN, 0, -1].into_iter().cycle().take(2049).collect();
        let scattered = |bits| (0..3000i64).map(|row| row.wrapping_mul(0x1e37_79b9_7f4a_7c15) >> bits).collect();
        let all: Vec<Vec<i64>> = (0..64).map(scattered).chain([extremes, (0..2048).rev().collect(), vec![7]]).collect();
        for values in all {
            let count = values.len();
            let unpacked = Packed::parse(&packed(&values), values.len()).unwrap();
            for rows in [0..count, count / 3..count / 2, count - 1..count] {
                assert_eq!(unpacked.values(rows.clone()), values[rows]);
            }
        }
    }

    #[test]
    fn a_counter_takes_no_byte_for_a_row() {
        assert_eq!(packed(&(5..).step_by(3).take(2 * BLOCK_ROWS).collect::<Vec<_>>()).len(), 2 * 17);
    }

    #[test]
    fn bytes_of_another_length_are_refused() {
        let bytes = packed(&[1, 900, 3]);
        assert!([2, 4, 2000].iter().all(|rows| Packed::parse(&bytes, *rows).is_none()));
        assert!((0..bytes.len()).all(|end| Packed::parse(&bytes.slice(..end), 3).is_none()));
    }
}
