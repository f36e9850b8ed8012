//! Equality deletes, as a hash anti-join: a row is looked up once, however many delete files there are.
//!
//! Deleted keys that do not fit in memory are read again for each buffer's worth of the table's keys.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::{ArrayRef, Int64Array};
use arrow::row::{RowConverter, Rows, SortField};
use futures::TryStreamExt;
use futures::stream::BoxStream;
use iceberg::spec::{NestedField, NestedFieldRef, StructType, Type};
use serac_core::Result;
use tokio::sync::OnceCell;

use super::parquet_file::{Batch, ParquetFile};
use super::{Filter, KeyColumn, Scan, ScanFile, Slice};
use crate::entry::Partition;
use crate::error::corrupt;
use crate::types::{arrow_type, struct_path};
use crate::{Entry, Table, values};

/// What a key takes in a hash table, beside its own bytes.
const BYTES_PER_KEY: usize = 80;

/// Delete files of one group differ only in when they were committed.
type GroupKey = (i32, Partition, Vec<i32>);

#[derive(Debug, Default)]
pub(super) struct EqualityDeletes {
    groups: HashMap<GroupKey, Group>,
    /// By the keys of all groups.
    bytes_held: AtomicUsize,
}

#[derive(Debug, Default)]
struct Group {
    files: HashMap<String, Arc<Entry>>,
    keys: OnceCell<DeletedKeys>,
}

#[derive(Debug)]
struct DeletedKeys {
    columns: KeyColumns,
    /// The highest sequence number at which each key was deleted. `None` if they are too many to hold.
    deleted_at: Option<ahash::HashMap<Box<[u8]>, i64>>,
}

fn group_key(delete: &Entry) -> GroupKey {
    (delete.file.spec_id, delete.file.partition.clone(), delete.file.equality_ids.clone())
}

impl EqualityDeletes {
    pub(super) fn new<'a>(files: impl Iterator<Item = &'a ScanFile>) -> Self {
        let mut groups: HashMap<_, Group> = HashMap::new();
        let mut seen = HashSet::new();
        for delete in files.flat_map(|file| &file.equality_deletes).filter(|delete| seen.insert(Arc::as_ptr(delete))) {
            groups.entry(group_key(delete)).or_default().files.insert(delete.file.path.clone(), delete.clone());
        }
        Self { groups, bytes_held: AtomicUsize::new(0) }
    }

    pub(super) async fn apply(&self, scan: &Scan, slice: &mut Slice) -> Result<()> {
        let file = &scan.files[slice.file()];
        let group_keys: HashSet<_> = file.equality_deletes.iter().map(|delete| group_key(delete)).collect();
        for (key, group) in group_keys.iter().filter_map(|key| self.groups.get_key_value(key)) {
            let keys = group.keys.get_or_try_init(|| self.load(scan, &key.2, group)).await?;
            let Some(deleted_at) = &keys.deleted_at else {
                let deletes: Vec<_> = file.equality_deletes.iter().filter(|delete| group_key(delete) == *key).collect();
                apply_in_passes(scan, slice, &keys.columns, &deletes).await?;
                continue;
            };
            let mut batches = slice.read(&keys.columns.fields);
            while let Some(rows) = batches.try_next().await? {
                let encoded = keys.columns.encode(&rows.columns)?;
                let deleted = encoded.iter().zip(rows.positions.values()).filter(|(key, _)| {
                    deleted_at.get(key.data()).is_some_and(|number| *number > file.data.sequence_number)
                });
                slice.delete(deleted.map(|(_, position)| *position as u64));
            }
        }
        Ok(())
    }

    async fn load(&self, scan: &Scan, ids: &[i32], group: &Group) -> Result<DeletedKeys> {
        let columns = KeyColumns::new(&scan.table, ids)?;
        let mut deleted_at = ahash::HashMap::default();
        let mut own_bytes = 0;
        for delete in group.files.values() {
            let mut batches = columns.read(scan, delete).await?;
            while let Some((_, arrays)) = batches.try_next().await? {
                let mut added = 0;
                for key in &columns.encode(&arrays)? {
                    let number = deleted_at.entry(key.data().into()).or_insert_with(|| {
                        added += key.data().len() + BYTES_PER_KEY;
                        delete.sequence_number
                    });
                    *number = delete.sequence_number.max(*number);
                }
                own_bytes += added;
                if self.bytes_held.fetch_add(added, Relaxed) + added
                    > scan.table.storage().buffer_bytes().saturating_mul(2)
                {
                    self.bytes_held.fetch_sub(own_bytes, Relaxed);
                    return Ok(DeletedKeys { columns, deleted_at: None });
                }
            }
        }
        Ok(DeletedKeys { columns, deleted_at: Some(deleted_at) })
    }
}

