//! The table that a job writes, and the files that it may remove rows from.

use std::collections::BTreeMap;
use std::sync::Arc;

use roaring::RoaringTreemap;
use serac_lake::Table;
use serac_lake::scan::{Filter, ScanFile};
use serac_lake::spec::MAIN_BRANCH;
use serac_spark::{Error, Result};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug)]
pub struct Target {
    pub table: Table,
    pub branch: String,
    /// Whether `table` is new or altered, and so must be committed even if no row changes.
    pub is_altered: bool,
}

/// Data files of the target, with their deletes. A job resolves them once, and removes rows only from these.
#[derive(Clone, Debug)]
pub struct TargetFiles(Arc<[ScanFile]>);

/// One of a job's [`TargetFiles`]. All machines that resolve all files of one snapshot give them the same ids.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct FileId(usize);

/// A file together with the list that its id is in, so that the two cannot be mixed up.
#[derive(Clone, Debug)]
pub struct TargetFile {
    pub id: FileId,
    files: TargetFiles,
}

/// The positions of some rows of the target.
pub type RowsByFile = BTreeMap<FileId, RoaringTreemap>;

impl Target {
    pub fn on_main(table: Table) -> Self {
        Self { table, branch: MAIN_BRANCH.into(), is_altered: false }
    }

    pub async fn files(&self) -> Result<TargetFiles> {
        self.files_for(&Filter::EVERYTHING).await
    }

    /// Only a scan with this filter may read them.
    pub(crate) async fn files_for(&self, filter: &Filter) -> Result<TargetFiles> {
        let head = self.table.head(&self.branch)?;
        Ok(TargetFiles(self.table.files_for(head, filter).await?))
    }

    /// At least the files that a filter keeps, each with all of its deletes.
    pub async fn files_passing(&self, filter: &Filter) -> Result<TargetFiles> {
        let Some(manifests) = self.table.many_manifests(self.table.head(&self.branch)?).await? else {
            return self.files().await;
        };
        manifests.read_for(&self.table, filter).await?;
        Ok(TargetFiles::new(manifests.files_for(&self.table, filter)?))
    }

    /// As far as its summary says, which only a choice of method may rest on.
    pub(crate) fn seems_empty(&self) -> Result<bool> {
        let head = self.table.head(&self.branch)?.filter(|_| !self.table.is_emptied());
        Ok(head.is_none_or(|head| {
            head.summary().additional_properties.get("total-data-files").is_some_and(|it| it == "0")
        }))
    }

    /// Reads ahead what resolving the files needs, whatever the filter.
    pub async fn prefetch_files(&self) -> Result<()> {
        let Some(head) = self.table.head(&self.branch)? else { return Ok(()) };
        Ok(self.table.prefetch_files(head).await?)
    }
}

impl TargetFiles {
    pub fn new(files: Vec<ScanFile>) -> Self {
        Self(files.into())
    }

    /// For a scan, which knows each file by its index here.
    pub fn list(&self) -> &Arc<[ScanFile]> {
        &self.0
    }

    pub fn get(&self, id: FileId) -> Result<TargetFile> {
        if id.0 >= self.0.len() {
            return Err(Error::internal(format!("the target has no file {}", id.0)));
        }
        Ok(TargetFile { id, files: self.clone() })
    }

    /// The file that a scan of [`Self::list`] has at this index.
    pub(crate) fn scanned(&self, index: usize) -> Result<TargetFile> {
        self.get(FileId(index))
    }
}

impl FileId {
    pub(crate) fn of_scanned(index: usize) -> Self {
        Self(index)
    }

    pub fn index(self) -> usize {
        self.0
    }
}

impl TargetFile {
    pub fn scan_file(&self) -> &ScanFile {
        &self.files.0[self.id.0]
    }

    pub(crate) fn is_listed_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.files.0, &other.files.0)
    }
}
