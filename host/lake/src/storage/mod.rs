//! Reading and writing files by their Iceberg locations.

mod staging;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};

pub use staging::Staging;
pub(crate) use staging::{NewFile, sync_path};

use crate::{Error, ErrorKind, Result};

#[derive(Clone, Debug)]
pub struct Storage {
    local: Arc<dyn ObjectStore>,
    /// Old and new prefixes, longest first.
    relocations: Arc<[(String, String)]>,
}

/// A location, resolved to the store that holds it.
struct Object {
    store: Arc<dyn ObjectStore>,
    path: Path,
    on_disk: PathBuf,
}

impl Storage {
    pub fn new(relocate: &BTreeMap<String, String>) -> Self {
        let trimmed = |prefix: &String| prefix.trim_end_matches('/').to_string();
        let mut relocations: Vec<_> = relocate.iter().map(|(old, new)| (trimmed(old), trimmed(new))).collect();
        relocations.sort_by_key(|(old, _)| std::cmp::Reverse(old.len()));
        Self { local: Arc::new(LocalFileSystem::new()), relocations: relocations.into() }
    }

    pub async fn read(&self, location: &str) -> Result<Bytes> {
        let object = self.resolve(location)?;
        let bytes = async { object.store.get(&object.path).await?.bytes().await };
        bytes.await.map_err(|error| failed("read", location, error))
    }

    pub async fn read_ranges(&self, location: &str, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let object = self.resolve(location)?;
        let parts = object.store.get_ranges(&object.path, ranges).await.map_err(|e| failed("read", location, e))?;
        if parts.iter().zip(ranges).any(|(part, range)| part.len() as u64 != range.end - range.start) {
            return Err(Error::corrupt(format!("{location} is shorter than the table's metadata says")));
        }
        Ok(parts)
    }

    pub async fn read_range(&self, location: &str, range: Range<u64>) -> Result<Bytes> {
        Ok(self.read_ranges(location, &[range]).await?.pop().unwrap_or_default())
    }

    pub async fn delete(&self, location: &str) -> Result<()> {
        let object = self.resolve(location)?;
        match object.store.delete(&object.path).await {
            Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(failed("delete", location, error)),
        }
    }

    /// Fails unless files can be kept at `location`.
    pub fn check_reachable(&self, location: &str) -> Result<()> {
        self.resolve(location).map(drop)
    }

    fn relocated(&self, location: &str) -> String {
        let moved = self.relocations.iter().find_map(|(old, new)| {
            let rest = location.strip_prefix(old.as_str())?;
            (rest.is_empty() || rest.starts_with('/')).then(|| format!("{new}{rest}"))
        });
        moved.unwrap_or_else(|| location.to_string())
    }

    fn resolve(&self, location: &str) -> Result<Object> {
        let location = self.relocated(location);
        // Iceberg locations are plain strings, not URLs: nothing in them is percent-decoded.
        let path = ["file://localhost/", "file:/", "/"].iter().find_map(|prefix| location.strip_prefix(prefix));
        let Some(path) = path else {
            return Err(ErrorKind::Unsupported.error(format!(
                "cannot reach {location}: only absolute paths and file: locations are supported. \
                 If the files were copied to this machine, map the prefix under [storage.relocate] in serac.toml"
            )));
        };
        let path = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/");
        let parsed = Path::parse(&path).map_err(|e| ErrorKind::InvalidInput.error(format!("bad location: {e}")))?;
        Ok(Object { store: self.local.clone(), path: parsed, on_disk: PathBuf::from(format!("/{path}")) })
    }
}

fn failed(action: &str, location: &str, error: object_store::Error) -> Error {
    match error {
        object_store::Error::NotFound { .. } => ErrorKind::Storage.error(format!("{location} does not exist")),
        other => ErrorKind::Storage.error(format!("cannot {action} {location}: {other}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relocation_takes_the_longest_whole_prefix() {
        let pairs = [("s3://b/sales", "/a"), ("s3://b/sales/eu/", "/b")];
        let storage = Storage::new(&pairs.into_iter().map(|(old, new)| (old.into(), new.into())).collect());
        assert_eq!(storage.relocated("s3://b/sales/eu/x"), "/b/x");
        assert_eq!(storage.relocated("s3://b/sales/us/x"), "/a/us/x");
        assert_eq!(storage.relocated("s3://b/sales2/x"), "s3://b/sales2/x");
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
