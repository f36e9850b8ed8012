//! An index from the hash of a key to its positions in one data file, for files whose statistics cannot find a key.
//!
//! It is kept in this machine's cache, and built by whoever first needs it. It only narrows a search: the keys at its
//! positions are still read and compared, and deletes are applied as ever.

mod build;
mod hash;
mod order;
mod segment;
mod sighted;
mod spread;

use std::sync::{Arc, OnceLock};

use arrow::array::{Array, ArrayRef};
use arrow::buffer::NullBuffer;
use iceberg::spec::NestedFieldRef;
use serac_core::{Error, Result};
use serde_json::json;

use self::segment::{ENTRY_BYTES, FORMAT, MAX_ROWS, Segment};
pub(super) use self::sighted::Sighted;
use super::filter::has_usable_bounds;
use super::{KeyColumn, NAME_MAPPING, Scan, ScanStats};
use crate::cache::{Cache, EntryName};
use crate::{Entry, Table};

const MIN_FILE_ROWS: u64 = 512;
/// A larger file has an even number of equal segments, so that cores share the building.
const MIN_HALVED_ROWS: u64 = 1 << 20;
/// A search for more keys than a file has rows to this factor is quicker without its index.
const MAX_KEYS_PER_FILE_ROW: u64 = 4;
/// With fewer rows than this for each key, most of them must be read anyway.
const MIN_ROWS_PER_KEY: u64 = 16;
/// A list of more positions would take much memory, and spare few pages.
const MIN_ROWS_PER_HIT: u64 = 8;
const ALWAYS_LISTED_HITS: u64 = 64 * 1024;

/// The combinations of values that some columns must be among.
#[derive(Debug)]
pub struct KeyRows {
    fields: Arc<[NestedFieldRef]>,
    columns: Vec<ArrayRef>,
    len: usize,
    /// NULL for the combinations that match nothing.
    usable: Option<NullBuffer>,
    hashes: OnceLock<Result<Vec<u64>>>,
}

impl KeyRows {
    pub(super) fn new(key: &[KeyColumn]) -> Option<Self> {
        let key = indexable(key, |column| &column.field);
        let strict = key.iter().filter(|column| !column.null_matches);
        Some(Self {
            len: key.first()?.values.len(),
            usable: strict.fold(None, |usable, column| NullBuffer::union(usable.as_ref(), column.values.nulls())),
            fields: key.iter().map(|column| column.field.clone()).collect(),
            columns: key.iter().map(|column| column.values.clone()).collect(),
            hashes: OnceLock::new(),
        })
    }

    pub(super) fn fields(&self) -> &[NestedFieldRef] {
        &self.fields
    }

    /// Ascending.
    fn hashes(&self) -> Result<&[u64]> {
        let hashes = self.hashes.get_or_init(|| {
            let is_usable = |row: usize| self.usable.as_ref().is_none_or(|usable| usable.is_valid(row));
            let all = hash::hashes(&self.columns, self.len)?.into_iter().enumerate();
            let mut hashes: Vec<_> = all.filter(|(row, _)| is_usable(*row)).map(|(_, hash)| hash).collect();
            hashes.sort_unstable();
            hashes.dedup();
            Ok(hashes)
        });
        hashes.as_deref().map_err(Error::clone)
    }
}

/// The columns of a key that an index covers, in an order that does not depend on the statement.
fn indexable<T>(key: &[T], field: impl Fn(&T) -> &NestedFieldRef) -> Vec<&T> {
    let mut columns: Vec<_> = key.iter().filter(|column| has_usable_bounds(field(column))).collect();
    columns.sort_by_key(|column| field(column).id);
    columns
}

/// All that decides which values a file holds in some columns. A path can be used again, but not by the same snapshot.
pub(super) fn identity(table: &Table, entry: &Entry, fields: &[NestedFieldRef]) -> serde_json::Value {
    let column = |field: &NestedFieldRef| json!([field.id, field.field_type, format!("{:?}", field.initial_default)]);
    let (file, columns): (_, Vec<_>) = (&entry.file, fields.iter().map(column).collect());
    let content = json!([table.metadata().uuid(), file.path, file.size, file.rows, entry.snapshot_id.0]);
    json!([content, columns, table.property(NAME_MAPPING)])
}

pub(super) enum Found {
    /// Ascending. They may hold one of the keys, and no other does.
    Positions(Vec<u64>),
    /// The same, with their keys.
    Rows(Sighted),
    TooMany,
    /// A segment is missing or damaged.
    NoIndex,
}

/// The index of one data file by one key.
pub(super) struct KeyIndex {
    cache: Arc<Cache>,
    fields: Arc<[NestedFieldRef]>,
    segments: Vec<Segment>,
    /// Indexes that pushed each other out of the cache would be built again and again.
    may_build: bool,
    stats: Arc<ScanStats>,
}

impl KeyIndex {
    fn new(scan: &Scan, entry: &Entry, fields: &Arc<[NestedFieldRef]>, table_rows: u64) -> Option<Self> {
        let table = &scan.table;
        let file = &entry.file;
        let cache = table.storage().cache.clone()?;
        if fields.is_empty() || file.rows < MIN_FILE_ROWS || file.rows > cache.max_bytes {
            return None;
        }
        let identity = identity(table, entry, fields);
        let count = if file.rows < MIN_HALVED_ROWS { 1 } else { file.rows.div_ceil(MAX_ROWS).next_multiple_of(2) };
        let each = file.rows.div_ceil(count);
        let segment = |start: u64| Segment {
            name: EntryName::new(FORMAT, &json!([identity, start, each])),
            rows: start..file.rows.min(start + each),
        };
        Some(Self {
            segments: (0..file.rows).step_by(each as usize).map(segment).collect(),
            may_build: table_rows <= cache.max_bytes / 2 / ENTRY_BYTES as u64,
            fields: fields.clone(),
            stats: scan.stats.clone(),
            cache,
        })
    }

    /// `None` if an index would not help this scan.
    pub(crate) fn for_search(scan: &Scan, entry: &Entry, keys: &KeyRows) -> Option<Self> {
        let count = keys.len as u64;
        let helps = count / MAX_KEYS_PER_FILE_ROW <= entry.file.rows && count <= scan.rows / MIN_ROWS_PER_KEY;
        helps.then(|| Self::new(scan, entry, &keys.fields, scan.rows)).flatten()
    }

    /// A segment that is damaged is deleted.
    pub async fn search(&self, keys: &Arc<KeyRows>) -> Result<Found> {
        let mut searches = Vec::new();
        for segment in &self.segments {
            let Some(file) = self.cache.open(&segment.name) else { return Ok(Found::NoIndex) };
            let cache = self.cache.clone();
            let segment = segment.clone();
            let keys = keys.clone();
            searches.push(tokio::spawn(async move {
                let most = most_hits(&segment);
                keys.hashes().map(|hashes| match segment.search(&file, hashes) {
                    Some(positions) if positions.len() as u64 > most => Found::TooMany,
                    Some(positions) => Found::Positions(positions),
                    None => {
                        cache.remove(&segment.name);
                        Found::NoIndex
                    }
                })
            }));
        }
        let mut found = Found::Positions(Vec::new());
        for search in searches {
            match (&mut found, search.await??) {
                (Found::Positions(earlier), Found::Positions(more)) => earlier.extend(more),
                (Found::TooMany, _) | (_, Found::Positions(_)) => {}
                (_, other) => found = other,
            }
        }
        Ok(found)
    }
}

fn most_hits(segment: &Segment) -> u64 {
    (segment.len() / MIN_ROWS_PER_HIT).max(ALWAYS_LISTED_HITS)
}
