//! Reading the files that a table names, and telling one that is lost from one that has just expired.

use std::ops::Range;

use bytes::Bytes;
use serac_core::{Error, Result};

use crate::Table;
use crate::error::{corrupt, is_missing_file};

impl Table {
    pub(crate) async fn read_file(&self, location: &str) -> Result<Bytes> {
        match self.storage().read(location).await {
            Err(error) if is_missing_file(&error) => Err(Box::pin(self.explain_missing(error)).await),
            read => read,
        }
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
