//! The record of which files a target has had. It is a table beside the target, with a row for each file.
//!
//! Rows come in batches, and each batch names the one before it. A checkpoint names a batch, and the files that count
//! as applied are those of that batch and its ancestors. So the record follows a rollback of the target, needs no
//! history of its own, and is not upset by a batch whose commit to the target never came.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, RecordBatch, StringArray, TimestampMicrosecondArray};
use arrow::datatypes::{Fields, Int64Type, TimestampMicrosecondType};
use futures::TryStreamExt;
use serac_core::names::Case;
use serac_core::types::UTC;
use serac_core::{ErrorKind, Hint, SnapshotId, TableName, digest};
use serac_lake::progress::FilesCheckpoint;
use serac_lake::scan::{Filter, Scan};
use serac_lake::spec::{NestedFieldRef, StructType};
use serac_lake::types::{arrow_fields, arrow_schema};
use serac_lake::{Lake, Listed, Table};
use serac_spark::{Error, Result};

use super::TrackedFiles;
use super::found::FoundFile;

pub const JOURNAL_VERSION: (&str, &str) = ("serac.journal.version", "1");

#[derive(Debug)]
pub(super) struct Entry {
    pub number: i64,
    size: u64,
    modified_micros: i64,
    tag: Option<String>,
}

/// What the journal says up to a checkpoint.
#[derive(Debug, Default)]
pub(super) struct Journal {
    /// By location.
    pub applied: ahash::HashMap<String, Entry>,
    /// The columns that were last inferred.
    pub columns: Option<Fields>,
    /// The files of the batches that follow the checkpoint's. Their commits failed, or were rolled back.
    pub undone: Vec<String>,
    batches: ahash::HashSet<i64>,
}

/// Files that are to be recorded together.
pub(super) struct Batch<'a> {
    pub after: &'a FilesCheckpoint,
    pub files: &'a [FoundFile],
    /// How they are read, where that decides which columns are recorded.
    pub reading: Option<&'a TrackedFiles>,
}

impl Entry {
    /// A store's tag outlasts another upload of the same bytes, and its time does not.
    pub fn is_of(&self, file: &Listed) -> bool {
        let is_same = match (&self.tag, &file.tag) {
            (Some(own), Some(found)) => own.trim_matches('"') == found.trim_matches('"'),
            _ => self.modified_micros == file.modified.timestamp_micros(),
        };
        is_same && self.size == file.size
    }
}

impl Batch<'_> {
    /// Runs that race, or that repeat one another, come to the same batch.
    pub fn checkpoint(&self) -> FilesCheckpoint {
        if self.files.is_empty() {
            return self.after.clone();
        }
        let files = self.files.iter().map(|file| format!("{:?}", file.listed));
        let id =
            digest(files.chain([format!("{:?} {:?}", self.after.batch, self.reading)]).collect::<String>().as_bytes());
        let id = i64::from_str_radix(&id[id.len() - 15..], 16).unwrap_or_default();
        FilesCheckpoint {
            batch: Some(SnapshotId(id)),
            files: self.after.files + self.files.len() as i64,
            ..self.after.clone()
        }
    }

    /// `columns` go in the first row.
    pub fn rows(&self, columns: Option<&[NestedFieldRef]>) -> Result<RecordBatch> {
        let count = self.files.len();
        let same = |batch: Option<SnapshotId>| Arc::new(Int64Array::from(vec![batch.map(|id| id.0); count]));
        let listed = || self.files.iter().map(|file| &file.listed);
        let times = TimestampMicrosecondArray::from_iter_values(listed().map(|file| file.modified.timestamp_micros()));
        let json = columns.map(|columns| serde_json::to_string(&StructType::new(columns.into())));
        let json = json.transpose().map_err(Error::internal)?;
        let arrays: [ArrayRef; 8] = [
            same(self.checkpoint().batch),
            same(self.after.batch),
            Arc::new(Int64Array::from_iter_values((1..=count as i64).map(|number| self.after.files + number))),
            Arc::new(StringArray::from_iter_values(listed().map(|file| &file.location))),
            Arc::new(Int64Array::from_iter_values(listed().map(|file| file.size as i64))),
            Arc::new(times.with_timezone(UTC)),
            Arc::new(listed().map(|file| file.tag.as_ref()).collect::<StringArray>()),
            Arc::new((0..count).map(|row| json.as_ref().filter(|_| row == 0)).collect::<StringArray>()),
        ];
        let named = COLUMNS.into_iter().zip(arrays).map(|(name, array)| (name, array, true));
        Ok(RecordBatch::try_from_iter_with_nullable(named)?)
    }
}

