//! The files that a table's metadata leads to.

use std::collections::HashSet;

use futures::{StreamExt, TryStreamExt, stream};
use iceberg::spec::{DataContentType, ManifestFile, SnapshotRef};
use serac_core::Result;

use crate::Table;
use crate::changes::ChangeRecord;
use crate::manifest::CONCURRENT_READS;
use crate::storage::Location;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum FileKind {
    Content(DataContentType),
    Manifest,
    ManifestList,
    Statistics,
    ChangeRecord,
    Metadata,
}

/// In the order in which they were found, so that a simulated schedule replays.
#[derive(Debug, Default)]
pub struct Reachable {
    known: HashSet<Location>,
    files: Vec<(Location, String, FileKind)>,
}

impl Reachable {
    pub fn locations(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|(_, location, _)| location.as_str())
    }

    pub fn count(&self, kind: FileKind) -> usize {
        self.files.iter().filter(|(.., own)| *own == kind).count()
    }

    #[must_use]
    pub fn without(mut self, other: &Self) -> Self {
        self.known.retain(|place| !other.known.contains(place));
        self.files.retain(|(place, ..)| self.known.contains(place));
        self
    }

    /// Those in the table's own folders.
    #[must_use]
    pub fn owned_by(self, table: &Table) -> Self {
        self.by_owner(table, true)
    }

    #[must_use]
    pub fn without_own(self, table: &Table) -> Self {
        self.by_owner(table, false)
    }

    fn by_owner(mut self, table: &Table, is_own: bool) -> Self {
        let folders = table.own_folders();
        self.known.retain(|place| folders.iter().any(|folder| folder.holds(place)) == is_own);
        self.files.retain(|(place, ..)| self.known.contains(place));
        self
    }

    /// Whether the file is new.
    fn add(&mut self, table: &Table, location: &str, kind: FileKind) -> Result<bool> {
        let place = table.storage().locate(location)?;
        let is_new = self.known.insert(place.clone());
        self.files.extend(is_new.then(|| (place, location.into(), kind)));
        Ok(is_new)
    }
}

impl Table {
    /// Every file of the table.
    pub async fn reachable(&self) -> Result<Reachable> {
        let mut files = self.reachable_from(self.metadata().snapshots().cloned().collect()).await?;
        let earlier = self.metadata().metadata_log().iter().map(|entry| entry.metadata_file.as_str());
        for location in earlier.chain(self.metadata_location()) {
            files.add(self, location, FileKind::Metadata)?;
        }
        for (_, location) in self.metadata().statistics_files() {
            files.add(self, location, FileKind::Statistics)?;
        }
        Ok(files)
    }

    pub async fn reachable_from(&self, mut snapshots: Vec<SnapshotRef>) -> Result<Reachable> {
        snapshots.sort_by_key(|snapshot| snapshot.sequence_number());
        let mut files = Reachable::default();
        let metadata = self.metadata();
        let read = |snapshot: SnapshotRef| async move { self.manifests(&snapshot).await.map(|list| (snapshot, list)) };
        let mut lists = stream::iter(snapshots).map(read).buffered(CONCURRENT_READS).boxed();
        while let Some((snapshot, mut manifests)) = lists.try_next().await? {
            files.add(self, snapshot.manifest_list(), FileKind::ManifestList)?;
            if let Some(location) = ChangeRecord::location(&snapshot) {
                files.add(self, location, FileKind::ChangeRecord)?;
            }
            for (_, location) in metadata.statistics_files().filter(|(id, _)| *id == snapshot.snapshot_id()) {
                files.add(self, location, FileKind::Statistics)?;
            }
            for manifest in std::mem::take(&mut manifests) {
                if files.add(self, &manifest.manifest_path, FileKind::Manifest)? {
                    manifests.push(manifest);
                }
            }
            let read = |manifest: ManifestFile| async move { self.read_manifest_once(&manifest).await };
            let mut contents = stream::iter(manifests).map(read).buffered(CONCURRENT_READS).boxed();
            while let Some(entries) = contents.try_next().await? {
                for entry in entries.iter().filter(|entry| entry.is_live()) {
                    files.add(self, &entry.file.path, FileKind::Content(entry.file.content))?;
                }
            }
        }
        Ok(files)
    }
}
