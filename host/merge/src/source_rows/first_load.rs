//! The source of a merge into an empty target. It has nothing to search, so only rows that share a key need to meet.
//! The others keep their order, by which later merges will find them.

use std::collections::HashSet;

use arrow::array::{BooleanArray, RecordBatch};
use arrow::compute::{filter_record_batch, not};
use serac_spark::Result;
use serac_spark::spill::{BUCKETS, Spill, parts};

use super::bytes_of;
use super::spill::{by_key, hashes};
use crate::join::Key;

const PART_BYTES: usize = 64 << 20;

pub(super) struct FirstLoad {
    columns: Vec<usize>,
    keys: Vec<Key>,
    in_order: Spill,
    hashes: Vec<u64>,
}

type Stream<T> = Box<dyn Iterator<Item = Result<T>> + Send>;

/// Gives the rows whose keys come once, and then the others.
pub(super) struct Parts {
    columns: Vec<usize>,
    keys: Vec<Key>,
    unread: Stream<RecordBatch>,
    repeated: HashSet<u64>,
    by_key: Spill,
    rest: Option<std::vec::IntoIter<std::ops::Range<usize>>>,
}

impl FirstLoad {
    pub fn new(columns: &[usize], keys: &[Key]) -> Result<Self> {
        Ok(Self { columns: columns.into(), keys: keys.into(), in_order: Spill::new()?, hashes: Vec::new() })
    }

    pub fn add(&mut self, batches: &[RecordBatch]) -> Result<()> {
        for batch in batches {
            self.hashes.extend(hashes(batch, &self.columns, &self.keys)?.values());
            self.in_order.write(0, batch)?;
        }
        Ok(())
    }

    pub fn held_bytes(&self) -> usize {
        self.hashes.capacity() * size_of::<u64>()
    }

    /// Divides all rows by key, as any merge does that spills.
    pub fn into_buckets(self) -> Result<Spill> {
        let mut spill = Spill::new()?;
        let mut unread: Stream<_> = Box::new(self.in_order.batches(0..1));
        while let Some(part) = next_part(&mut unread)? {
            by_key(&part, &self.columns, &self.keys, &mut spill)?;
        }
        Ok(spill)
    }

    pub fn parts(self) -> Result<Parts> {
        let Self { columns, keys, in_order, mut hashes } = self;
        hashes.sort_unstable();
        let repeated = hashes.chunk_by(u64::eq).filter(|run| run.len() > 1).map(|run| run[0]).collect();
        let unread = Box::new(in_order.batches(0..1));
        Ok(Parts { columns, keys, unread, repeated, by_key: Spill::new()?, rest: None })
    }
}

fn next_part(unread: &mut Stream<RecordBatch>) -> Result<Option<Vec<RecordBatch>>> {
    let mut part = Vec::new();
    let mut bytes = 0;
    while bytes < PART_BYTES
        && let Some(batch) = unread.next().transpose()?
    {
        bytes += bytes_of(&batch)?;
        part.push(batch);
    }
    Ok((!part.is_empty()).then_some(part))
}

impl Parts {
    fn next_in_order(&mut self) -> Result<Option<Vec<RecordBatch>>> {
        let Some(mut part) = next_part(&mut self.unread)? else { return Ok(None) };
        if self.repeated.is_empty() {
            return Ok(Some(part));
        }
        let mut repeats = Vec::new();
        for batch in &mut part {
            let own = hashes(batch, &self.columns, &self.keys)?;
            let is_repeated: BooleanArray =
                own.values().iter().map(|hash| self.repeated.contains(hash)).collect::<Vec<_>>().into();
            repeats.push(filter_record_batch(batch, &is_repeated)?);
            *batch = filter_record_batch(batch, &not(&is_repeated)?)?;
        }
        by_key(&repeats, &self.columns, &self.keys, &mut self.by_key)?;
        Ok(Some(part))
    }
}

impl Iterator for Parts {
    type Item = Result<Vec<RecordBatch>>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(part) = self.next_in_order().transpose() {
            return Some(part);
        }
        let runs = || parts(&self.by_key.sizes, 0..BUCKETS, PART_BYTES).into_iter().map(|(buckets, _)| buckets);
        let buckets = self.rest.get_or_insert_with(|| runs().collect::<Vec<_>>().into_iter()).next()?;
        Some(self.by_key.read(buckets))
    }
}
