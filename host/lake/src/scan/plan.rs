//! Pairing a snapshot's data files with the deletes that apply to them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use iceberg::metadata_columns::RESERVED_FIELD_ID_DELETE_FILE_PATH as PATH_FIELD;
use iceberg::spec::{DataContentType, ManifestFile, SnapshotRef, Transform};
use serac_core::{ErrorKind, Result};
use serde::{Deserialize, Serialize};

use super::Filter;
use crate::entry::Partition;
use crate::error::{Redacted, corrupt};
use crate::manifest::live;
use crate::{ContentFile, Entry, Table};

/// Up to so many manifests cost less to read than to choose among.
const FEW_MANIFESTS: usize = 8;

/// A snapshot's manifests, of which a filter on the partitions may rule out many.
#[derive(Clone, Debug)]
pub struct Manifests(Arc<[ManifestFile]>);

/// A data file, with the deletes that apply to it.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct ScanFile {
    pub data: Arc<Entry>,
    /// Position delete files, or one deletion vector.
    pub position_deletes: Vec<Arc<Entry>>,
    pub equality_deletes: Vec<Arc<Entry>>,
    /// The only positions to read, if not all.
    pub window: Option<Range<u64>>,
}

/// Those of the data files, deleted ones too.
pub(super) fn rows_in(manifests: &[ManifestFile]) -> u64 {
    let of_data = manifests.iter().filter(|manifest| manifest.content == iceberg::spec::ManifestContentType::Data);
    of_data.flat_map(|own| [own.added_rows_count, own.existing_rows_count]).flatten().fold(0, u64::saturating_add)
}

impl ScanFile {
    pub(crate) fn without_deletes(data: Arc<Entry>) -> Self {
        Self { data, position_deletes: Vec::new(), equality_deletes: Vec::new(), window: None }
    }

    /// A data file that is written, and not yet in a snapshot.
    pub fn uncommitted(file: ContentFile) -> Self {
        let status = iceberg::spec::ManifestStatus::Added;
        let snapshot_id = serac_core::SnapshotId(0);
        Self::without_deletes(
            Entry { status, snapshot_id, sequence_number: 0, file_sequence_number: None, file }.into(),
        )
    }

    pub fn deletes(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.position_deletes.iter().chain(&self.equality_deletes)
    }

    /// The deletes that are about this file alone, and so go when it goes or when they are rewritten.
    pub fn own_deletes(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.position_deletes.iter().filter(|delete| only_target(&delete.file).is_some())
    }
}

impl Manifests {
    pub fn rows(&self) -> u64 {
        rows_in(&self.0)
    }

    pub async fn read_for(&self, table: &Table, filter: &Filter) -> Result<()> {
        table.entries(&filter.manifests(table, self.0.to_vec())?).await.map(drop)
    }

    /// The files that the filter keeps, once [`Self::read_for`] has had it.
    pub fn files_for(&self, table: &Table, filter: &Filter) -> Result<Vec<ScanFile>> {
        let manifests = filter.manifests(table, self.0.to_vec())?;
        let entries: Option<Vec<_>> = manifests.iter().map(|manifest| table.entries_if_read(manifest)).collect();
        let entries = entries.ok_or_else(|| ErrorKind::Internal.error("a scan was not prepared"))?;
        let files = table.with_deletes_attached(live(&entries))?;
        Ok(filter.files(table, &files)?.into_iter().map(|index| files[index].clone()).collect())
    }

    /// Those of the manifests that have been read. They may lack their deletes.
    pub fn known_files(&self, table: &Table) -> Result<Arc<[ScanFile]>> {
        let entries: Vec<_> = self.0.iter().filter_map(|manifest| table.entries_if_read(manifest)).collect();
        table.with_deletes_attached(live(&entries))
    }
}

impl Table {
    /// `None` if they may as well all be read.
    pub async fn many_manifests(&self, snapshot: Option<&SnapshotRef>) -> Result<Option<Manifests>> {
        let Some(snapshot) = snapshot.filter(|_| !self.is_emptied()) else { return Ok(None) };
        let manifests = self.manifests(snapshot).await?;
        let mut partitioned = manifests.iter().filter(|manifest| !self.spans(manifest).is_empty());
        Ok(partitioned.nth(FEW_MANIFESTS).is_some().then(|| Manifests(manifests.into())))
    }

    /// A snapshot's data files, in commit order.
    pub async fn files(&self, snapshot: Option<&SnapshotRef>) -> Result<Arc<[ScanFile]>> {
        self.files_for(snapshot, &Filter::EVERYTHING).await
    }

    /// Those in the manifests that a filter cannot rule out. Only a scan with that filter may read them, since a file
    /// in a partition that it rules out can come without its deletes.
    pub async fn files_for(&self, snapshot: Option<&SnapshotRef>, filter: &Filter) -> Result<Arc<[ScanFile]>> {
        let Some(snapshot) = snapshot.filter(|_| !self.is_emptied()) else { return Ok(Arc::default()) };
        let manifests = filter.manifests(self, self.manifests(snapshot).await?)?;
        self.with_deletes_attached(self.live_entries_of(&manifests).await?)
    }

