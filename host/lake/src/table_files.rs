//! Reading the files that a table names, and telling one that is lost from one that has just expired.

use std::ops::Range;

use bytes::Bytes;
use serac_core::{Error, Result};

use crate::error::{corrupt, is_missing_file};
use crate::{Staging, Table};

impl Table {
    pub(crate) async fn read_file(&self, location: &str) -> Result<Bytes> {
        let fetch = async {
            match self.storage().read(location).await {
                Err(error) if is_missing_file(&error) => Err(Box::pin(self.explain_missing(error)).await),
                read => read,
            }
        };
        self.manifest_cache.recent.get((location.into(), None), Box::pin(fetch)).await
    }

    /// For a part of a file that is likely to be wanted again. `count` is told what is really fetched.
    pub(crate) async fn read_piece(&self, location: &str, range: Range<u64>, count: impl Fn(u64)) -> Result<Bytes> {
        let key = (location.into(), Some((range.start, range.end)));
        let fetch = async move {
            let bytes = self.read_ranges(location, &[range]).await?.pop().unwrap_or_default();
            count(bytes.len() as u64);
            Ok(bytes)
        };
        self.manifest_cache.recent.get(key, Box::pin(fetch)).await
    }

    /// Writes a manifest or a list of them, which then need not be fetched back.
    pub(crate) async fn write_file(&self, staging: &Staging, location: &str, bytes: Vec<u8>) -> Result<()> {
        self.manifest_cache.recent.put(location, &bytes);
        staging.write(location, bytes).await
    }

    pub(crate) async fn read_ranges(&self, location: &str, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        match self.storage().read_ranges(location, ranges).await {
            Err(error) if is_missing_file(&error) => Err(Box::pin(self.explain_missing(error)).await),
            read => read,
        }
    }

    /// If no snapshot has expired since this state was loaded, a retry would need the same file.
    async fn explain_missing(&self, error: Error) -> Error {
        let Ok(latest) = self.latest().await else { return error };
        let mut snapshots = self.metadata().snapshots();
        if snapshots.any(|snapshot| latest.metadata().snapshot_by_id(snapshot.snapshot_id()).is_none()) {
            return error;
        }
        let mut lost =
            corrupt(format!("{error}, and `{}` still names it; restore the file, or roll the table back", self.name()));
        lost.details.subject = error.details.subject;
        lost.with_table(self.name())
    }
}
