//! Reading and writing files by their Iceberg locations.

mod azure;
mod clouds;
mod disk;
mod download;
mod exact_key;
mod listing;
mod location;
mod managed;
mod read_only;
mod relocation;
mod remote;
mod s3;
mod signer;
mod staging;
mod uploads;
mod volume;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, stream};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use serac_core::{Error, ErrorKind, Result};

use self::location::Cloud;
use self::relocation::Relocations;
use self::remote::Remote;
use crate::cache::Cache;
use crate::connect::{Connections, Properties, causes};
use crate::error::{Redacted, at_location, corrupt, missing_file};

pub(crate) use clouds::STORAGE_KEYS;
pub use download::download_url;
pub use listing::Listed;
pub(crate) use location::{Location, is_host_like};
pub(crate) use remote::{Grant, Grantor};
pub(crate) use signer::{Signature, is_signed_remotely};
pub(crate) use staging::sync_path;
pub use staging::{NewFile, Staging};
pub use volume::{Room, Volume};

const CONCURRENT_DELETES: usize = 32;

/// Clones are cheap.
#[derive(Clone, Debug)]
pub struct Storage {
    local: Arc<dyn ObjectStore>,
    buckets: Buckets,
    relocations: Relocations,
    /// As written, and as parsed. Nothing outside it is read, written, listed or deleted.
    root: Option<Arc<(String, Location)>>,
    /// Dry runs' own folders, which are reached whatever the root. With any, new files go nowhere else.
    scratch: Arc<[Location]>,
    is_read_only: bool,
    volume: Volume,
    pub(crate) cache: Option<Arc<Cache>>,
    /// What one reader or writer of these files may hold in memory.
    buffer_bytes: usize,
}

#[derive(Clone, Debug)]
enum Buckets {
    Configured(Arc<Remote>),
    AllIn(Arc<dyn ObjectStore>),
}

impl Storage {
    pub(crate) fn new(relocate: &BTreeMap<String, String>) -> Self {
        Self {
            local: Arc::new(LocalFileSystem::new()),
            buckets: Buckets::Configured(Arc::default()),
            relocations: Relocations::new(relocate),
            root: None,
            scratch: Arc::default(),
            is_read_only: false,
            volume: Volume::default(),
            cache: None,
            buffer_bytes: usize::MAX,
        }
    }

    pub(crate) fn with_cache(self, cache: Option<Cache>) -> Self {
        Self { cache: cache.map(Arc::new), ..self }
    }

    pub(crate) fn with_buffers_of(self, buffer_bytes: usize) -> Self {
        Self { buffer_bytes, ..self }
    }

    pub(crate) fn counted_in(self, volume: &Volume) -> Self {
        Self { volume: volume.clone(), ..self }
    }

    pub(crate) fn within(&self, root: Option<&str>) -> Result<Self> {
        let Some(root) = root else { return Ok(self.clone()) };
        let place = Location::parse_root(root).map_err(|error| error.context("`root`"))?;
        Ok(Self { root: Some(Arc::new((root.into(), place))), ..self.clone() })
    }

    pub(crate) fn also_within(self, scratch: &str) -> Result<Self> {
        let scratch = self.scratch.iter().cloned().chain([Location::parse_root(scratch)?]).collect();
        Ok(Self { scratch, ..self })
    }

    pub(crate) fn only_reading(self, is_read_only: bool) -> Self {
        Self { is_read_only, ..self }
    }

    pub(crate) fn check_writable(&self) -> Result<()> {
        if self.is_read_only { Err(ErrorKind::Forbidden.error("the catalog is read-only")) } else { Ok(()) }
    }

    pub fn is_confined(&self) -> bool {
        self.root.is_some()
    }

    /// Storage that finds every bucket's objects in one store.
    pub fn in_store(store: Arc<dyn ObjectStore>) -> Self {
        Self { buckets: Buckets::AllIn(store), ..Self::new(&BTreeMap::new()) }
    }

