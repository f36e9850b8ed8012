//! Finding the files in a folder, whether or not a table names them.

use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use futures::TryStreamExt;
use object_store::{ObjectMeta, ObjectStoreExt};
use serac_core::{ErrorKind, Result};
use walkdir::WalkDir;

use super::{Storage, failed};
use crate::error::{Redacted, at_location};

#[derive(Clone, Debug)]
pub struct Listed {
    pub location: String,
    pub size: u64,
    pub modified: DateTime<Utc>,
    /// An object store's name for the content.
    pub tag: Option<String>,
}

impl Storage {
    /// One of the files under `folder`, at any depth.
    pub(crate) async fn any_file_in(&self, folder: &str) -> Result<Option<String>> {
        let place = self.locate(folder)?;
        if let Some(root) = place.on_disk() {
            let mut entries = WalkDir::new(root).into_iter().flatten();
            return Ok(entries.find(|entry| !entry.file_type().is_dir()).map(|file| file.path().display().to_string()));
        }
        // Such a store gives each table a folder that holds nothing else.
        if self.check_may_list(folder).is_err() {
            return Ok(None);
        }
        let root = place.path().map_err(|error| at_location(error, "cannot list", folder))?;
        let (store, _) = self.resolve(folder).await?;
        let mut objects = store.list(Some(&root)).try_filter(|object| std::future::ready(object.size > 0));
        let first = objects.try_next().await.map_err(|error| failed("list", folder, error))?;
        Ok(first.map(|object| object.location.into()))
    }

    /// Every file under `folder`, at any depth.
    pub async fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        let place = self.locate(folder)?;
        let folder = folder.trim_end_matches('/');
        if let Some(root) = place.on_disk() {
            let files = tokio::task::spawn_blocking(move || walk(&root)).await?;
            let files = files.map_err(|error| ErrorKind::Storage.error(format!("cannot list {folder}: {error}")))?;
            let named = |(path, size, modified): (PathBuf, _, _)| {
                Some(Listed { location: format!("{folder}/{}", path.to_str()?), size, modified, tag: None })
            };
            return Ok(files.into_iter().filter_map(named).collect());
        }
        let unlistable = |error: serac_core::Error| at_location(error, "cannot list", folder);
        self.check_may_list(folder).map_err(unlistable)?;
        // A listing takes no alias for a key.
        let root = place.path().map_err(unlistable)?;
        let (store, _) = self.resolve(folder).await?;
        let objects: Vec<_> =
            store.list(Some(&root)).try_collect().await.map_err(|error| failed("list", folder, error))?;
        let named = |object: ObjectMeta| {
            let rest = object.location.as_ref().strip_prefix(root.as_ref())?.trim_start_matches('/');
            // Some stores hold an empty object for each folder.
            (object.size > 0).then(|| Listed {
                location: format!("{folder}/{rest}"),
                size: object.size,
                modified: object.last_modified,
                tag: object.e_tag,
            })
        };
        Ok(objects.into_iter().filter_map(named).collect())
    }

    /// The files under a folder, or the one file that `location` names.
    pub(crate) async fn files_at(&self, location: &str) -> Result<Vec<Listed>> {
        let place = self.locate(location)?;
        if place.on_disk().is_none_or(|path| path.is_dir()) {
            let files = self.list(location).await?;
            if !files.is_empty() || place.key.is_empty() {
                return Ok(files);
            }
        }
        Ok(self.file_at(location).await?.into_iter().collect())
    }

    pub async fn file_at(&self, location: &str) -> Result<Option<Listed>> {
        let (store, path) = self.resolve(location).await?;
        match store.head(&path).await {
            Ok(ObjectMeta { size, last_modified, e_tag, .. }) => {
                Ok(Some(Listed { location: location.into(), size, modified: last_modified, tag: e_tag }))
            }
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(failed("find", location, error)),
        }
    }

    /// The paths below `folder` of the symbolic links, which a listing leaves out.
    pub(crate) fn links_in(&self, folder: &str) -> Result<Vec<String>> {
        let Some(root) = self.locate(folder)?.on_disk() else { return Ok(Vec::new()) };
        let links = WalkDir::new(&root).min_depth(1).into_iter().flatten().filter(|entry| entry.path_is_symlink());
        Ok(links.filter_map(|link| Some(link.path().strip_prefix(&root).ok()?.display().to_string())).collect())
    }
}

/// object_store would follow links out of the folder, and hide the half-written files that a killed run leaves.
fn walk(root: &Path) -> std::io::Result<Vec<(PathBuf, u64, DateTime<Utc>)>> {
    let mut folders = vec![PathBuf::new()];
    let mut files = Vec::new();
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(root.join(&folder))? {
            let entry = entry?;
            match entry.metadata() {
                Ok(found) if found.is_dir() => folders.push(folder.join(entry.file_name())),
                Ok(found) if found.is_file() => {
                    files.push((folder.join(entry.file_name()), found.len(), found.modified()?.into()))
                }
                Err(error) if error.kind() != std::io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
    }
    Ok(files)
}
