//! Equality deletes, as a hash anti-join: a row is looked up once, however many delete files there are.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::row::{RowConverter, SortField};
use futures::TryStreamExt;
use iceberg::spec::{NestedField, NestedFieldRef, StructType, Type};
use tokio::sync::OnceCell;

use super::parquet_file::ParquetFile;
use super::{Filter, KeyColumn, Scan, ScanFile, Slice};
use crate::manifest::{Entry, Partition};
use crate::types::{arrow_type, struct_path};
use crate::{Error, Result, Table, values};

/// Delete files of one group differ only in when they were committed.
type GroupKey = (i32, Partition, Vec<i32>);

#[derive(Debug, Default)]
pub(super) struct EqualityDeletes {
    groups: HashMap<GroupKey, Group>,
}

#[derive(Debug, Default)]
struct Group {
    files: HashMap<String, Arc<Entry>>,
    keys: OnceCell<DeletedKeys>,
}

#[derive(Debug)]
struct DeletedKeys {
    columns: KeyColumns,
    /// The highest sequence number at which each key was deleted.
    deleted_at: ahash::HashMap<Box<[u8]>, i64>,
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
        Self { groups }
    }

    pub(super) async fn apply(&self, scan: &Scan, slice: &mut Slice) -> Result<()> {
        let file = &scan.files[slice.file()];
        let group_keys: HashSet<_> = file.equality_deletes.iter().map(|delete| group_key(delete)).collect();
        for (key, group) in group_keys.iter().filter_map(|key| self.groups.get_key_value(key)) {
            let keys = group.keys.get_or_try_init(|| load(scan, &key.2, group)).await?;
            let mut batches = slice.read(&keys.columns.fields);
            while let Some(rows) = batches.try_next().await? {
                let encoded = keys.columns.encode(&rows.columns)?;
                let deleted = encoded.iter().zip(rows.positions.values()).filter(|(key, _)| {
                    keys.deleted_at.get(key.data()).is_some_and(|number| *number > file.data.sequence_number)
                });
                slice.delete(deleted.map(|(_, position)| *position as u64));
            }
        }
        Ok(())
    }
}

impl Scan {
    /// A filter that keeps every row that an equality delete file could delete.
    pub(crate) async fn keys_deleted_by(&self, delete: &Arc<Entry>) -> Result<Filter> {
        let columns = self.table.schema().as_struct();
        let Some(field) = delete.file.equality_ids.iter().find_map(|id| columns.field_by_id(*id)) else {
            return Ok(Filter::EVERYTHING);
        };
        let batches = Arc::new(ParquetFile::open(self, delete).await?).read_all([field.clone()].into());
        let arrays: Vec<_> = batches.map_ok(|(_, mut columns)| columns.remove(0)).try_collect().await?;
        if arrays.is_empty() {
            return Ok(Filter::NOTHING);
        }
        let values = arrow::compute::concat(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>())?;
        Ok(Filter::among(&KeyColumn { field: field.clone(), values, null_matches: true }))
    }
}

async fn load(scan: &Scan, ids: &[i32], group: &Group) -> Result<DeletedKeys> {
    let columns = KeyColumns::new(&scan.table, ids)?;
    let mut deleted_at = ahash::HashMap::default();
    for delete in group.files.values() {
        let file = Arc::new(ParquetFile::open(scan, delete).await?);
        if let Some(absent) = columns.fields.iter().find(|field| file.stored_column(field.id).is_none()) {
            return Err(Error::corrupt(format!("{} lacks its key column `{}`", delete.file.path, absent.name)));
        }
        let mut batches = file.read_all(columns.fields.clone());
        while let Some((_, arrays)) = batches.try_next().await? {
            for key in &columns.encode(&arrays)? {
                let number = deleted_at.entry(key.data().into()).or_insert(delete.sequence_number);
                *number = delete.sequence_number.max(*number);
            }
        }
    }
    Ok(DeletedKeys { columns, deleted_at })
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
            return Err(Error::corrupt(format!("an equality delete file of `{}` names no column", table.name())));
        }
        let (mut fields, mut depths, mut sort_fields) = (Vec::new(), Vec::new(), Vec::new());
        for &id in ids {
            let mut schemas = table.schemas_newest_first().into_iter().map(|schema| schema.as_struct().fields());
            let (top, path) = schemas.find_map(|top| Some((top, struct_path(top, id)?))).ok_or_else(|| {
                Error::corrupt(format!("an equality delete file of `{}` names the unknown field {id}", table.name()))
            })?;
            fields.push(only_path(top, &path));
            depths.push(path.len() - 1);
            sort_fields.push(SortField::new(arrow_type(&table.field(id)?.field_type)?));
        }
        Ok(Self { fields: fields.into(), depths, converter: RowConverter::new(sort_fields)? })
    }

    fn encode(&self, columns: &[ArrayRef]) -> Result<arrow::row::Rows> {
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