    pub(crate) fn configured(&self, properties: Properties, connections: Connections) -> Self {
        Self { buckets: Buckets::Configured(Remote::new(properties, connections).into()), ..self.clone() }
    }

    pub(crate) fn granted(&self, grant: Grant, grantor: Arc<dyn Grantor>) -> Self {
        let Buckets::Configured(remote) = &self.buckets else { return self.clone() };
        Self { buckets: Buckets::Configured(remote.granted(grant, grantor).into()), ..self.clone() }
    }

    /// For metadata that a catalog keeps itself. It fails if the tenant has no room.
    pub(crate) fn reserve(&self, bytes: usize) -> Result<()> {
        // Nothing tells how much of the catalog's file that takes, so the next listing must.
        self.volume.mark_inexact();
        self.volume.reserve(bytes as u64, true)
    }

    pub(crate) fn count_commit(&self) {
        self.volume.count_commit();
    }

    pub fn buffer_bytes(&self) -> usize {
        self.buffer_bytes
    }

    /// How new files at `location` are encrypted, for another machine that writes some. It holds no secret.
    pub(crate) fn encryption_keys(&self, location: &str) -> BTreeMap<String, String> {
        self.s3_settings(location).map(|settings| s3::public_encryption_keys(&settings)).unwrap_or_default()
    }

    /// The catalog's and the table's, if `location` is on S3.
    fn s3_settings(&self, location: &str) -> Option<Properties> {
        let Buckets::Configured(remote) = &self.buckets else { return None };
        let bucket = self.locate(location).ok()?.bucket?;
        (bucket.cloud == Cloud::S3).then(|| remote.settings(&self.relocated(location)))
    }

    pub fn has_cache(&self) -> bool {
        self.cache.is_some()
    }

    /// Whether a file is reached over a network, so that a read is mostly a wait.
    pub fn is_remote(&self, location: &str) -> bool {
        self.locate(location).is_ok_and(|place| place.bucket.is_some())
    }

    /// Where a location is on this machine, unless it is in a bucket.
    pub fn path_on_disk(&self, location: &str) -> Result<Option<PathBuf>> {
        Ok(self.locate(location)?.on_disk())
    }

    pub async fn read(&self, location: &str) -> Result<Bytes> {
        let bytes = match self.locate(location)?.on_disk() {
            Some(path) => disk::read(&path).await.map_err(|error| unreadable(location, &error))?,
            None => {
                let (store, path) = self.resolve(location).await?;
                async { store.get(&path).await?.bytes().await }
                    .await
                    .map_err(|error| failed("read", location, error))?
            }
        };
        self.volume.count_read(bytes.len());
        Ok(bytes)
    }

    /// Ranges that lie close together are fetched as one, and the others side by side.
    pub async fn read_ranges(&self, location: &str, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let parts = match self.locate(location)?.on_disk() {
            Some(path) => disk::read_ranges(&path, ranges).await.map_err(|error| unreadable(location, &error))?,
            None => {
                let (store, path) = self.resolve(location).await?;
                store.get_ranges(&path, ranges).await.map_err(|error| failed("read", location, error))?
            }
        };
        if parts.iter().zip(ranges).any(|(part, range)| part.len() as u64 != range.end - range.start) {
            return Err(too_short(location));
        }
        self.volume.count_read(parts.iter().map(Bytes::len).sum());
        Ok(parts)
    }

    pub async fn read_range(&self, location: &str, range: Range<u64>) -> Result<Bytes> {
        Ok(self.read_ranges(location, &[range]).await?.pop().unwrap_or_default())
    }

    pub async fn exists(&self, location: &str) -> Result<bool> {
        let (store, path) = self.resolve(location).await?;
        match store.head(&path).await {
            Err(object_store::Error::NotFound { .. }) => Ok(false),
            found => found.map(|_| true).map_err(|error| failed("find", location, error)),
        }
    }

