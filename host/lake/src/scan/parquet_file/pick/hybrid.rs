//! Parquet's mix of repeated and bit-packed runs, which holds levels and a dictionary's indexes.

/// Gives the numbers at ascending indexes, and unpacks no others.
pub(super) struct Hybrid<'a> {
    /// From the current run's numbers on.
    bytes: &'a [u8],
    width: usize,
    run: Run,
}

#[derive(Default)]
struct Run {
    start: usize,
    end: usize,
    length_in_bytes: usize,
    repeated: Option<u32>,
}

impl<'a> Hybrid<'a> {
    pub fn new(bytes: &'a [u8], width: u8) -> Option<Self> {
        (width <= 32).then(|| Self { bytes, width: width.into(), run: Run::default() })
    }

    /// `None` if the runs end before it.
    #[inline]
    pub fn get(&mut self, index: usize) -> Option<u32> {
        while index >= self.run.end {
            self.next_run()?;
        }
        self.run.repeated.or_else(|| self.bits_at((index - self.run.start) * self.width))
    }

    /// Whether it begins with so many of one number.
    pub fn begins_with(&mut self, number: u32, count: usize) -> bool {
        self.get(0) == Some(number) && self.run.repeated.is_some() && self.run.end >= count
    }

    #[inline]
    fn bits_at(&self, bit: usize) -> Option<u32> {
        let rest = self.bytes.get(bit / 8..)?;
        let word = match rest.first_chunk() {
            Some(word) => u64::from_le_bytes(*word),
            None if rest.len() * 8 < bit % 8 + self.width => return None,
            None => rest.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte)),
        };
        Some((word >> (bit % 8) & ((1 << self.width) - 1)) as u32)
    }

    fn next_run(&mut self) -> Option<()> {
        let rest = self.bytes.get(self.run.length_in_bytes..)?;
        let length = rest.iter().take(5).position(|byte| *byte < 0x80)? + 1;
        let header = rest[..length].iter().rev().fold(0, |header, byte| header << 7 | usize::from(byte & 0x7f));
        let start = self.run.end;
        let count = header >> 1;
        self.bytes = &rest[length..];
        self.run = match header & 1 {
            0 => Run { start, end: start + count, length_in_bytes: self.width.div_ceil(8), repeated: self.bits_at(0) },
            _ => Run { start, end: start + count * 8, length_in_bytes: count * self.width, repeated: None },
        };
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Five sixes, and then 0 to 7 in three bits each.
    const RUNS: [u8; 6] = [5 << 1, 6, 1 << 1 | 1, 0b1000_1000, 0b1100_0110, 0b1111_1010];

    #[test]
    fn numbers_come_from_both_kinds_of_run() {
        let mut all = Hybrid::new(&RUNS, 3).unwrap();
        let numbers: Vec<_> = (0..14).map_while(|index| all.get(index)).collect();
        assert_eq!(numbers, [6, 6, 6, 6, 6, 0, 1, 2, 3, 4, 5, 6, 7]);
        assert_eq!(Hybrid::new(&RUNS, 3).unwrap().get(10), Some(5));
    }

    #[test]
    fn a_number_that_is_cut_off_is_missing() {
        for end in 0..RUNS.len() {
            assert_eq!(Hybrid::new(&RUNS[..end], 3).unwrap().get(12), None);
        }
        assert_eq!(Hybrid::new(&RUNS[..1], 3).unwrap().get(0), None);
    }
}
