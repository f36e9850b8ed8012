//! Files in a table's folder that no state of the table names: what killed runs and unanswered commits leave.

use std::collections::HashSet;

use chrono::{DateTime, Utc};

use super::DAY_MS;
use crate::catalog::metadata_file;
use crate::progress::StagedRejects;
use crate::{ErrorKind, Result, Table};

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
    pub(super) fn min_orphan_age_ms(&self) -> Result<i64> {
        self.age_ms(MIN_AGE_PROPERTY, DAY_MS)
    }

    pub async fn orphans(&self, older_than: Option<DateTime<Utc>>) -> Result<Vec<String>> {
        self.check_owns_its_files()?;
        let (now, min_age) = (Utc::now().timestamp_millis(), self.min_orphan_age_ms()?);
        let cutoff = older_than.map_or(now - DEFAULT_AGE_MS.max(min_age), |time| time.timestamp_millis());
        if cutoff > now - min_age {
            return Err(ErrorKind::InvalidInput.error(format!(
                "`older_than` is too recent: a younger file may belong to a write that is under way. \
                 The table's `{MIN_AGE_PROPERTY}` asks for an age of {min_age} ms"
            )));
        }
        // The table is loaded after the listing, so that it names all that was committed by then.
        let folder = self.metadata().location().trim_end_matches('/');
        let mut listed = self.storage().list(folder).await?;
        listed.retain(|file| !is_spared(&file.location[folder.len()..]));
        let latest = self.latest().await?;
        let reachable = latest.reachable().await?;
        // By name alone, since a link or a mount can give one file a path that we would not recognise.
        let named: HashSet<_> = reachable.locations().map(file_name).collect();
        listed.retain(|file| !named.contains(file_name(&file.location)));
        for file in listed.iter().filter(|file| file.location.contains(".metadata.json")) {
            latest.check_is_own(&file.location).await?;
        }
        listed.retain(|file| file.modified.timestamp_millis() < cutoff);
        let mut orphans: Vec<_> = listed.into_iter().map(|file| file.location).collect();
        orphans.sort();
        Ok(orphans)
    }

    async fn check_is_own(&self, metadata_location: &str) -> Result<()> {
        // A half-written file has a number after its name.
        if metadata_location.rsplit_once('#').is_some_and(|(_, number)| number.parse::<u32>().is_ok()) {
            return Ok(());
        }
        match metadata_file::read(self.storage(), metadata_location).await {
            // A commit that failed is one step ahead at most. Further ahead is this table in another catalog.
            Ok(other)
                if other.uuid() == self.metadata().uuid()
                    && other.last_sequence_number() <= self.metadata().next_sequence_number() =>
            {
                Ok(())
            }
            Ok(_) => Err(ErrorKind::InvalidInput.error(format!(
                "the folder of `{}` holds another table's metadata, {metadata_location}, and that table's files would \
                 be taken for orphans. If it was dropped for good, delete its metadata files first",
                self.name()
            ))),
            Err(_) if !self.storage().exists(metadata_location).await? => Ok(()),
            Err(error) => Err(error.context("cannot tell whether another table shares the folder")),
        }
    }
}
