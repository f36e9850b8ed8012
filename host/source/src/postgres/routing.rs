//! Brings each row to the chunk that next changes it, so that a transaction of any size is replayed in little memory.

use std::collections::BTreeMap;

use arrow::array::{ArrayRef, BooleanArray, UInt32Array};
use arrow::compute::{concat, filter, take_arrays};
use arrow::row::{RowConverter, Rows, SortField};
use serac_spark::Result;

use super::chunk::{Chunks, Kind};
use super::spool::{Place, Spool};

/// An entry is a key's hash, with a chunk's number in these low bits. Keys that share a hash only travel together.
const CHUNK_MASK: u64 = (1 << 24) - 1;
/// With more keys than this, few pages could be skipped.
const MOST_SOUGHT_KEYS: usize = 256 << 10;

/// Which chunks touch which keys.
pub(super) struct Routes {
    /// Sorted entries.
    touched: Vec<u64>,
    /// The sorted hashes of the keys whose rows must be found in the base.
    sought: Vec<u64>,
    /// Those keys, unless they are too many.
    pub sought_keys: Option<Vec<ArrayRef>>,
}

/// The rows that wait for each chunk.
pub(super) struct Inboxes {
    spool: Spool,
    places: BTreeMap<usize, Vec<Place>>,
}

/// Keys as bytes that are equal where the keys are.
pub(super) fn encoded(key: &[ArrayRef]) -> Result<Rows> {
    let fields = key.iter().map(|column| SortField::new(column.data_type().clone()));
    Ok(RowConverter::new(fields.collect())?.convert_columns(key)?)
}

fn hash(key: &[u8]) -> u64 {
    const SEEDS: ahash::RandomState = ahash::RandomState::with_seeds(1, 2, 3, 4);
    SEEDS.hash_one(key) & !CHUNK_MASK
}

impl Routes {
    /// With `needs_old_rows`, every update and delete needs its row. Otherwise only an update that left a value out.
    pub fn new(chunks: &Chunks, needs_old_rows: bool) -> Result<Self> {
        let mut touched = Vec::new();
        let mut sought = Vec::new();
        let mut keys = vec![Vec::new(); chunks.table.key.len()];
        let mut number = 0;
        chunks.visit(&chunks.table.key, |chunk| {
            let old = encoded(&chunk.old)?;
            let mut is_sought = Vec::new();
            for (row, change) in chunk.changes.iter().enumerate() {
                let has_old_row = change.kind != Kind::Insert;
                is_sought.push(has_old_row && (needs_old_rows || !change.left_out.is_empty()));
                touched.extend(has_old_row.then(|| hash(old.row(row).data()) | number));
                sought.extend(is_sought[row].then(|| hash(old.row(row).data())));
            }
            if sought.len() <= MOST_SOUGHT_KEYS {
                let is_sought = BooleanArray::from(is_sought);
                for (parts, column) in keys.iter_mut().zip(&chunk.old) {
                    parts.push(filter(column, &is_sought)?);
                }
            }
            number += 1;
            Ok(())
        })?;
        let whole = |parts: &Vec<ArrayRef>| concat(&parts.iter().map(AsRef::as_ref).collect::<Vec<_>>());
        let are_few = (1..=MOST_SOUGHT_KEYS).contains(&sought.len());
        let sought_keys = are_few.then(|| keys.iter().map(whole).collect::<Result<_, _>>()).transpose()?;
        touched.sort_unstable();
        sought.sort_unstable();
        Ok(Self { touched, sought, sought_keys })
    }

    pub fn seeks_any(&self) -> bool {
        !self.sought.is_empty()
    }

    pub fn seeks(&self, key: &[ArrayRef]) -> Result<BooleanArray> {
        Ok(encoded(key)?.iter().map(|key| Some(self.sought.binary_search(&hash(key.data())).is_ok())).collect())
    }

    /// The first chunk, from this one on, that may update or delete the key's row.
    pub fn next(&self, key: &[u8], chunk: usize) -> Option<usize> {
        let hash = hash(key);
        let entry = self.touched.get(self.touched.partition_point(|entry| *entry < hash | chunk as u64))?;
        (entry & !CHUNK_MASK == hash).then_some((entry & CHUNK_MASK) as usize)
    }
}

impl Inboxes {
    pub fn new() -> Result<Self> {
        Ok(Self { spool: Spool::new()?, places: BTreeMap::new() })
    }

    /// `chunks` says where each row goes.
    pub fn send(&mut self, columns: &[ArrayRef], chunks: impl Iterator<Item = Option<usize>>) -> Result<()> {
        let mut rows = BTreeMap::<_, Vec<u32>>::new();
        for (row, chunk) in (0..).zip(chunks) {
            chunk.inspect(|chunk| rows.entry(*chunk).or_default().push(row));
        }
        for (chunk, rows) in rows {
            let place = self.spool.put(take_arrays(columns, &UInt32Array::from(rows), None)?)?;
            self.places.entry(chunk).or_default().push(place);
        }
        Ok(())
    }

    /// In the order in which they were sent.
    pub fn take(&mut self, chunk: usize) -> Result<Vec<Vec<ArrayRef>>> {
        self.places.remove(&chunk).iter().flatten().map(|place| self.spool.get(place)).collect()
    }
}
