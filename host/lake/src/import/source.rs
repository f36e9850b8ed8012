//! Finding the files to add, and refusing those that some table may delete or has outdated.

use serac_core::{ErrorKind, Result};

use super::{invalid, refused};
use crate::Table;
use crate::error::Redacted;
use crate::storage::Listed;

/// Where such a log is, it alone says which of the files count.
const LOGS: [(&str, &str); 3] = [
    ("_delta_log", "a Delta Lake table"),
    (".hoodie", "a Hudi table"),
    ("_spark_metadata", "the output of a Spark stream"),
];

/// The files in a folder at any depth, or one file.
pub struct SourceFiles {
    pub(super) path: String,
    pub(super) files: Vec<Listed>,
}

impl SourceFiles {
    pub async fn list(table: &Table, path: &str) -> Result<Self> {
        let path = path.trim_end_matches('/');
        check_apart(table, path)?;
        let mut source = Self { path: path.into(), files: table.storage().files_at(path).await? };
        source.check_no_other_table(table).await?;
        source.files.retain(|file| file.size > 0 && !is_hidden(&file.location[path.len()..]));
        source.files.sort_by(|a, b| a.location.cmp(&b.location));
        if source.files.is_empty() {
            return Err(ErrorKind::NotFound.error(format!("there is no file to add at {path}")));
        }
        if let Some(link) = table.storage().links_in(path)?.into_iter().find(|link| !is_hidden(link)) {
            return Err(
                ErrorKind::Unsupported.error(format!("{path}/{link} is a symbolic link, which is not supported"))
            );
        }
        Ok(source)
    }

    /// The folders between the source and a file.
    pub(super) fn folders_of<'a>(&self, file: &'a Listed) -> Vec<&'a str> {
        let mut parts: Vec<_> = file.location[self.path.len()..].split('/').skip(1).collect();
        parts.pop();
        parts
    }

    async fn check_no_other_table(&self, table: &Table) -> Result<()> {
        let Some(owner) = self.owner(table).await else { return Ok(()) };
        let reason = format!(
            "its files belong to {owner}, which knows which of their rows count, and may delete them. \
             Copy the rows instead"
        );
        Err(refused(&self.path, invalid(reason)))
    }

    async fn owner(&self, table: &Table) -> Option<&'static str> {
        const ICEBERG: &str = "an Iceberg table";
        for file in &self.files {
            let mut parts = file.location[self.path.len()..].split('/');
            if let Some((_, owner)) = parts.find_map(|part| LOGS.iter().find(|(log, _)| *log == part)) {
                return Some(owner);
            }
            if file.location.ends_with(".metadata.json") {
                return Some(ICEBERG);
            }
        }
        // A folder above the source may be out of our reach, and then tells nothing.
        let has_files = async |folder: String| matches!(table.storage().any_file_in(&folder).await, Ok(Some(_)));
        let mut folder = self.path.as_str();
        while let Some((parent, name)) = folder.rsplit_once('/').filter(|(parent, _)| !parent.ends_with('/')) {
            for (log, owner) in LOGS {
                if has_files(format!("{parent}/{log}")).await {
                    return Some(owner);
                }
            }
            if name == "data" && has_iceberg_metadata(table, parent).await {
                return Some(ICEBERG);
            }
            folder = parent;
        }
        None
    }
}

async fn has_iceberg_metadata(table: &Table, folder: &str) -> bool {
    let files = table.storage().list(&format!("{folder}/metadata")).await.unwrap_or_default();
    files.iter().any(|file| file.location.ends_with(".metadata.json"))
}

/// In the table's folders, a file that is not yet committed is an orphan, and may be removed at any moment.
fn check_apart(table: &Table, path: &str) -> Result<()> {
    let place = table.storage().locate(path)?;
    if table.own_folders().iter().any(|own| own.holds(&place) || place.holds(own)) {
        let reason = format!("it overlaps the folders of `{}`, where maintenance deletes files", table.name());
        return Err(refused(path, invalid(reason)));
    }
    Ok(())
}

/// As Spark passes over `_SUCCESS` and checksums. A partition's folder may only look hidden.
fn is_hidden(path_in_source: &str) -> bool {
    path_in_source.split('/').any(|part| part.starts_with('.') || (part.starts_with('_') && !part.contains('=')))
}
