//! Manifests: the lists of a snapshot's data and delete files.
//!
//! The `iceberg` crate's own codec loses partition values whose names are not valid in Avro, and mistypes UUIDs.

mod avro;
mod decode;
mod encode;
pub(crate) mod list;
mod record;
mod schema;
mod summary;

use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use iceberg::spec::{ManifestFile, PartitionField, PrimitiveType, Snapshot, Transform};
use serac_core::{Error, ErrorKind, Result};

use crate::ahead::REQUESTS_AT_ONCE;
use crate::cache::EntryName;
use crate::entry::{Entries, Entry};
use crate::error::{Redacted, corrupt, without_panic};
use crate::manifest_cache::CacheKey;
use crate::{Table, transform};

pub(crate) use encode::write_manifest;
pub(crate) use summary::{Partitions, Span};

pub(crate) const CONCURRENT_READS: usize = 16;
/// A commit is judged beside its parent. A long history's lists would fill the memory.
const REMEMBERED_LISTS: usize = 3;

impl Table {
    pub async fn manifests(&self, snapshot: &Snapshot) -> Result<Vec<ManifestFile>> {
        if snapshot.encryption_key_id().is_some() {
            return Err(ErrorKind::Unsupported.error(format!("table `{}` is encrypted", self.name())));
        }
        let location = snapshot.manifest_list();
        if location.is_empty() {
            let id = snapshot.snapshot_id();
            let name = self.name();
            return Err(ErrorKind::Unsupported.error(format!("snapshot {id} of `{name}` has no manifest list")));
        }
        if let Some((_, list)) = self.manifest_cache.lock().lists.iter().find(|(known, _)| known == location) {
            return Ok(list.clone());
        }
        let bytes = self.read_file(location).await?;
        let list = without_panic(|| list::decode(&bytes, snapshot)).map_err(|error| unreadable(location, error))?;
        let lists = &mut self.manifest_cache.lock().lists;
        lists.truncate(REMEMBERED_LISTS - 1);
        lists.push_front((location.into(), list.clone()));
        Ok(list)
    }

    /// An entry in the header of a snapshot's manifest list.
    pub(crate) async fn list_header(&self, snapshot: &Snapshot, key: &str) -> Result<Option<Vec<u8>>> {
        let location = snapshot.manifest_list();
        let bytes = self.read_file(location).await?;
        let header = without_panic(|| avro::header(&mut &bytes[..])).map_err(|error| unreadable(location, error));
        Ok(header?.remove(key))
    }

    /// The entries of each manifest, deleted ones too.
    pub async fn entries(&self, manifests: &[ManifestFile]) -> Result<Vec<Entries>> {
        let reads: Vec<_> = manifests.iter().map(|manifest| self.read_manifest(manifest)).collect();
        stream::iter(reads).buffered(REQUESTS_AT_ONCE).try_collect().await
    }

    /// The snapshot's data and delete files, oldest manifest first.
    pub async fn live_entries(&self, snapshot: &Snapshot) -> Result<Vec<Arc<Entry>>> {
        self.live_entries_of(&self.manifests(snapshot).await?).await
    }

    pub(crate) async fn live_entries_of(&self, manifests: &[ManifestFile]) -> Result<Vec<Arc<Entry>>> {
        Ok(live(&self.entries(manifests).await?))
    }

    fn cache_key(&self, manifest: &ManifestFile) -> CacheKey {
        (manifest.manifest_path.clone(), manifest.first_row_id, self.metadata().current_schema_id())
    }

    pub(crate) fn entries_if_read(&self, manifest: &ManifestFile) -> Option<Entries> {
        self.manifest_cache.lock().manifests.get(&self.cache_key(manifest)).cloned()
    }

    async fn read_manifest(&self, manifest: &ManifestFile) -> Result<Entries> {
        if let Some(entries) = self.entries_if_read(manifest) {
            return Ok(entries);
        }
        let entries = self.read_manifest_once(manifest).await?;
        self.manifest_cache.lock().manifests.insert(self.cache_key(manifest), entries.clone());
        Ok(entries)
    }

    /// Nothing is kept, for a walk through a whole history.
    pub(crate) async fn read_manifest_once(&self, manifest: &ManifestFile) -> Result<Entries> {
        let bytes = self.fetch_manifest(manifest).await?;
        let partition = self.partition_columns(manifest.partition_spec_id)?;
        let entries = without_panic(|| decode::entries(&bytes, manifest, &partition));
        Ok(entries.map_err(|error| unreadable(&manifest.manifest_path, error))?.into())
    }

    /// A store's manifests are kept on this machine, so that a run fetches only those that are new.
    async fn fetch_manifest(&self, manifest: &ManifestFile) -> Result<Bytes> {
        let storage = self.storage();
        let path = &manifest.manifest_path;
        let Some(cache) = storage.cache.as_ref().filter(|_| storage.is_remote(path)) else {
            return self.read_file(path).await;
        };
        let table = self.metadata().uuid();
        let snapshot = manifest.added_snapshot_id;
        let name = EntryName::new("manifest 1", &serde_json::json!([table, path, manifest.manifest_length, snapshot]));
        if let Some(bytes) = cache.get(&name) {
            return Ok(bytes);
        }
        let bytes = self.read_file(path).await?;
        if bytes.len() as i64 == manifest.manifest_length {
            _ = cache.put(&name, &bytes);
        }
        Ok(bytes)
    }

    /// A spec's fields, with the types that their values have today. One whose type is not known has an unknown
    /// transform, unless it is void.
    pub fn partition_columns(&self, spec_id: i32) -> Result<Vec<(PartitionField, PrimitiveType)>> {
        let typed = |field: &PartitionField| {
            let source = self.field(field.source_id);
            match source.and_then(|source| transform::result_type(field.transform, &source.field_type)) {
                Ok(primitive) => (field.clone(), primitive),
                Err(_) if field.transform == Transform::Void => (field.clone(), PrimitiveType::Int),
                Err(_) => (PartitionField { transform: Transform::Unknown, ..field.clone() }, PrimitiveType::String),
            }
        };
        Ok(self.partition_spec(spec_id)?.fields().iter().map(typed).collect())
    }

    /// Fails if files of this spec cannot be listed in a manifest of ours.
    pub(crate) fn check_computable(&self, spec_id: i32) -> Result<()> {
        let columns = self.partition_columns(spec_id)?;
        let Some((field, _)) = columns.iter().find(|(field, _)| field.transform == Transform::Unknown) else {
            return Ok(());
        };
        Err(self.unknown_transform(&format!("the partition field `{}`", field.name)))
    }

    pub(crate) fn unknown_transform(&self, subject: &str) -> Error {
        let names = self.metadata().unknown_transforms();
        let names = if names.is_empty() { String::new() } else { format!(" ({})", names.join(", ")) };
        ErrorKind::Unsupported
            .error(format!("cannot write `{}`: Serac cannot compute the transform of {subject}{names}", self.name()))
    }
}

/// Oldest manifest first.
pub(crate) fn live(entries: &[Entries]) -> Vec<Arc<Entry>> {
    entries.iter().rev().flat_map(|entries| entries.iter()).filter(|entry| entry.is_live()).cloned().collect()
}

fn unreadable(location: &str, error: Error) -> Error {
    corrupt(format!("cannot read {location}")).caused_by(error).with_file(location)
}