    pub async fn has_data_files(&self) -> Result<bool> {
        Ok(!self.files(self.metadata().current_snapshot()).await?.is_empty())
    }

    /// Reads ahead what [`files_for`](Self::files_for) needs whatever its filter.
    pub async fn prefetch_files(&self, snapshot: &SnapshotRef) -> Result<()> {
        let mut manifests = self.manifests(snapshot).await?;
        manifests.retain(|manifest| self.spans(manifest).is_empty());
        self.entries(&manifests).await.map(drop)
    }

    /// A snapshot's data and delete files that came after a sequence number.
    pub async fn entries_since(&self, snapshot: &SnapshotRef, sequence_number: i64) -> Result<Vec<Arc<Entry>>> {
        let mut manifests = self.manifests(snapshot).await?;
        manifests.retain(|manifest| manifest.sequence_number > sequence_number && manifest.has_added_files());
        let mut entries = self.live_entries_of(&manifests).await?;
        entries.retain(|entry| entry.sequence_number > sequence_number);
        Ok(entries)
    }

    pub(crate) fn with_deletes_attached(&self, entries: Vec<Arc<Entry>>) -> Result<Arc<[ScanFile]>> {
        let (mut data, deletes): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|entry| entry.file.content == DataContentType::Data);
        data.sort_by_key(|entry| entry.sequence_number);
        let index = DeleteIndex::new(self, &deletes)?;
        data.into_iter().map(|entry| index.attach(entry)).collect()
    }
}

#[derive(Default)]
struct DeleteIndex<'a> {
    by_path: HashMap<&'a [u8], Vec<&'a Arc<Entry>>>,
    by_partition: HashMap<(i32, &'a Partition), Vec<&'a Arc<Entry>>>,
    /// Equality deletes of an unpartitioned spec apply in every partition.
    global: Vec<&'a Arc<Entry>>,
}

impl<'a> DeleteIndex<'a> {
    fn new(table: &Table, deletes: &'a [Arc<Entry>]) -> Result<Self> {
        let mut index = Self::default();
        for delete in deletes {
            let file = &delete.file;
            let unpartitioned =
                table.partition_spec(file.spec_id)?.fields().iter().all(|f| f.transform == Transform::Void);
            match only_target(file) {
                Some(path) => index.by_path.entry(path).or_default().push(delete),
                None if file.is_deletion_vector() => {
                    return Err(corrupt(format!("a deletion vector in {} names no data file", file.path)));
                }
                None if unpartitioned && file.content == DataContentType::EqualityDeletes => index.global.push(delete),
                None => index.by_partition.entry((file.spec_id, &file.partition)).or_default().push(delete),
            }
        }
        Ok(index)
    }

    fn attach(&self, data: Arc<Entry>) -> Result<ScanFile> {
        let path = data.file.path.as_bytes();
        let of_path = self.by_path.get(path).into_iter().flatten();
        let of_partition = self.by_partition.get(&(data.file.spec_id, &data.file.partition)).into_iter().flatten();
        let mut position_deletes = Vec::new();
        let mut equality_deletes = Vec::new();
        for &delete in of_path.chain(of_partition).chain(&self.global) {
            if delete.file.content == DataContentType::EqualityDeletes {
                if delete.sequence_number > data.sequence_number {
                    equality_deletes.push(delete.clone());
                }
            } else if delete.sequence_number >= data.sequence_number && may_name(&delete.file, path) {
                position_deletes.push(delete.clone());
            }
        }
        // A vector holds all earlier position deletes of its file.
        if position_deletes.iter().any(|delete| delete.file.is_deletion_vector()) {
            position_deletes.retain(|delete| delete.file.is_deletion_vector());
            if position_deletes.len() > 1 {
                return Err(corrupt(format!("{} has more than one deletion vector", data.file.path)));
            }
        }
        Ok(ScanFile { window: None, data, position_deletes, equality_deletes })
    }
}

/// The one data file that a position delete file is about, if it is known to be about one.
pub(super) fn only_target(delete: &ContentFile) -> Option<&[u8]> {
    if delete.content != DataContentType::PositionDeletes {
        return None;
    }
    let lower = delete.lower_bounds.get(&PATH_FIELD);
    let exact_bound = lower.filter(|_| lower == delete.upper_bounds.get(&PATH_FIELD)).map(Vec::as_slice);
    delete.referenced_data_file.as_ref().map(String::as_bytes).or(exact_bound)
}

fn may_name(delete: &ContentFile, path: &[u8]) -> bool {
    only_target(delete).is_some()
        || (delete.lower_bounds.get(&PATH_FIELD).is_none_or(|lower| lower.as_slice() <= path)
            && delete.upper_bounds.get(&PATH_FIELD).is_none_or(|upper| upper.as_slice() >= path))
}
