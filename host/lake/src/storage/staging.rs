use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::buffered::BufWriter;
use serac_core::{Error, ErrorKind, Result};
use tokio::io::AsyncWriteExt;

use super::uploads::Uploads;
use super::{CONCURRENT_DELETES, Storage};
use crate::connect::causes;
use crate::error::Redacted;

/// Enough to let the file system put many syncs into one journal write.
const CONCURRENT_SYNCS: usize = 16;

/// Files that are being written for a commit. They are made durable together, or discarded together.
#[derive(Clone, Debug)]
pub struct Staging {
    storage: Storage,
    state: Arc<Mutex<Staged>>,
    uploads: Arc<Uploads>,
    /// What its files have of a tenant's room.
    reserved: Arc<AtomicU64>,
}

#[derive(Debug, Default)]
struct Staged {
    locations: Vec<(Storage, String)>,
    /// Files, and the folders that gained an entry.
    unsynced: BTreeSet<PathBuf>,
}

/// A file that appears at its location once it is finished.
pub struct NewFile {
    storage: Storage,
    /// Opened by the first write.
    writer: Option<BufWriter>,
    location: String,
    bytes: usize,
    is_metadata: bool,
    uploads: Arc<Uploads>,
    reserved: Arc<AtomicU64>,
}

impl Staging {
    pub fn new(storage: &Storage) -> Self {
        Self { storage: storage.clone(), state: Arc::default(), uploads: Arc::default(), reserved: Arc::default() }
    }

    /// For files of the same commit that go to another table's storage.
    #[must_use]
    pub fn on(&self, storage: &Storage) -> Self {
        Self { storage: storage.clone(), ..self.clone() }
    }

    pub(crate) fn create(&self, location: &str) -> Result<NewFile> {
        self.storage.check_writable()?;
        let on_disk = self.storage.locate(location)?.on_disk();
        let mut state = self.state();
        for path in on_disk.iter().flat_map(|path| path.ancestors()) {
            state.unsynced.insert(path.to_path_buf());
            if path.is_dir() {
                break;
            }
        }
        state.locations.push((self.storage.clone(), location.to_string()));
        Ok(NewFile {
            storage: self.storage.clone(),
            writer: None,
            location: location.to_string(),
            bytes: 0,
            is_metadata: false,
            uploads: self.uploads.clone(),
            reserved: self.reserved.clone(),
        })
    }

    /// Takes over files that another machine has written and made durable.
    pub fn adopt(&self, locations: impl IntoIterator<Item = String>) {
        self.state().locations.extend(locations.into_iter().map(|location| (self.storage.clone(), location)));
    }

    /// One of the files that is not there, if any is not.
    pub async fn missing(&self) -> Result<Option<String>> {
        let look = |(storage, location): (Storage, String)| async move {
            Ok::<_, Error>((!storage.exists(&location).await?).then_some(location))
        };
        let locations = self.state().locations.clone();
        let looks: Vec<_> = locations.into_iter().map(look).collect();
        let missing: Vec<_> = stream::iter(looks).buffer_unordered(CONCURRENT_DELETES).try_collect().await?;
        Ok(missing.into_iter().flatten().next())
    }

    pub(crate) async fn write(&self, location: &str, bytes: Vec<u8>) -> Result<()> {
        let mut file = NewFile { is_metadata: true, ..self.create(location)? };
        file.write(bytes).await?;
        file.finish_soon().await
    }

    /// Waits until every finished file can be read.
    pub async fn finish_uploads(&self) -> Result<()> {
        self.uploads.finish().await
    }

    /// Makes every finished file survive a power cut. object_store does not sync local files.
    pub async fn sync(&self) -> Result<()> {
        self.finish_uploads().await?;
        let paths = self.state().unsynced.clone();
        stream::iter(paths.clone())
            .map(|path| async move { tokio::task::spawn_blocking(move || sync_path(&path)).await? })
            .buffer_unordered(CONCURRENT_SYNCS)
            .try_collect::<()>()
            .await?;
        self.state().unsynced.retain(|path| !paths.contains(path));
        Ok(())
    }

    /// Deletes the files, as far as that is possible. Only for files that no commit can name.
    pub async fn discard(&self) {
        self.uploads.stop().await;
        self.storage.volume.release(self.reserved.swap(0, Ordering::Relaxed));
        let locations = std::mem::take(&mut *self.state()).locations;
        // A file that stays behind wastes space and harms nothing.
        stream::iter(locations)
            .for_each_concurrent(CONCURRENT_DELETES, |(storage, location)| async move {
                _ = storage.delete(&location).await
            })
            .await;
    }

    fn state(&self) -> MutexGuard<'_, Staged> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl NewFile {
    pub fn location(&self) -> &str {
        &self.location
    }

    /// A large file goes up in parts, several at a time.
    pub async fn write(&mut self, bytes: Vec<u8>) -> Result<()> {
        if self.storage.scratch.is_empty() {
            self.storage.volume.reserve(bytes.len() as u64, self.is_metadata)?;
            self.reserved.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        }
        self.bytes += bytes.len();
        self.storage.volume.count_written(bytes.len());
        self.writer()
            .await?
            .put(Bytes::from(bytes))
            .await
            .map_err(|error| super::failed("write", &self.location, error))
    }

    pub async fn finish(mut self) -> Result<()> {
        let closed = self.writer().await?.shutdown().await;
        closed.map_err(|error| ErrorKind::Storage.error(format!("cannot write {}: {}", self.location, causes(&error))))
    }

    /// In a store, the file is only sure to be there after its staging has been synced.
    pub(crate) async fn finish_soon(self) -> Result<()> {
        if !self.storage.is_remote(&self.location) {
            return self.finish().await;
        }
        self.uploads.clone().start(self.bytes, self.finish()).await
    }

    async fn writer(&mut self) -> Result<&mut BufWriter> {
        let writer = match self.writer.take() {
            Some(writer) => writer,
            None => self.storage.resolve(&self.location).await.map(|(store, path)| BufWriter::new(store, path))?,
        };
        Ok(self.writer.insert(writer))
    }
}

pub(crate) fn sync_path(path: &Path) -> Result<(), Error> {
    let synced = std::fs::File::open(path).and_then(|file| file.sync_all());
    synced.map_err(|error| ErrorKind::Storage.error(format!("cannot sync {}: {error}", path.display())))
}