/// `deletes` all apply to the slice's file.
async fn apply_in_passes(scan: &Scan, slice: &mut Slice, columns: &KeyColumns, deletes: &[&Arc<Entry>]) -> Result<()> {
    let mut batches = slice.read_live(&columns.fields);
    let mut is_done = false;
    while !is_done {
        let mut held: Vec<(Rows, Int64Array)> = Vec::new();
        let mut bytes = 0;
        while !is_done && bytes < scan.table.storage().buffer_bytes() {
            let rows = batches.try_next().await?;
            is_done = rows.is_none();
            if let Some(rows) = rows {
                let keys = columns.encode(&rows.columns)?;
                bytes += keys.size() + keys.num_rows() * BYTES_PER_KEY;
                held.push((keys, rows.positions));
            }
        }
        let mut surviving = ahash::HashSet::default();
        for (keys, _) in &held {
            surviving.extend(keys.iter().map(|key| key.data()));
        }
        for delete in deletes {
            let mut deleted = columns.read(scan, delete).await?;
            while let Some((_, arrays)) = deleted.try_next().await?.filter(|_| !surviving.is_empty()) {
                columns.encode(&arrays)?.iter().for_each(|key| _ = surviving.remove(key.data()));
            }
        }
        for (keys, positions) in &held {
            let deleted = keys.iter().zip(positions.values()).filter(|(key, _)| !surviving.contains(key.data()));
            slice.delete(deleted.map(|(_, position)| *position as u64));
        }
    }
    Ok(())
}

impl Scan {
    /// A filter that keeps every row that an equality delete file could delete.
    pub(crate) async fn keys_deleted_by(&self, delete: &Arc<Entry>) -> Result<Filter> {
        let columns = self.table.schema().as_struct();
        let Some(field) = delete.file.equality_ids.iter().find_map(|id| columns.field_by_id(*id)) else {
            return Ok(Filter::EVERYTHING);
        };
        let file = Arc::new(ParquetFile::open(self, delete).await?);
        let key_bytes = file.average_row_bytes(std::slice::from_ref(field)) + BYTES_PER_KEY;
        if (delete.file.rows as usize).saturating_mul(key_bytes) > self.table.storage().buffer_bytes() {
            return Ok(Filter::EVERYTHING);
        }
        let batches = file.read_all([field.clone()].into());
        let arrays: Vec<_> = batches.map_ok(|(_, mut columns)| columns.remove(0)).try_collect().await?;
        if arrays.is_empty() {
            return Ok(Filter::NOTHING);
        }
        let values = arrow::compute::concat(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>())?;
        Ok(Filter::among(&KeyColumn { field: field.clone(), values, null_matches: true }))
    }
}

/// The columns to read for some key fields, which may be nested, or dropped from the table since.
#[derive(Debug)]
struct KeyColumns {
    /// For each key, its top-level column, cut down to the structs that lead to the key.
    fields: Arc<[NestedFieldRef]>,
    depths: Vec<usize>,
    converter: RowConverter,
}

impl KeyColumns {
    fn new(table: &Table, ids: &[i32]) -> Result<Self> {
        if ids.is_empty() {
            return Err(corrupt(format!("an equality delete file of `{}` names no column", table.name())));
        }
        let mut fields = Vec::new();
        let mut depths = Vec::new();
        let mut sort_fields = Vec::new();
        for &id in ids {
            let mut schemas = table.schemas_newest_first().into_iter().map(|schema| schema.as_struct().fields());
            let (top, path) = schemas.find_map(|top| Some((top, struct_path(top, id)?))).ok_or_else(|| {
                corrupt(format!("an equality delete file of `{}` names the unknown field {id}", table.name()))
            })?;
            fields.push(only_path(top, &path));
            depths.push(path.len() - 1);
            sort_fields.push(SortField::new(arrow_type(&table.field(id)?.field_type)?));
        }
        Ok(Self { fields: fields.into(), depths, converter: RowConverter::new(sort_fields)? })
    }

    async fn read(&self, scan: &Scan, delete: &Arc<Entry>) -> Result<BoxStream<'static, Result<Batch>>> {
        let file = Arc::new(ParquetFile::open(scan, delete).await?);
        if let Some(absent) = self.fields.iter().find(|field| file.stored_column(field.id).is_none()) {
            return Err(corrupt(format!("{} lacks its key column `{}`", delete.file.path, absent.name)));
        }
        Ok(file.read_all(self.fields.clone()))
    }

    fn encode(&self, columns: &[ArrayRef]) -> Result<Rows> {
        let keys = columns.iter().zip(&self.depths).map(|(column, depth)| values::member(column, &vec![0; *depth]));
        Ok(self.converter.convert_columns(&keys.collect::<Result<Vec<_>>>()?)?)
    }
}

fn only_path(fields: &[NestedFieldRef], path: &[usize]) -> NestedFieldRef {
    let field = &fields[path[0]];
    match &*field.field_type {
        Type::Struct(members) if path.len() > 1 => {
            let inner = StructType::new(vec![only_path(members.fields(), &path[1..])]);
            Arc::new(NestedField::optional(field.id, &field.name, Type::Struct(inner)))
        }
        _ => field.clone(),
    }
}
