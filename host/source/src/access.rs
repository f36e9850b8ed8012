//! What a source that is no catalog's table is reached with.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use serac_core::{ErrorKind, lock};
use serac_lake::Lake;
use serac_spark::{Error, Result};

#[derive(Clone)]
pub struct Access {
    pub lake: Arc<Lake>,
    /// The catalog whose storage keys reach files.
    pub catalog: String,
    pub workers: usize,
    /// Takes what the user should know, though nothing failed.
    pub notify: Arc<dyn Fn(String) + Send + Sync>,
    pub cache: Arc<RunCache>,
}

/// What the tasks and the rounds of one run share, so that it is worked out once.
#[derive(Default)]
pub struct RunCache(Mutex<HashMap<(TypeId, String), Arc<dyn Any + Send + Sync>>>);

impl RunCache {
    /// The place for one value, which is empty at first.
    pub(crate) fn entry<T: Send + 'static>(&self, key: String) -> Arc<tokio::sync::Mutex<Option<T>>> {
        let empty = || Arc::new(tokio::sync::Mutex::new(None::<T>));
        let entry = lock(&self.0).entry((TypeId::of::<T>(), key)).or_insert_with(|| empty()).clone();
        entry.downcast().unwrap_or_else(|_| empty())
    }
}

impl Access {
    /// A URL as it is, or a path from the machine's root. A tenant has no working folder, and follows no link.
    pub(crate) fn resolve(&self, location: &str) -> Result<String> {
        let path = ["file://localhost", "file://", "file:"].iter().find_map(|scheme| location.strip_prefix(scheme));
        let path = path.unwrap_or(location);
        if path.contains("://") || !self.lake.config().reaches_host_files() {
            return Ok(path.trim_end_matches('/').into());
        }
        let real = Path::new(if path.is_empty() { "." } else { path }).canonicalize().map_err(|cause| {
            let is_missing = cause.kind() == std::io::ErrorKind::NotFound;
            let kind = if is_missing { ErrorKind::NotFound } else { ErrorKind::InvalidInput };
            Error::new(kind, format!("{path}: cannot open the file or folder: {cause}"))
        })?;
        real.into_os_string()
            .into_string()
            .map_err(|_| Error::invalid(format!("{path} leads to a name that is not UTF-8")))
    }
}

impl fmt::Debug for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Access")
    }
}

impl fmt::Debug for RunCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("RunCache")
    }
}
