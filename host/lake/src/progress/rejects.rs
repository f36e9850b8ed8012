//! Rejected rows reach their own table in a second commit. The target's marker names their files, so that any
//! later run can finish that commit, and the rejects table's own marker lets it happen only once.

use iceberg::spec::MAIN_BRANCH;
use serac_core::{ErrorKind, Result, SnapshotId, TableName, TaskId};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Checkpoint, IcebergCheckpoint, Marker, Progress};
use crate::commit::Publication;
use crate::entry::PARQUET;
use crate::error::Redacted;
use crate::write::REJECTS_SUFFIX;
use crate::{CommitOutcome, ContentFile, Lake, Table};

/// Data files that are written for a rejects table, and may not be in it yet.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct StagedRejects {
    pub table: TableName,
    table_uuid: Uuid,
    spec_id: i32,
    files: Vec<StagedFile>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outdated: Option<OutdatedRejects>,
}

/// Earlier rejects of the task, which must leave the table before the files enter it.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum OutdatedRejects {
    /// Those with this `retry_id`.
    Retried(String),
    /// Those of the runs before this one.
    Before(String),
    /// The same, but not the lines of files.
    RowsBefore(String),
    /// Those of the runs before this one that a rollback to this time has undone, and whose rows are read again. Any at
    /// the source's `position` are a retry's, and are not.
    Undone { after_ms: i64, position: Option<SnapshotId>, run_id: String },
}

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
struct StagedFile {
    path: String,
    rows: u64,
    size: u64,
}

impl StagedRejects {
    /// The table is not partitioned.
    pub fn new(table: &Table, files: Vec<ContentFile>) -> Self {
        Self {
            table: table.name().clone(),
            table_uuid: table.metadata().uuid(),
            spec_id: table.metadata().default_partition_spec_id(),
            files: files
                .into_iter()
                .map(|ContentFile { path, rows, size, .. }| StagedFile { path, rows, size })
                .collect(),
            outdated: None,
        }
    }

    pub fn locations(&self) -> impl Iterator<Item = String> {
        self.files.iter().map(|file| file.path.clone())
    }

    /// Both are for the same table.
    #[must_use]
    pub fn and(mut self, more: Self) -> Self {
        self.files.extend(more.files);
        self
    }

    /// Whether a file may be one that some target's marker names.
    pub(crate) fn may_name(file_name: &str) -> bool {
        file_name.strip_suffix(".parquet").is_some_and(|stem| stem.ends_with(REJECTS_SUFFIX))
    }

    /// The table that the files were written for, under its own name or another in its namespace.
    pub async fn find_table(&self, lake: &Lake) -> Result<Option<Table>> {
        let catalog = lake.catalog(&self.table.catalog).await?;
        let is_it = |table: &Table| table.metadata().uuid() == self.table_uuid;
        if let Some(table) = Table::load(&catalog, &self.table).await?.filter(is_it) {
            return Ok(Some(table));
        }
        let names = match catalog.tables(&self.table.namespace).await {
            Err(error) if error.kind == ErrorKind::NotFound => Vec::new(),
            listed => listed?,
        };
        for name in names {
            // Another's table that we may not open is not the one that we wrote.
            match Table::load(&catalog, &TableName { name, ..self.table.clone() }).await {
                Ok(Some(table)) if is_it(&table) => return Ok(Some(table)),
                Err(error) if error.kind.retryable() => return Err(error),
                _ => {}
            }
        }
        Ok(None)
    }

    /// What the rejects table calls a task. Tasks of one name, with different targets, may share such a table.
    pub fn writer(task: &TaskId, target: &Table) -> TaskId {
        TaskId { task: format!("{}@{}", task.task, target.metadata().uuid()), ..task.clone() }
    }

    /// Whether the rejects table has had what `marker`, of `target`, names.
    pub async fn are_appended(rejects: &Table, task: &TaskId, target: &Table, marker: &Marker) -> Result<bool> {
        Ok(Self::last_appended(rejects, task, target).await? >= Some(marker.published.sequence_number))
    }

    /// The sequence number of the target's last commit whose rejects the table has had.
    pub async fn last_appended(rejects: &Table, task: &TaskId, target: &Table) -> Result<Option<i64>> {
        let writer = &Self::writer(task, target);
        let own = match rejects.progress(writer).await?.progress {
            Progress::At(own) => Some(*own),
            Progress::Unclear(_) => rejects.recorded_marker(writer)?,
            Progress::NotStarted | Progress::Undone(_) => None,
        };
        let last = own.and_then(|own| own.checkpoint_in(target.metadata().uuid())?.position);
        Ok(last.map(|last| last.sequence_number))
    }

    /// One try at appending the files to a state of the table that lacks them.
    pub async fn append(
        &self,
        rejects: &Table,
        task: &TaskId,
        target: &Table,
        marker: &Marker,
    ) -> Result<CommitOutcome> {
        let task = &Self::writer(task, target);
        for StagedFile { path, .. } in &self.files {
            if !rejects.storage().exists(path).await? {
                return Err(ErrorKind::NotFound.error(format!(
                    "rejected rows that waited for `{}` are lost: {path} has been deleted",
                    self.table
                )));
            }
        }
        let mut publication = Publication::new(rejects);
        publication.added.extend(self.files.iter().cloned().map(|StagedFile { path, rows, size }| ContentFile {
            path,
            rows,
            size,
            format: PARQUET.into(),
            spec_id: self.spec_id,
            ..ContentFile::default()
        }));
        let id = SnapshotId::random();
        let checkpoint = IcebergCheckpoint::new(target, MAIN_BRANCH, Some(marker.published));
        Marker::new(vec![Checkpoint::Iceberg(checkpoint)], rejects, id).add_to(&mut publication, task)?;
        rejects.publish(MAIN_BRANCH, id, &publication).await
    }
}
