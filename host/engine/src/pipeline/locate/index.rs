use arrow::array::{ArrayRef, DynComparator, make_comparator};
use arrow::buffer::NullBuffer;
use arrow::compute::SortOptions;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use hashbrown::HashTable;

use crate::Result;
use crate::spark::normalised;

const END: u32 = u32::MAX;

/// The source rows by key. With no key columns, all rows share one key.
pub(super) struct KeyIndex {
    keys: Vec<ArrayRef>,
    hashes: Vec<u64>,
    /// The first row of each key.
    firsts: HashTable<u32>,
    /// For each row, the next one with its key.
    next: Vec<u32>,
}

/// Looks up the rows of one batch.
pub(super) struct Lookup<'a> {
    index: &'a KeyIndex,
    hashes: Vec<u64>,
    comparators: Vec<DynComparator>,
}

impl KeyIndex {
    pub const BYTES_PER_ROW: usize = 24;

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
        Ok(Self { keys, hashes, firsts, next })
    }

    pub fn lookup(&self, keys: &[ArrayRef], rows: usize) -> Result<Lookup<'_>> {
        let keys: Vec<_> = keys.iter().map(normalised).collect();
        Ok(Lookup { index: self, hashes: hashed(&keys, rows)?, comparators: comparators(&self.keys, &keys)? })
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

impl Lookup<'_> {
    /// The first source row that has the key of the batch's `row`.
    #[inline]
    pub fn first(&self, row: usize) -> Option<u32> {
        let hash = self.hashes[row];
        let is_same =
            |source: &u32| self.index.hashes[*source as usize] == hash && equal(&self.comparators, *source, row);
        self.index.firsts.find(hash, is_same).copied()
    }
}

fn equal(comparators: &[DynComparator], source: u32, other: usize) -> bool {
    comparators.iter().all(|compare| compare(source as usize, other).is_eq())
}

fn comparators(left: &[ArrayRef], right: &[ArrayRef]) -> Result<Vec<DynComparator>> {
    left.iter().zip(right).map(|(left, right)| Ok(make_comparator(left, right, SortOptions::default())?)).collect()
}

fn hashed(keys: &[ArrayRef], rows: usize) -> Result<Vec<u64>> {
    let mut hashes = vec![0; rows];
    create_hashes(keys, &RandomState::default(), &mut hashes)?;
    Ok(hashes)
}
