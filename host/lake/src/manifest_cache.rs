use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use iceberg::spec::ManifestFile;

use crate::entry::Entries;
use crate::recent::Recent;

/// Manifests and their lists never change, so planning and committing share one reading of each.
#[derive(Clone, Default)]
pub(crate) struct ManifestCache {
    decoded: Arc<Mutex<Cached>>,
    pub recent: Arc<Recent>,
}

#[derive(Default)]
pub(crate) struct Cached {
    pub manifests: HashMap<CacheKey, Entries>,
    /// With their locations, the latest first.
    pub lists: VecDeque<(String, Vec<ManifestFile>)>,
}

/// The path; the first row id, which an upgrade to v3 assigns; and the schema, which types partition values.
pub(crate) type CacheKey = (String, Option<u64>, i32);

impl ManifestCache {
    pub fn lock(&self) -> MutexGuard<'_, Cached> {
        serac_core::lock(&self.decoded)
    }
}

impl std::fmt::Debug for ManifestCache {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("ManifestCache")
    }
}
