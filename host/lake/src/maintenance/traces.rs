//! Where a partition's values stay after its last file has gone.

use std::fs;
use std::path::Path;

use serac_core::Result;

use crate::Table;
use crate::catalog::metadata_file;
use crate::error::is_missing_file;

impl Table {
    /// On a disk, a partition's folder has its values in its name.
    pub fn remove_empty_folders(&self) -> Result<()> {
        self.storage().path_on_disk(&self.data_folder())?.inspect(|top| remove_empty_below(top));
        Ok(())
    }

    /// Some engines name partitions in a snapshot's summary. Returns how many earlier metadata files went for that.
    pub async fn remove_metadata_naming_partitions(&self) -> Result<usize> {
        let mut removed = 0;
        for entry in self.metadata().metadata_log() {
            let earlier = match metadata_file::read(self.storage(), &entry.metadata_file).await {
                Err(error) if is_missing_file(&error) => continue,
                read => read?,
            };
            let mut keys = earlier.snapshots().flat_map(|snapshot| snapshot.summary().additional_properties.keys());
            if keys.any(|key| key.starts_with("partitions.")) {
                self.storage().delete(&entry.metadata_file).await?;
                removed += 1;
            }
        }
        Ok(removed)
    }
}

fn remove_empty_below(folder: &Path) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())) {
        remove_empty_below(&entry.path());
        // One that still has files is not removed.
        _ = fs::remove_dir(entry.path());
    }
}
