//! The source rows by key.

mod hashed;
mod ranked;

use arrow::array::ArrayRef;
use arrow::buffer::NullBuffer;
use serac_spark::Result;

use self::hashed::Hashed;
use self::ranked::Ranked;

const END: u32 = u32::MAX;

/// With no key columns, all rows share one key.
pub(crate) struct SourceIndex {
    firsts: Firsts,
    /// For each row, the next one with its key. Empty if no key has two.
    next: Vec<u32>,
}

/// The first row of each key.
enum Firsts {
    Hashed(Hashed),
    Ranked(Ranked),
}

impl SourceIndex {
    /// `order` lists every row. Rows that are NULL in `keyless` are left out.
    pub fn new(keys: &[ArrayRef], order: &[u32], keyless: Option<&NullBuffer>) -> Result<Self> {
        let mut next = vec![END; order.len()];
        let last_to_first =
            order.iter().copied().rev().filter(|row| keyless.is_none_or(|nulls| nulls.is_valid(*row as usize)));
        let firsts = match Ranked::new(keys, last_to_first.clone(), &mut next)? {
            Some(ranked) => Firsts::Ranked(ranked),
            None => Firsts::Hashed(Hashed::new(keys, last_to_first, &mut next)?),
        };
        if next.iter().all(|next| *next == END) {
            next = Vec::new();
        }
        Ok(Self { firsts, next })
    }

    /// The rows of a batch whose key the source has, each with the first source row that has it.
    pub fn find(&self, keys: &[ArrayRef], rows: usize) -> Result<Vec<(u32, u32)>> {
        match &self.firsts {
            Firsts::Hashed(hashed) => hashed.find(keys, rows),
            Firsts::Ranked(ranked) => ranked.find(&keys[0]),
        }
    }

    /// `first`, and the later rows with its key.
    pub fn chain(&self, first: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(first), |row| self.next.get(*row as usize).copied().filter(|next| *next != END))
    }

    /// Every row that is not the first with its key.
    pub fn repeats(&self) -> impl Iterator<Item = u32> {
        self.next.iter().copied().filter(|next| *next != END)
    }
}

/// The indexes of the numbers whose bit is set. Most target rows match nothing, and this turns them away without a
/// branch.
fn having_bit(words: &[u64], bits: impl ExactSizeIterator<Item = usize>) -> Vec<u32> {
    let mut rows = vec![0; bits.len()];
    let mut count = 0;
    for (bit, row) in bits.zip(0..) {
        rows[count] = row;
        count += (words[bit / 64] >> (bit % 64)) as usize & 1;
    }
    rows.truncate(count);
    rows
}