const COLUMNS: [&str; 8] = ["batch", "parent", "number", "path", "size", "modified", "tag", "columns"];

impl Journal {
    pub async fn load(lake: &Lake, name: &TableName, checkpoint: &FilesCheckpoint) -> Result<Self> {
        let stored = match lake.load_table(name, Case::Sensitive).await {
            Err(error) if error.kind == ErrorKind::NotFound => Vec::new(),
            table => read(&table?, checkpoint).await?,
        };
        let journal = Self::up_to(checkpoint, &stored)?;
        journal.ok_or_else(|| {
            let message =
                format!("`{name}` no longer has the record of the {} files that were applied", checkpoint.files);
            Error::new(ErrorKind::Progress, message).with_table(name).with_hint(Hint::ResetAfterGap)
        })
    }

    /// `None` if some entry is missing.
    fn up_to(checkpoint: &FilesCheckpoint, stored: &[Vec<ArrayRef>]) -> Result<Option<Self>> {
        let longs = |column: &ArrayRef| column.as_primitive::<Int64Type>().clone();
        let mut parents = ahash::HashMap::default();
        for columns in stored {
            parents.extend(longs(&columns[0]).values().iter().copied().zip(&longs(&columns[1])));
        }
        let last = checkpoint.batch.map(|id| id.0);
        let ancestors = std::iter::successors(last, |batch| parents.get(batch).copied().flatten());
        let ancestors: ahash::HashSet<_> = ancestors.take(parents.len()).collect();

        let mut journal = Self { batches: parents.into_keys().collect(), ..Self::default() };
        journal.applied.reserve(stored.iter().map(|columns| columns[0].len()).sum());
        let mut numbers = roaring::RoaringTreemap::new();
        let mut latest_columns = None;
        for columns in stored {
            let [batches, parents, own_numbers, sizes] = [0, 1, 2, 4].map(|column| longs(&columns[column]));
            let [paths, tags, inferred] = [3, 6, 7].map(|column| columns[column].as_string::<i32>());
            let times = columns[5].as_primitive::<TimestampMicrosecondType>();
            for row in 0..batches.len() {
                if !ancestors.contains(&batches.value(row)) {
                    if last.is_some() && last == parents.is_valid(row).then(|| parents.value(row)) {
                        journal.undone.push(paths.value(row).into());
                    }
                    continue;
                }
                let number = own_numbers.value(row);
                let tag = tags.is_valid(row).then(|| tags.value(row).into());
                journal.add(
                    paths.value(row),
                    Entry { number, size: sizes.value(row) as u64, modified_micros: times.value(row), tag },
                );
                numbers.insert(number as u64);
                latest_columns = latest_columns.max(inferred.is_valid(row).then(|| (number, inferred.value(row))));
            }
        }
        if let Some((_, json)) = latest_columns {
            let Ok(columns) = serde_json::from_str::<StructType>(json) else { return Ok(None) };
            journal.columns = Some(arrow_fields(columns.fields())?);
        }
        Ok((numbers.len() == checkpoint.files as u64).then_some(journal))
    }

    pub fn with_only_columns(&self) -> Self {
        Self { columns: self.columns.clone(), ..Self::default() }
    }

    pub fn has(&self, checkpoint: &FilesCheckpoint) -> bool {
        checkpoint.batch.is_none_or(|batch| self.batches.contains(&batch.0))
    }

    /// A file has a second entry if it was loaded again, or its change was confirmed.
    fn add(&mut self, path: &str, entry: Entry) {
        if self.applied.get(path).is_none_or(|known| known.number < entry.number) {
            self.applied.insert(path.into(), entry);
        }
    }
}

async fn read(table: &Table, checkpoint: &FilesCheckpoint) -> Result<Vec<Vec<ArrayRef>>> {
    let fields: Arc<[_]> = table.schema().as_struct().fields().into();
    let own = Batch { after: checkpoint, files: &[], reading: None }.rows(None)?.schema();
    if table.property(JOURNAL_VERSION.0) != Some(JOURNAL_VERSION.1) || arrow_schema(&fields)? != own {
        let message = format!("`{}` is no journal of files that this Serac can read", table.name());
        return Err(Error::new(ErrorKind::Unsupported, message).with_table(table.name()));
    }
    let files = table.files(table.metadata().current_snapshot()).await?;
    let scan = Scan::new(table, &files, Filter::EVERYTHING, Arc::default())?;
    let rows = scan.slices(scan.split(1).concat()).map_ok(|slice| slice.read_live(&fields)).try_flatten();
    Ok(rows.map_ok(|rows| rows.columns).try_collect().await?)
}
