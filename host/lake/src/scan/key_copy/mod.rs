//! A packed copy of an integer key in one row group, kept in this machine's cache.
//!
//! Changes that fall on many pages leave little to skip, and decompressing the key is then most of a merge. The first
//! search that reads much of it leaves a copy for the next.

mod packed;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, AsArray, Int64Array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use iceberg::spec::{NestedFieldRef, PrimitiveType};
use serac_core::{Error, Result};
use serde_json::json;

use self::packed::{FORMAT, Packed, Packer};
use super::Scan;
use super::key_index::identity;
use super::parquet_file::{BATCH_ROWS, Batch, ParquetFile};
use crate::cache::{Cache, EntryName};
use crate::types::arrow_type;

/// A smaller row group is read quickly anyway, and a larger one's copy would take much memory.
const GROUP_ROWS: Range<u64> = 32 * 1024..8 << 20;
/// A key that packs no better is in no order, and is left to its index.
const MAX_BYTES_PER_ROW: u64 = 3;
/// Scattered pages are copied if this many searches like the present one would pay for it.
const SEARCHES_TO_PAY: u64 = 8;
/// Fewer ranges than this are a region that later changes may leave.
const SCATTERED_RANGES: usize = 8;

#[derive(Clone, Debug)]
pub(super) struct KeyCopy {
    cache: Arc<Cache>,
    name: EntryName,
    field: NestedFieldRef,
    file: Arc<ParquetFile>,
    row_group: usize,
}

impl KeyCopy {
    /// `None` unless the scan searches by one integer column, and a copy of it may help.
    pub fn new(scan: &Scan, file: &Arc<ParquetFile>, row_group: usize) -> Option<Self> {
        let cache = scan.table.storage().cache.clone()?;
        let group = file.rows_of(row_group);
        let key @ [field] = scan.filter.required_rows()?.fields() else { return None };
        let suits = matches!(field.field_type.as_primitive_type()?, PrimitiveType::Int | PrimitiveType::Long)
            && file.entry.file.null_counts.get(&field.id).is_none_or(|nulls| *nulls == 0)
            && GROUP_ROWS.contains(&(group.end - group.start))
            && scan.rows <= cache.max_bytes / 2 / MAX_BYTES_PER_ROW;
        let name = || EntryName::new(FORMAT, &json!([identity(&scan.table, &file.entry, key), row_group]));
        suits.then(|| Self { cache, name: name(), field: field.clone(), file: file.clone(), row_group })
    }

    /// Whether this reading wants the key alone, and much of it.
    pub fn serves(&self, ranges: &[Range<u64>], fields: &[NestedFieldRef]) -> bool {
        let wanted: u64 = ranges.iter().map(|range| range.end - range.start).sum();
        let searches = if ranges.len() >= SCATTERED_RANGES { SEARCHES_TO_PAY } else { 2 };
        fields == std::slice::from_ref(&self.field) && wanted >= self.rows() as u64 / searches
    }

    /// What [`ParquetFile::read`] gives for the key.
    pub fn read(self, ranges: Vec<Range<u64>>) -> BoxStream<'static, Result<Batch>> {
        let batches = async move {
            let Some(packed) = self.load().await? else {
                return Ok::<_, Error>(self.file.read(self.row_group, &ranges, [self.field].into()));
            };
            let first = self.file.rows_of(self.row_group).start;
            let stored = arrow_type(&self.field.field_type)?;
            let pieces = ranges.into_iter().flat_map(move |range| {
                let start = (range.start - first) as usize;
                let end = (range.end - first) as usize;
                (start..end).step_by(BATCH_ROWS).map(move |start| start..end.min(start + BATCH_ROWS))
            });
            let batch = move |rows: Range<usize>| {
                Ok((rows.len(), vec![cast(&Int64Array::from(packed.values(rows)), &stored)?]))
            };
            Ok(stream::iter(pieces).map(batch).boxed())
        };
        stream::once(batches).try_flatten().boxed()
    }

    /// `None` if the key holds a NULL, or has been found not to pack. An empty entry says so.
    async fn load(&self) -> Result<Option<Packed>> {
        // A search that never waited could not be cancelled.
        tokio::task::yield_now().await;
        let known = self.cache.get(&self.name);
        if known.as_ref().is_some_and(|bytes| bytes.is_empty()) {
            return Ok(None);
        }
        if let Some(packed) = known.and_then(|bytes| Packed::parse(&bytes, self.rows())) {
            return Ok(Some(packed));
        }
        let mut packer = Packer::default();
        let mut rows = 0;
        let whole = [self.file.rows_of(self.row_group)];
        let mut batches = self.file.clone().read(self.row_group, &whole, [self.field.clone()].into());
        while let Some((count, columns)) = batches.try_next().await? {
            if columns[0].null_count() > 0 {
                _ = self.cache.put(&self.name, &[]);
                return Ok(None);
            }
            packer.extend(cast(&columns[0], &DataType::Int64)?.as_primitive::<Int64Type>().values());
            rows += count;
        }
        if rows != self.rows() {
            return Err(self.file.miscounted());
        }
        let bytes = packer.finish();
        let packs = bytes.len() <= rows * MAX_BYTES_PER_ROW as usize;
        _ = self.cache.put(&self.name, if packs { &bytes } else { &[] });
        Ok(Packed::parse(&bytes, rows))
    }

    fn rows(&self) -> usize {
        let group = self.file.rows_of(self.row_group);
        (group.end - group.start) as usize
    }
}
