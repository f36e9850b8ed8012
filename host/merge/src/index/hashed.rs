//! Keys of any type, in a hash table.

use arrow::array::{ArrayRef, DynComparator, make_comparator};
use arrow::compute::SortOptions;
use hashbrown::HashTable;
use serac_spark::Result;
use serac_spark::expr::normalised;
use serac_spark::spill::hashed;

use super::having_bit;

const SIEVE_BITS_PER_KEY: usize = 16;

pub(super) struct Hashed {
    keys: Vec<ArrayRef>,
    hashes: Vec<u64>,
    firsts: HashTable<u32>,
    /// A bit for each range of hashes that holds a key.
    sieve: Vec<u64>,
    sieve_shift: u32,
}

impl Hashed {
    /// Chains the rows of each key in `next`.
    pub fn new(keys: &[ArrayRef], last_to_first: impl Iterator<Item = u32>, next: &mut [u32]) -> Result<Self> {
        let keys: Vec<_> = keys.iter().map(normalised).collect();
        let hashes = hashed(&keys, next.len())?;
        let comparators = comparators(&keys, &keys)?;
        let mut firsts = HashTable::with_capacity(next.len());
        for row in last_to_first {
            let hash = hashes[row as usize];
            let is_same = |other: &u32| hashes[*other as usize] == hash && equal(&comparators, *other, row as usize);
            match firsts.find_mut(hash, is_same) {
                Some(first) => next[row as usize] = std::mem::replace(first, row),
                None => _ = firsts.insert_unique(hash, row, |other| hashes[*other as usize]),
            }
        }
        let bits = (hashes.len() * SIEVE_BITS_PER_KEY).max(1 << 16).next_power_of_two();
        let mut sieve = vec![0; bits / 64];
        let sieve_shift = 64 - bits.ilog2();
        for bit in hashes.iter().map(|hash| (hash >> sieve_shift) as usize) {
            sieve[bit / 64] |= 1 << (bit % 64);
        }
        Ok(Self { keys, hashes, firsts, sieve, sieve_shift })
    }

    pub fn find(&self, keys: &[ArrayRef], rows: usize) -> Result<Vec<(u32, u32)>> {
        let keys: Vec<_> = keys.iter().map(normalised).collect();
        let hashes = hashed(&keys, rows)?;
        let comparators = comparators(&self.keys, &keys)?;
        let with_first = |row: u32| {
            let hash = hashes[row as usize];
            let is_same =
                |source: &u32| self.hashes[*source as usize] == hash && equal(&comparators, *source, row as usize);
            Some((row, *self.firsts.find(hash, is_same)?))
        };
        let passing = having_bit(&self.sieve, hashes.iter().map(|hash| (hash >> self.sieve_shift) as usize));
        Ok(passing.into_iter().filter_map(with_first).collect())
    }
}

fn equal(comparators: &[DynComparator], source: u32, other: usize) -> bool {
    comparators.iter().all(|compare| compare(source as usize, other).is_eq())
}

fn comparators(left: &[ArrayRef], right: &[ArrayRef]) -> Result<Vec<DynComparator>> {
    left.iter().zip(right).map(|(left, right)| Ok(make_comparator(left, right, SortOptions::default())?)).collect()
}
