//! Integer keys that lie close together, as counters give them. A bit for each value in their range finds them with
//! no hashing, and a target that is in key order reads the bits in order.

use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::compute::{cast, max, min};
use arrow::datatypes::DataType;
use serac_spark::Result;

use super::{END, having_bit};

/// Up to this, the bits take no more memory than a hash table would.
const VALUES_PER_KEY: u64 = 128;
/// A range this small is cheap however few its keys are.
const SMALL_RANGE: u64 = 1 << 20;

pub(super) struct Ranked {
    lowest: i64,
    /// The bit that stands for every value outside the range. It is never set.
    outside: u64,
    words: Vec<u64>,
    /// How many bits are set before each word.
    ranks: Vec<u32>,
    /// By the rank of the key.
    firsts: Vec<u32>,
}

impl Ranked {
    /// Chains the rows of each key in `next`. `None`, with `next` untouched, if the keys do not suit.
    pub fn new(
        keys: &[ArrayRef],
        last_to_first: impl Iterator<Item = u32> + Clone,
        next: &mut [u32],
    ) -> Result<Option<Self>> {
        let [keys] = keys else { return Ok(None) };
        let rows = || last_to_first.clone().map(|row| row as usize);
        if !keys.data_type().is_signed_integer() || (keys.null_count() > 0 && rows().any(|row| keys.is_null(row))) {
            return Ok(None);
        }
        let keys = widened(keys)?;
        let Some((lowest, highest)) = min(&keys).zip(max(&keys)) else { return Ok(None) };
        let range = highest.abs_diff(lowest);
        if range > SMALL_RANGE.max(keys.len() as u64 * VALUES_PER_KEY) {
            return Ok(None);
        }
        let words = vec![0; (range as usize + 2).div_ceil(64)];
        let mut ranked = Self { lowest, outside: range + 1, words, ranks: Vec::new(), firsts: Vec::new() };
        for row in rows() {
            let bit = ranked.bit(keys.value(row));
            ranked.words[bit / 64] |= 1 << (bit % 64);
        }
        let mut count = 0;
        let rank = |word: &u64| {
            count += word.count_ones();
            count - word.count_ones()
        };
        ranked.ranks = ranked.words.iter().map(rank).collect();
        ranked.firsts = vec![END; count as usize];
        let has_repeats = rows().count() > count as usize;
        for row in rows() {
            let rank = ranked.rank(keys.value(row));
            // Reading the earlier row would mean waiting for memory.
            if has_repeats {
                next[row] = ranked.firsts[rank];
            }
            ranked.firsts[rank] = row as u32;
        }
        Ok(Some(ranked))
    }

    pub fn find(&self, keys: &ArrayRef) -> Result<Vec<(u32, u32)>> {
        let keys = widened(keys)?;
        let rows = having_bit(&self.words, keys.values().iter().map(|key| self.bit(*key)));
        let valid = rows.into_iter().filter(|row| keys.is_valid(*row as usize));
        Ok(valid.map(|row| (row, self.firsts[self.rank(keys.value(row as usize))])).collect())
    }

    fn bit(&self, key: i64) -> usize {
        (key.wrapping_sub(self.lowest) as u64).min(self.outside) as usize
    }

    fn rank(&self, key: i64) -> usize {
        let bit = self.bit(key);
        (self.ranks[bit / 64] + (self.words[bit / 64] & ((1 << (bit % 64)) - 1)).count_ones()) as usize
    }
}

fn widened(keys: &ArrayRef) -> Result<Int64Array> {
    Ok(cast(keys, &DataType::Int64)?.as_primitive().clone())
}
