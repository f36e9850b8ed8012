//! The source's rows as they were at a checkpoint, which the log does not repeat.
//!
//! A mirror has them in its target. For any other logic, they are kept in a table beside the target.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, new_null_array};
use futures::{StreamExt, TryStreamExt};
use serac_core::names::Case;
use serac_core::{ErrorKind, Hint};
use serac_lake::Table;
use serac_lake::scan::{Filter, KeyColumn, Scan, ScanFile, Slice};
use serac_lake::spec::{NestedFieldRef, SnapshotRef};
use serac_lake::types::arrow_field;
use serac_spark::{Assignment, Cast, Error, Result, Zone};

use super::catalog::SourceTable;
use crate::blocking::{Items, lazily};

const CONVERSION: Assignment = Assignment { case: Case::Sensitive, cast: Cast::in_zone(Zone::UTC), is_evolving: false };

#[derive(Clone, Debug)]
pub(super) struct Base {
    pub table: Table,
    pub snapshot: Option<SnapshotRef>,
    pub is_target: bool,
}

/// How to read a base in the source's present columns.
#[derive(Clone)]
struct Columns {
    /// Each of the source's, and the base's column for it if there is one.
    pairs: Arc<[(NestedFieldRef, Option<NestedFieldRef>)]>,
    stored: Arc<[NestedFieldRef]>,
}

impl Base {
    /// A snapshot of the kept rows has the columns that the source had then.
    fn columns(&self, source: &SourceTable, wanted: impl Iterator<Item = usize>) -> Columns {
        let then =
            self.snapshot.as_ref().and_then(|snapshot| self.table.metadata().schema_by_id(snapshot.schema_id()?));
        let own = then.filter(|_| !self.is_target).unwrap_or(self.table.schema()).as_struct().fields();
        let table_of =
            |field: &NestedFieldRef| field.doc.as_ref().and_then(|doc| Some(doc.rsplit_once(' ')?.1.to_string()));
        let find = |field: &NestedFieldRef| {
            let is_same_table = !self.is_target && own.first().map(table_of) == Some(table_of(field));
            let is_renamed = |own: &NestedFieldRef| {
                is_same_table && own.doc == field.doc && source.fields.iter().all(|now| now.name != own.name)
            };
            // Logic reads columns by name, so a name that has moved to another column keeps its past.
            let case = if self.is_target { Case::Insensitive } else { Case::Sensitive };
            let index =
                case.position(&field.name, own.iter().map(|own| &own.name)).or_else(|| own.iter().position(is_renamed));
            index.map(|index| own[index].clone())
        };
        let pairs: Arc<[_]> =
            wanted.map(|column| (source.fields[column].clone(), find(&source.fields[column]))).collect();
        Columns { stored: pairs.iter().filter_map(|(_, stored)| stored.clone()).collect(), pairs }
    }

    fn key_columns(&self, source: &SourceTable) -> Result<Columns> {
        let key = self.columns(source, source.key.iter().copied());
        if key.stored.len() < source.key.len() {
            let message = format!("`{}` lacks a column of the key of {}", self.table.name(), source.name);
            return Err(Error::new(ErrorKind::Progress, message).with_hint(Hint::ResetAfterGap));
        }
        Ok(key)
    }

    async fn files(&self, filter: &Filter) -> Result<Arc<[ScanFile]>> {
        Ok(self.table.files_for(self.snapshot.as_ref(), filter).await?)
    }

    async fn slices(&self, filter: Filter) -> Result<Items<Slice>> {
        let scan = Scan::new(&self.table, &self.files(&filter).await?, filter, Arc::default())?;
        Ok(scan.slices(scan.split(1).concat()).map_err(Error::from).boxed())
    }

    /// About how large a row is.
    pub async fn row_bytes(&self, source: &SourceTable) -> Result<usize> {
        let files = self.files(&Filter::EVERYTHING).await?;
        let stored = self.columns(source, 0..source.fields.len()).stored;
        Ok(self.table.sample_row_bytes(files.iter().collect(), &stored, &Arc::default()).await?)
    }

    /// Every row, in all of the source's columns.
    pub fn rows(&self, source: &SourceTable) -> Items<Vec<ArrayRef>> {
        let base = self.clone();
        let key = self.key_columns(source);
        let columns = self.columns(source, 0..source.fields.len());
        lazily(async move {
            key?;
            Ok(base.slices(Filter::EVERYTHING).await?.map_ok(move |slice| columns.read(&slice)).try_flatten().boxed())
        })
    }

    /// The rows whose keys pass a test. `among` has the values of those keys, unless they are too many.
    pub async fn find(
        &self,
        source: &SourceTable,
        among: Option<Vec<ArrayRef>>,
        is_wanted: impl Fn(&[ArrayRef]) -> Result<BooleanArray> + Send + Sync + 'static,
    ) -> Result<Items<Vec<ArrayRef>>> {
        let key = self.key_columns(source)?;
        let all = self.columns(source, 0..source.fields.len());
        let filter = among.and_then(|values| key.filter(values)).unwrap_or(Filter::EVERYTHING);
        let is_wanted = Arc::new(is_wanted);
        let narrowed = move |slice: Slice| {
            let key = key.clone();
            let is_wanted = is_wanted.clone();
            async move {
                let mut positions = Vec::new();
                let mut batches = slice.read_live(&key.stored);
                while let Some(rows) = batches.try_next().await? {
                    let flags = is_wanted(&key.converted(rows.columns, rows.positions.len())?)?;
                    positions.extend(flags.values().set_indices().map(|row| rows.positions.value(row)));
                }
                Ok(slice.only(positions))
            }
        };
        let slices =
            self.slices(filter).await?.and_then(narrowed).try_filter(|slice| std::future::ready(!slice.is_empty()));
        Ok(slices.map_ok(move |slice| all.read(&slice)).try_flatten().boxed())
    }
}

impl Columns {
    /// `None` if the base has the key in other types.
    fn filter(&self, values: Vec<ArrayRef>) -> Option<Filter> {
        let column = |((own, stored), values): (&(NestedFieldRef, Option<NestedFieldRef>), ArrayRef)| {
            let field = stored.clone().filter(|stored| stored.field_type == own.field_type)?;
            Some(KeyColumn { field, values, null_matches: false })
        };
        Some(Filter::keys(&self.pairs.iter().zip(values).map(column).collect::<Option<Vec<_>>>()?))
    }

    fn read(&self, slice: &Slice) -> Items<Vec<ArrayRef>> {
        let columns = self.clone();
        let convert = move |rows: serac_lake::scan::Rows| columns.converted(rows.columns, rows.positions.len());
        slice.read_live(&self.stored).map(move |rows| convert(rows?)).boxed()
    }

    fn converted(&self, stored: Vec<ArrayRef>, rows: usize) -> Result<Vec<ArrayRef>> {
        let mut stored = stored.into_iter();
        let column = |(wanted, own): &(NestedFieldRef, Option<NestedFieldRef>)| {
            let wanted = arrow_field(wanted)?;
            match own.as_ref().and_then(|own| Some((own, stored.next()?))) {
                Some((own, values)) => CONVERSION.apply(&values, &arrow_field(own)?, &wanted).map_err(|error| {
                    let message =
                        format!("the rows from before cannot be read in the source's present types: {}", error.message);
                    Error::new(ErrorKind::Progress, message).with_hint(Hint::ResetAfterGap)
                }),
                None => Ok(new_null_array(wanted.data_type(), rows)),
            }
        };
        self.pairs.iter().map(column).collect()
    }
}
