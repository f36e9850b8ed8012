//! Storage whose files are the catalog's to delete.

use serac_core::{ErrorKind, Result};

use super::Storage;
use super::location::Cloud;
use crate::error::Redacted;

/// AWS keeps this ending for the buckets of S3 Tables.
const TABLE_BUCKET_SUFFIX: &str = "--table-s3";

impl Storage {
    /// Fails, with the reason, only where deleting is left to the catalog.
    pub fn check_may_delete(&self, location: &str) -> Result<()> {
        self.check_writable()?;
        self.check_may_list(location)?;
        let settings = self.s3_settings(location).unwrap_or_default();
        match settings.get("s3.delete-enabled") {
            Some(flag) if !flag.eq_ignore_ascii_case("true") => Err(ErrorKind::Unsupported
                .error("the catalog has `s3.delete-enabled` = `false`, and keeps the deleting of files to itself")),
            _ => Ok(()),
        }
    }

    /// Fails, with the reason, only where the store lists for no one.
    pub(crate) fn check_may_list(&self, location: &str) -> Result<()> {
        let bucket = self.locate(location).ok().and_then(|place| place.bucket);
        if bucket.is_some_and(|bucket| bucket.cloud == Cloud::S3 && bucket.name.ends_with(TABLE_BUCKET_SUFFIX)) {
            return Err(ErrorKind::Unsupported
                .error("S3 Tables lets no client list or delete files, and removes unneeded ones by itself"));
        }
        Ok(())
    }
}
