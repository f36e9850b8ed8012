//! Files in a table's folder that no state of the table names: what killed runs and unanswered commits leave.

use std::collections::{BTreeMap, HashSet};

use chrono::{DateTime, Utc};
use serac_core::{ErrorKind, Result};

use super::DAY_MS;
use crate::catalog::metadata_file;
use crate::error::{Redacted, is_missing_file};
use crate::metadata::folders::{data_folder, metadata_folder};
use crate::progress::StagedRejects;
use crate::storage::Listed;
use crate::{Metadata, Table};

const MIN_AGE_PROPERTY: &str = "serac.orphans.min-age-ms";
const DEFAULT_AGE_MS: i64 = 3 * DAY_MS;

fn file_name(location: &str) -> &str {
    location.rsplit('/').next().unwrap_or(location)
}

/// Hidden files and folders are other tools', such as `_delta_log`. A partition's folder may only look hidden.
fn is_spared(path_in_table: &str) -> bool {
    let name = file_name(path_in_table);
    path_in_table.split('/').any(|part| part.starts_with(['.', '_']) && !part.contains('='))
        || name == "version-hint.text"
        || StagedRejects::may_name(name)
}

impl Table {
    pub fn min_orphan_age_ms(&self) -> Result<i64> {
        self.age_ms(MIN_AGE_PROPERTY, DAY_MS)
    }

    pub async fn orphans(&self, older_than: Option<DateTime<Utc>>) -> Result<Vec<String>> {
        self.check_owns_its_files().await?;
        let now = Utc::now().timestamp_millis();
        let min_age = self.min_orphan_age_ms()?;
        let cutoff = older_than.map_or(now - DEFAULT_AGE_MS.max(min_age), |time| time.timestamp_millis());
        if cutoff > now - min_age {
            return Err(ErrorKind::InvalidInput.error(format!(
                "`older_than` is too recent: a younger file may belong to a write that is under way. \
                 The table's `{MIN_AGE_PROPERTY}` asks for an age of {min_age} ms"
            )));
        }
        let mut orphans = self.unnamed_files().await?;
        orphans.retain(|file| file.modified.timestamp_millis() < cutoff);
        Ok(orphans.into_iter().map(|file| file.location).collect())
    }

    /// Of any age, so some may belong to a write that is under way.
    pub async fn unnamed_files(&self) -> Result<Vec<Listed>> {
        // The table is loaded after the listing, so that it names all that was committed by then.
        let folder = self.metadata().location().trim_end_matches('/');
        let mut listed = self.storage().list(folder).await?;
        listed.retain(|file| !is_spared(&file.location[folder.len()..]));
        let latest = self.latest().await?;
        let reachable = latest.reachable().await?;
        // By name alone, since a link or a mount can give one file a path that we would not recognise.
        let named: HashSet<_> = reachable.locations().map(file_name).collect();
        listed.retain(|file| !named.contains(file_name(&file.location)));
        let others = latest.files_of_other_tables(&listed).await?;
        listed.retain(|file| !others.contains(file_name(&file.location)));
        // No Iceberg writer puts a file anywhere else.
        let written = [data_folder(latest.metadata()), metadata_folder(latest.metadata()), format!("{folder}/data")];
        let written = written.map(|folder| format!("{folder}/"));
        listed.retain(|file| written.iter().any(|folder| file.location.starts_with(folder)));
        listed.sort_by(|a, b| a.location.cmp(&b.location));
        Ok(listed)
    }

    /// The names of the files of each view or other table that has metadata among these, as one that was dropped may.
    async fn files_of_other_tables(&self, unnamed: &[Listed]) -> Result<HashSet<String>> {
        let doubt = "cannot tell which files are another table's that shares the folder";
        let mut names = HashSet::new();
        let mut newest = BTreeMap::new();
        for Listed { location, .. } in unnamed.iter().filter(|file| file.location.contains(".metadata.json")) {
            let other = self.other_table(location).await;
            if other.is_err() && metadata_file::read_view(self.storage(), location).await.is_ok() {
                names.insert(file_name(location).to_string());
                continue;
            }
            let Some(other) = other.map_err(|error| error.context(doubt))? else { continue };
            names.insert(file_name(location).to_string());
            let age = |state: &Metadata| (state.last_sequence_number(), state.last_updated_ms());
            if newest.get(&other.uuid()).is_none_or(|known| age(known) <= age(&other)) {
                newest.insert(other.uuid(), other);
            }
        }
        for other in newest.into_values() {
            let files = self.beside(other).reachable().await.map_err(|error| error.context(doubt))?;
            names.extend(files.locations().map(|location| file_name(location).to_string()));
        }
        Ok(names)
    }

    /// `None` if the file is what a failed commit of this table has left.
    async fn other_table(&self, metadata_location: &str) -> Result<Option<Metadata>> {
        // A half-written file has a number after its name.
        if metadata_location.rsplit_once('#').is_some_and(|(_, number)| number.parse::<u32>().is_ok()) {
            return Ok(None);
        }
        match metadata_file::read(self.storage(), metadata_location).await {
            Ok(other) if other.uuid() != self.metadata().uuid() => Ok(Some(other)),
            // A commit that failed is one step ahead at most.
            Ok(own) if own.last_sequence_number() <= self.metadata().next_sequence_number() => Ok(None),
            Ok(_) => Err(ErrorKind::InvalidInput.error(format!(
                "{metadata_location} is a later state of `{}` than the catalog's, so another catalog has the table too",
                self.name()
            ))),
            Err(error) if is_missing_file(&error) => Ok(None),
            Err(error) => Err(error),
        }
    }
}
