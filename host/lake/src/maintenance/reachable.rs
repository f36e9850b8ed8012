//! The files that a table's metadata leads to.

use std::collections::HashSet;

use futures::{StreamExt, TryStreamExt, stream};
use iceberg::spec::{DataContentType, SnapshotRef};

use crate::changes::ChangeRecord;
use crate::storage::Location;
use crate::{Result, Table};

const CONCURRENT_LISTS: usize = 16;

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
        for statistics in self.metadata().statistics_iter() {
            files.add(self, &statistics.statistics_path, FileKind::Statistics)?;
        }
        Ok(files)
    }

    pub async fn reachable_from(&self, mut snapshots: Vec<SnapshotRef>) -> Result<Reachable> {
        snapshots.sort_by_key(|snapshot| snapshot.sequence_number());
        let (mut files, metadata) = (Reachable::default(), self.metadata());
        let read = |snapshot: SnapshotRef| async move { self.manifests(&snapshot).await.map(|list| (snapshot, list)) };
        let mut lists = stream::iter(snapshots).map(read).buffered(CONCURRENT_LISTS).boxed();
        while let Some((snapshot, mut manifests)) = lists.try_next().await? {
            let id = snapshot.snapshot_id();
            let own = [
                (Some(snapshot.manifest_list()), FileKind::ManifestList),
                (ChangeRecord::location(&snapshot).map(String::as_str), FileKind::ChangeRecord),
                (metadata.statistics_for_snapshot(id).map(|file| file.statistics_path.as_str()), FileKind::Statistics),
                (
                    metadata.partition_statistics_for_snapshot(id).map(|file| file.statistics_path.as_str()),
                    FileKind::Statistics,
                ),
            ];
            for (location, kind) in own {
                location.map(|location| files.add(self, location, kind)).transpose()?;
            }
            for manifest in std::mem::take(&mut manifests) {
                if files.add(self, &manifest.manifest_path, FileKind::Manifest)? {
                    manifests.push(manifest);
                }
            }
            for entry in self.entries(&manifests).await?.concat().iter().filter(|entry| entry.is_live()) {
                files.add(self, &entry.file.path, FileKind::Content(entry.file.content))?;
            }
        }
        Ok(files)
    }
}
