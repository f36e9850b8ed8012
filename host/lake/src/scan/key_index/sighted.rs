//! The wanted keys that building an index comes across. The search that follows need not decode them again.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::compute::{interleave, take};
use iceberg::spec::NestedFieldRef;
use serac_core::Result;

use crate::scan::parquet_file::Batch;
use crate::sizes::total_bytes;

const SIEVE_BITS_PER_KEY: usize = 32;
const MAX_SIEVE_BITS: usize = 1 << 27;
/// For one segment.
const MAX_BYTES: usize = 4 << 20;

/// A bit for each range of hashes that holds a wanted one.
pub(super) struct Sieve(Vec<u64>);

impl Sieve {
    pub fn new(hashes: &[u64]) -> Self {
        let bits = (hashes.len() * SIEVE_BITS_PER_KEY).clamp(1 << 16, MAX_SIEVE_BITS).next_power_of_two();
        let mut sieve = Self(vec![0; bits / 64]);
        for hash in hashes {
            let bit = sieve.bit(*hash);
            sieve.0[bit / 64] |= 1 << (bit % 64);
        }
        sieve
    }

    fn bit(&self, hash: u64) -> usize {
        (hash >> (64 - (self.0.len() * 64).ilog2())) as usize
    }

    fn passes(&self, hash: u64) -> bool {
        let bit = self.bit(hash);
        self.0[bit / 64] >> (bit % 64) & 1 == 1
    }
}

/// The key's columns at some positions of a file.
#[derive(Debug, Default)]
pub(in crate::scan) struct Sighted {
    pub(super) fields: Arc<[NestedFieldRef]>,
    /// Ascending, each with its batch and its row there.
    rows: Vec<(u64, (u32, u32))>,
    batches: Vec<Vec<ArrayRef>>,
    bytes: usize,
}

impl Sighted {
    pub(super) fn new(fields: Arc<[NestedFieldRef]>) -> Self {
        Self { fields, ..Self::default() }
    }

    /// Keeps the rows whose hashes are among `wanted`, while there is room. The batch begins at `position`.
    pub(super) fn add(
        &mut self,
        (position, columns): (u64, &[ArrayRef]),
        hashes: &[u64],
        (sieve, wanted): (&Sieve, &[u64]),
    ) -> Result<()> {
        if self.bytes > MAX_BYTES {
            return Ok(());
        }
        let is_wanted = |hash: &u64| sieve.passes(*hash) && wanted.binary_search(hash).is_ok();
        let rows =
            UInt32Array::from_iter_values((0..).zip(hashes).filter_map(|(row, hash)| is_wanted(hash).then_some(row)));
        let kept = columns.iter().map(|column| take(column, &rows, None)).collect::<Result<Vec<_>, _>>()?;
        let batch = self.batches.len() as u32;
        self.rows
            .extend(rows.values().iter().zip(0..).map(|(row, index)| (position + u64::from(*row), (batch, index))));
        self.bytes += total_bytes(&kept) + rows.len() * size_of::<u128>();
        self.batches.push(kept);
        Ok(())
    }

    /// `None` if it had no room for all wanted rows, or they are too many.
    pub(super) fn whole(self, most_rows: u64) -> Option<Self> {
        (self.bytes <= MAX_BYTES && self.rows.len() as u64 <= most_rows).then_some(self)
    }

    pub(super) fn append(&mut self, later: Self) {
        let before = self.batches.len() as u32;
        self.rows.extend(later.rows.into_iter().map(|(position, (batch, row))| (position, (before + batch, row))));
        self.batches.extend(later.batches);
    }

    pub fn positions(&self) -> Vec<u64> {
        self.rows.iter().map(|(position, _)| *position).collect()
    }

    /// What the file would give. `None` unless all of that is here.
    pub fn read(&self, ranges: &[Range<u64>], fields: &[NestedFieldRef]) -> Option<Result<Batch>> {
        let columns = fields.iter().map(|field| self.fields.iter().position(|own| own == field));
        let columns: Vec<_> = columns.collect::<Option<_>>()?;
        let address = |position: u64| {
            let (batch, row) = self.rows[self.rows.binary_search_by_key(&position, |(own, _)| *own).ok()?].1;
            Some((batch as usize, row as usize))
        };
        let addresses: Vec<_> = ranges.iter().cloned().flatten().map(address).collect::<Option<_>>()?;
        let values = |column: usize| {
            let parts: Vec<&dyn Array> = self.batches.iter().map(|batch| batch[column].as_ref()).collect();
            Ok(interleave(&parts, &addresses)?)
        };
        Some(columns.into_iter().map(values).collect::<Result<_>>().map(|columns| (addresses.len(), columns)))
    }
}
