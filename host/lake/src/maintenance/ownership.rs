//! Which files are a table's own, and so may be deleted for it.

use serac_core::{ErrorKind, Result};

use crate::error::Redacted;
use crate::metadata::folders::{data_folder, metadata_folder};
use crate::properties::GC_PROPERTY;
use crate::storage::Location;
use crate::{CommitOutcome, Table};

/// A table format that can serve its files as an Iceberg table too.
struct OtherFormat {
    name: &'static str,
    log: &'static str,
    /// Each of its logs has one of these files.
    landmarks: &'static [&'static str],
}

const OTHER_FORMATS: [OtherFormat; 2] = [
    OtherFormat {
        name: "Delta Lake",
        log: "_delta_log",
        landmarks: &["00000000000000000000.json", "_last_checkpoint"],
    },
    OtherFormat { name: "Hudi", log: ".hoodie", landmarks: &["hoodie.properties"] },
];

impl Table {
    pub async fn check_owns_its_files(&self) -> Result<()> {
        let Some(reason) = self.sharer().await? else { return Ok(()) };
        let message = format!("the files of `{}` may be shared, so none is deleted: {reason}", self.name());
        Err(ErrorKind::InvalidInput.error(message))
    }

    async fn sharer(&self) -> Result<Option<String>> {
        if self.parsed_property(GC_PROPERTY)? == Some(false) {
            return Ok(Some(format!("it has `{GC_PROPERTY}` = `false`")));
        }
        if let Some(stored) = &self.base
            && let Some(reason) = self.catalog.sharer(self.name(), stored).await?
        {
            return Ok(Some(reason));
        }
        for OtherFormat { name, log, landmarks } in OTHER_FORMATS {
            let log = format!("{}/{log}", self.metadata().location().trim_end_matches('/'));
            if self.has_log(&log, landmarks).await? {
                return Ok(Some(format!("its folder holds a {name} table, whose log is {log}")));
            }
        }
        Ok(None)
    }

    async fn has_log(&self, log: &str, landmarks: &[&str]) -> Result<bool> {
        if self.storage().locate(log)?.path().is_ok() {
            return Ok(self.storage().any_file_in(log).await?.is_some());
        }
        // A folder with `//` in its path cannot be listed.
        for landmark in landmarks {
            if self.storage().exists(&format!("{log}/{landmark}")).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// For a table that was just registered. A catalog that keeps no record of that gets one in the table's properties.
    pub async fn mark_as_shared(&self) -> Result<CommitOutcome> {
        if self.sharer().await?.is_some() {
            return Ok(CommitOutcome::Committed);
        }
        self.changed(|table| table.set_properties([(GC_PROPERTY.into(), "false".into())].into()))?.commit().await
    }

    /// A file that lies elsewhere was added in place, and is still its owner's.
    pub(crate) fn own_folders(&self) -> Vec<Location> {
        let metadata = self.metadata();
        let folders = [metadata.location().to_string(), data_folder(metadata), metadata_folder(metadata)];
        folders.iter().filter_map(|folder| self.storage().locate(folder).ok()).collect()
    }
}
