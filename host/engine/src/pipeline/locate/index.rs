use arrow::array::{ArrayRef, DynComparator, make_comparator};
use arrow::buffer::NullBuffer;
use arrow::compute::SortOptions;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use hashbrown::HashTable;

use crate::Result;
use crate::spark::normalised;

pub const INDEX_BYTES_PER_ROW: usize = 28;
const END: u32 = u32::MAX;

/// The source rows by key. With no key columns, all rows share one key.
pub(super) struct KeyIndex {
    keys: Vec<ArrayRef>,
    hashes: Vec<u64>,
    /// The first row of each key.
    firsts: HashTable<u32>,
    /// For each row, the next one with its key.
    next: Vec<u32>,
    sieve: Sieve,
}

/// A bit for each range of hashes that holds a key. Most target rows match nothing, and this turns them away
/// without a branch.
struct Sieve {
    words: Vec<u64>,
    shift: u32,
}

impl Sieve {
    const BITS_PER_KEY: usize = 16;

    fn new(hashes: &[u64]) -> Self {
        let bits = (hashes.len() * Self::BITS_PER_KEY).max(1 << 16).next_power_of_two();
        let mut sieve = Self { words: vec![0; bits / 64], shift: 64 - bits.ilog2() };
        for bit in hashes.iter().map(|hash| (hash >> sieve.shift) as usize) {
            sieve.words[bit / 64] |= 1 << (bit % 64);
        }
        sieve
    }

    fn passing(&self, hashes: &[u64]) -> Vec<u32> {
        let (mut rows, mut count) = (vec![0; hashes.len()], 0);
        for (row, bit) in (0..).zip(hashes.iter().map(|hash| (hash >> self.shift) as usize)) {
            rows[count] = row;
            count += (self.words[bit / 64] >> (bit % 64)) as usize & 1;
        }
        rows.truncate(count);
        rows
    }
}

impl KeyIndex {
    /// `order` lists every row. Rows that are NULL in `keyless` are left out.
    pub fn new(keys: &[ArrayRef], order: &[u32], keyless: Option<&NullBuffer>) -> Result<Self> {
        let keys: Vec<_> = keys.iter().map(normalised).collect();
        let (hashes, comparators) = (hashed(&keys, order.len())?, comparators(&keys, &keys)?);
        let (mut firsts, mut next) = (HashTable::with_capacity(order.len()), vec![END; order.len()]);
        for &row in order.iter().rev().filter(|row| keyless.is_none_or(|nulls| nulls.is_valid(**row as usize))) {
            let hash = hashes[row as usize];
            let is_same = |other: &u32| hashes[*other as usize] == hash && equal(&comparators, *other, row as usize);
            match firsts.find_mut(hash, is_same) {
                Some(first) => next[row as usize] = std::mem::replace(first, row),
                None => _ = firsts.insert_unique(hash, row, |other| hashes[*other as usize]),
            }
        }
        Ok(Self { sieve: Sieve::new(&hashes), keys, hashes, firsts, next })
    }

    /// The rows of a batch whose key the source has, each with the first source row that has it.
    pub fn find(&self, keys: &[ArrayRef], rows: usize) -> Result<Vec<(u32, u32)>> {
        let keys: Vec<_> = keys.iter().map(normalised).collect();
        let (hashes, comparators) = (hashed(&keys, rows)?, comparators(&self.keys, &keys)?);
        let with_first = |row: u32| {
            let hash = hashes[row as usize];
            let is_same =
                |source: &u32| self.hashes[*source as usize] == hash && equal(&comparators, *source, row as usize);
            Some((row, *self.firsts.find(hash, is_same)?))
        };
        Ok(self.sieve.passing(&hashes).into_iter().filter_map(with_first).collect())
    }

    /// `first`, and the later rows with its key.
    pub fn chain(&self, first: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(first), |row| Some(self.next[*row as usize]).filter(|next| *next != END))
    }

    /// Every row that is not the first with its key.
    pub fn repeats(&self) -> impl Iterator<Item = u32> {
        self.next.iter().copied().filter(|next| *next != END)
    }
}

fn equal(comparators: &[DynComparator], source: u32, other: usize) -> bool {
    comparators.iter().all(|compare| compare(source as usize, other).is_eq())
}

fn comparators(left: &[ArrayRef], right: &[ArrayRef]) -> Result<Vec<DynComparator>> {
    left.iter().zip(right).map(|(left, right)| Ok(make_comparator(left, right, SortOptions::default())?)).collect()
}

pub fn hashed(keys: &[ArrayRef], rows: usize) -> Result<Vec<u64>> {
    let mut hashes = vec![0; rows];
    create_hashes(keys, &RandomState::default(), &mut hashes)?;
    Ok(hashes)
}
