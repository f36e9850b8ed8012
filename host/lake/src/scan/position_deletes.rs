//! Reading position delete files and deletion vectors into bitmaps.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::Int64Type;
use futures::{StreamExt, TryStreamExt, stream};
use iceberg::metadata_columns::{RESERVED_FIELD_ID_DELETE_FILE_PATH, RESERVED_FIELD_ID_DELETE_FILE_POS};
use iceberg::spec::{NestedField, NestedFieldRef, PrimitiveType};
use roaring::{RoaringBitmap, RoaringTreemap};
use serac_core::Result;
use tokio::sync::OnceCell;

use super::parquet_file::ParquetFile;
use super::plan::only_target;
use super::{Scan, ScanFile};
use crate::error::corrupt;
use crate::{ContentFile, Entry};

const CONCURRENT_FILES: usize = 8;
pub(crate) const VECTOR_MAGIC: [u8; 4] = [0xd1, 0xd3, 0x39, 0x64];

pub(crate) fn path_field() -> NestedFieldRef {
    Arc::new(NestedField::required(RESERVED_FIELD_ID_DELETE_FILE_PATH, "file_path", PrimitiveType::String.into()))
}

pub(crate) fn position_field() -> NestedFieldRef {
    Arc::new(NestedField::required(RESERVED_FIELD_ID_DELETE_FILE_POS, "pos", PrimitiveType::Long.into()))
}

type ByDataFile = HashMap<String, RoaringTreemap>;

/// Keeps the delete files that cover several data files, so that each is read once.
#[derive(Debug, Default)]
pub(super) struct PositionDeletes {
    shared: Mutex<HashMap<String, Arc<OnceCell<ByDataFile>>>>,
}

impl PositionDeletes {
    pub(super) async fn load(&self, scan: &Scan, file: &ScanFile) -> Result<RoaringTreemap> {
        let reads: Vec<_> = file.position_deletes.iter().map(|delete| self.read(scan, delete, &file.data)).collect();
        let mut all = stream::iter(reads).buffer_unordered(CONCURRENT_FILES);
        let mut deleted = RoaringTreemap::new();
        while let Some(positions) = all.try_next().await? {
            deleted |= positions;
        }
        deleted.remove_range(file.data.file.rows..);
        Ok(deleted)
    }

    async fn read(&self, scan: &Scan, delete: &Arc<Entry>, data: &Entry) -> Result<RoaringTreemap> {
        if delete.file.is_deletion_vector() {
            return read_vector(scan, &delete.file).await;
        }
        if only_target(&delete.file).is_some() {
            return read_positions(scan, delete).await;
        }
        let cell = self.cell(&delete.file.path);
        Ok(cell.get_or_try_init(|| read_shared(scan, delete)).await?.get(&data.file.path).cloned().unwrap_or_default())
    }

    fn cell(&self, path: &str) -> Arc<OnceCell<ByDataFile>> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner).entry(path.to_string()).or_default().clone()
    }
}

async fn read_positions(scan: &Scan, delete: &Arc<Entry>) -> Result<RoaringTreemap> {
    let mut batches = Arc::new(ParquetFile::open(scan, delete).await?).read_all([position_field()].into());
    let mut deleted = RoaringTreemap::new();
    while let Some((_, columns)) = batches.try_next().await? {
        deleted |= &position_set(checked(&columns[0], delete)?.as_primitive::<Int64Type>().values());
    }
    Ok(deleted)
}

async fn read_shared(scan: &Scan, delete: &Arc<Entry>) -> Result<ByDataFile> {
    let fields = [path_field(), position_field()];
    let mut batches = Arc::new(ParquetFile::open(scan, delete).await?).read_all(fields.into());
    let mut deleted = ByDataFile::new();
    while let Some((_, columns)) = batches.try_next().await? {
        let paths = checked(&columns[0], delete)?;
        let positions = checked(&columns[1], delete)?.as_primitive::<Int64Type>().values();
        for run in arrow::compute::partition(std::slice::from_ref(paths))?.ranges() {
            let path = paths.as_string::<i32>().value(run.start);
            *deleted.entry(path.to_string()).or_default() |= &position_set(&positions[run]);
        }
    }
    Ok(deleted)
}

fn checked<'a>(column: &'a ArrayRef, delete: &Entry) -> Result<&'a ArrayRef> {
    if column.null_count() > 0 {
        return Err(corrupt(format!("the position delete file {} holds a NULL", delete.file.path)));
    }
    Ok(column)
}

pub fn position_set(positions: &[i64]) -> RoaringTreemap {
    // Positions are nearly always ascending and small, and appending those is many times faster than inserting.
    let are_small = positions.iter().all(|position| u32::try_from(*position).is_ok());
    let small = (are_small && !positions.is_empty()).then(|| positions.iter().map(|position| *position as u32));
    match small.and_then(|small| RoaringBitmap::from_sorted_iter(small).ok()) {
        Some(small) => RoaringTreemap::from_bitmaps([(0, small)]),
        None => positions.iter().map(|position| *position as u64).collect(),
    }
}

async fn read_vector(scan: &Scan, file: &ContentFile) -> Result<RoaringTreemap> {
    let damaged = || corrupt(format!("a deletion vector in {} is damaged", file.path));
    let unsigned = |number: Option<i64>| number.and_then(|number| u64::try_from(number).ok()).ok_or_else(damaged);
    let offset = unsigned(file.content_offset)?;
    let size = unsigned(file.content_size)?;
    let count = |bytes| scan.stats.delete_bytes_read.add(bytes);
    let blob = scan.table.read_piece(&file.path, offset..offset + size, count).await?;

    let (length, rest) = blob.split_first_chunk::<4>().ok_or_else(damaged)?;
    let (body, checksum) = rest.split_last_chunk::<4>().ok_or_else(damaged)?;
    if u32::from_be_bytes(*length) as usize != body.len() || u32::from_be_bytes(*checksum) != crc32fast::hash(body) {
        return Err(damaged());
    }
    RoaringTreemap::deserialize_from(body.strip_prefix(&VECTOR_MAGIC).ok_or_else(damaged)?).map_err(|_| damaged())
}
