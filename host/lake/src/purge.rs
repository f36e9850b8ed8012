//! Dropping a table together with its files.

use std::collections::BTreeSet;

use crate::changes::ChangeRecord;
use crate::{ErrorKind, Lake, Result, Table};

impl Table {
    /// Returns how many files could not be deleted.
    pub async fn purge(&self, lake: &Lake) -> Result<usize> {
        if self.parsed_property("gc.enabled")? == Some(false) {
            let message = format!(
                "`{}` has `gc.enabled` = `false`, so its files may be shared; drop it without PURGE",
                self.name()
            );
            return Err(ErrorKind::InvalidInput.error(message));
        }
        let locations = self.locations().await?;
        lake.catalog(&self.name().catalog).await?.drop_table(self.name()).await?;
        let mut left = 0;
        for location in &locations {
            left += usize::from(self.storage().delete(location).await.is_err());
        }
        Ok(left)
    }

    /// Every file that the table's metadata leads to.
    async fn locations(&self) -> Result<BTreeSet<String>> {
        let metadata = self.metadata();
        let mut locations: BTreeSet<_> =
            metadata.metadata_log().iter().map(|entry| entry.metadata_file.clone()).collect();
        locations.extend(self.metadata_location().map(String::from));
        locations.extend(metadata.statistics_iter().map(|file| file.statistics_path.clone()));
        for snapshot in metadata.snapshots() {
            locations.insert(snapshot.manifest_list().to_string());
            locations.extend(ChangeRecord::location(snapshot).cloned());
            let mut manifests = self.manifests(snapshot).await?;
            manifests.retain(|manifest| locations.insert(manifest.manifest_path.clone()));
            let entries = self.entries(&manifests).await?.concat();
            locations.extend(entries.iter().filter(|entry| entry.is_live()).map(|entry| entry.file.path.clone()));
        }
        Ok(locations)
    }
}
