//! What each version did to a table's rows.
//!
//! The kernel's own feed needs change files throughout and one schema, so commits are read here.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use delta_kernel::actions::deletion_vector::DeletionVectorDescriptor;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::ObjectStoreExt;
use object_store::path::Path;
use serac_core::ErrorKind;
use serac_lake::changes::ChangeType;
use serac_spark::{Error, Result};

use super::actions::{Action, DataFile};
use super::evolution::continues;
use super::table::{DeltaTable, failure};

const COMMITS_AT_ONCE: usize = 16;

#[derive(Clone, Debug, Default)]
pub(super) struct Commit {
    pub version: u64,
    pub micros: i64,
    /// Those that change rows, in the order of their paths.
    pub added: Vec<DataFile>,
    pub removed: Vec<DataFile>,
    change_files: Vec<DataFile>,
    /// Whether it removes any file, also one whose rows only move.
    pub rewrites: bool,
    changes_definition: bool,
}

/// Some rows of a file.
#[derive(Clone, Debug)]
pub(super) struct Part {
    /// Without the rows that its deletion vector has.
    pub file: DataFile,
    /// If only the rows of this vector are meant.
    pub among: Option<DeletionVectorDescriptor>,
    /// `None` for a change file, whose rows have their own.
    pub change: Option<ChangeType>,
}

impl Part {
    pub fn whole(file: &DataFile, change: ChangeType) -> Self {
        Self { file: file.clone(), among: None, change: Some(change) }
    }
}

impl Commit {
    /// Its rows as changes.
    pub fn changes(&self) -> Vec<Part> {
        if !self.change_files.is_empty() {
            return self
                .change_files
                .iter()
                .map(|file| Part { file: file.clone(), among: None, change: None })
                .collect();
        }
        let side = |files: &[DataFile], others: &[DataFile], change| {
            let others: HashMap<_, _> = others.iter().map(|file| (&file.path, &file.deletion_vector)).collect();
            // A file that is on both sides has only got another deletion vector.
            let part = |file: &DataFile| match others.get(&file.path) {
                None => Some(Part::whole(file, change)),
                Some(None) => None,
                Some(among) => Some(Part { among: (*among).clone(), ..Part::whole(file, change) }),
            };
            files.iter().filter_map(part).collect::<Vec<_>>()
        };
        [side(&self.removed, &self.added, ChangeType::Delete), side(&self.added, &self.removed, ChangeType::Insert)]
            .concat()
    }

    /// Whether it may have written rows again that it left as they were.
    pub fn may_carry_rows(&self) -> bool {
        self.change_files.is_empty() && !self.removed.is_empty() && self.adds_new_files()
    }

    pub fn adds_new_files(&self) -> bool {
        self.added.iter().any(|file| self.removed.binary_search_by(|other| other.path.cmp(&file.path)).is_err())
    }
}

impl DeltaTable {
    /// The commit's lines as they are. `None` if it has been cleaned from the log.
    pub(super) async fn commit(&self, version: u64) -> Result<Option<Commit>> {
        let failed = |error: delta_kernel::Error| failure(&self.name, error);
        let path = format!("{}_delta_log/{version:020}.json", self.engine.root.path());
        let found = match self.store.get(&Path::from_url_path(path).map_err(|error| failed(error.into()))?).await {
            Err(object_store::Error::NotFound { .. }) => return Ok(None),
            found => found.map_err(|error| failed(error.into()))?,
        };
        let mut commit =
            Commit { version, micros: found.meta.last_modified.timestamp_millis() * 1000, ..Commit::default() };
        let lines = found.bytes().await.map_err(|error| failed(error.into()))?;
        for action in serde_json::Deserializer::from_slice(&lines).into_iter::<Action>() {
            let action = action.map_err(|error| failed(error.into()).context(format!("version {version}")))?;
            commit.rewrites |= action.remove.is_some();
            commit.changes_definition |= action.meta_data.is_some() || action.protocol.is_some();
            commit.added.extend(action.add.filter(|file| file.data_change));
            commit.removed.extend(action.remove.filter(|file| file.data_change));
            commit.change_files.extend(action.cdc);
            if let Some(millis) = action.commit_info.and_then(|info| info.in_commit_timestamp) {
                commit.micros = millis.saturating_mul(1000);
            }
        }
        commit.added.sort_by(|a, b| a.path.cmp(&b.path));
        commit.removed.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(Some(commit))
    }

    /// It fails unless all their rows can be read in this version's columns.
    pub(super) async fn commits(&self, versions: RangeInclusive<u64>) -> Result<Vec<Commit>> {
        stream::iter(versions).map(|version| self.checked_commit(version)).buffered(COMMITS_AT_ONCE).try_collect().await
    }

    async fn checked_commit(&self, version: u64) -> Result<Commit> {
        let cleaned =
            || Error::new(ErrorKind::Progress, format!("version {version} of {self} has been cleaned from its log"));
        let mut commit = self.commit(version).await?.ok_or_else(cleaned)?;
        let is_partitioned = self.stored.iter().any(|column| column.is_partition);
        let lacks_values = is_partitioned && commit.removed.iter().any(|file| file.partition_values.is_none());
        let Some(earlier) = version.checked_sub(1).filter(|_| commit.changes_definition || lacks_values) else {
            return Ok(commit);
        };
        let before = self.at(earlier).await.map_err(|error| match error.kind {
            ErrorKind::NotFound => Error::new(ErrorKind::Progress, error.message.clone()),
            _ => error,
        })?;
        let touches_files = commit.rewrites || !commit.added.is_empty();
        if commit.changes_definition && !continues(&before, &self.at(version).await?, touches_files) {
            let message = format!("{self} was replaced at version {version} by one with other columns or partitions");
            return Err(Error::new(ErrorKind::Progress, message));
        }
        if lacks_values {
            let files = before.files().await?;
            for removed in &mut commit.removed {
                let index = files.binary_search_by(|file| file.path.cmp(&removed.path));
                let unknown = |_| {
                    Error::new(
                        ErrorKind::CorruptTable,
                        format!("version {version} of {self} removes a file that it lacks"),
                    )
                };
                removed.partition_values.clone_from(&files[index.map_err(unknown)?].partition_values);
            }
        }
        Ok(commit)
    }
}