    pub async fn delete(&self, location: &str) -> Result<()> {
        self.check_may_delete(location).map_err(|error| at_location(error, "cannot delete", location))?;
        self.volume.mark_inexact();
        if let Some(path) = self.locate(location)?.on_disk() {
            let failure =
                tokio::fs::remove_file(path).await.err().filter(|error| error.kind() != std::io::ErrorKind::NotFound);
            return failure
                .map_or(Ok(()), |error| Err(ErrorKind::Storage.error(format!("cannot delete {location}: {error}"))));
        }
        let (store, path) = self.resolve(location).await?;
        match store.delete(&path).await {
            Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(failed("delete", location, error)),
        }
    }

    /// Tries every file, and returns the failures.
    pub async fn delete_all(&self, locations: Vec<String>) -> Vec<Error> {
        let deletes = stream::iter(locations).map(|location| async move { self.delete(&location).await.err() });
        deletes.buffer_unordered(CONCURRENT_DELETES).filter_map(std::future::ready).collect().await
    }

    /// Fails unless files can be kept at `location`. Every access to a file begins here.
    pub(crate) fn locate(&self, location: &str) -> Result<Location> {
        let place = Location::parse(&self.relocated(location));
        let is_in = |folder: &Location| place.as_ref().is_ok_and(|place| folder.holds(place));
        match self.root.as_deref() {
            Some((written, root)) if !is_in(root) && !self.scratch.iter().any(is_in) => {
                Err(ErrorKind::Forbidden.error(format!("{location} is outside the catalog's root, {written}")))
            }
            _ => place,
        }
    }

    async fn resolve(&self, location: &str) -> Result<(Arc<dyn ObjectStore>, Path)> {
        let place = self.locate(location)?;
        let (store, path) = match (&place.bucket, &self.buckets) {
            (None, _) => (self.local.clone(), place.path()),
            // Without its slash, the key would be another object's.
            (Some(_), _) if location.ends_with('/') => {
                return Err(ErrorKind::Unsupported.error(format!("cannot reach {location}: it ends with a slash")));
            }
            (Some(bucket), Buckets::Configured(remote)) => {
                let path = if bucket.cloud == Cloud::S3 { exact_key::path(&place) } else { place.path() };
                (remote.store(bucket, &self.relocated(location)).await?, path)
            }
            (Some(_), Buckets::AllIn(store)) => (store.clone(), place.path()),
        };
        Ok((store, path.map_err(|error| at_location(error, "cannot reach", location))?))
    }
}

fn too_short(location: &str) -> Error {
    corrupt(format!("{location} is shorter than the table's metadata says"))
}

fn unreadable(location: &str, error: &std::io::Error) -> Error {
    match error.kind() {
        std::io::ErrorKind::NotFound => missing_file(location),
        std::io::ErrorKind::UnexpectedEof => too_short(location),
        _ => ErrorKind::Storage.error(format!("cannot read {location}: {error}")),
    }
}

fn failed(action: &str, location: &str, error: object_store::Error) -> Error {
    match error {
        object_store::Error::NotFound { .. } => missing_file(location),
        other => ErrorKind::Storage.error(format!("cannot {action} {location}: {}", causes(&other))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_root_holds_only_what_lies_below_it() {
        let storage = Storage::new(&BTreeMap::new()).within(Some("s3://b/north/")).unwrap();
        assert!(
            ["s3://b/north", "s3a://b/north/t/x", "s3://b/north/%2e%2e/x"].iter().all(|at| storage.locate(at).is_ok())
        );
        for outside in
            ["s3://b/north2/x", "s3://b/north/../x", "s3://b", "s3://c/north/x", "gs://b/north/x", "/north/x"]
        {
            assert_eq!(storage.locate(outside).unwrap_err().kind, ErrorKind::Forbidden, "{outside}");
        }
    }

    #[tokio::test]
    async fn locations_are_not_percent_decoded() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a%20b é"), "right").unwrap();
        for scheme in ["", "file:", "file://"] {
            let location = format!("{scheme}{}/a%20b é", folder.path().display());
            assert_eq!(Storage::new(&BTreeMap::new()).read(&location).await.unwrap(), "right");
        }
    }
}
