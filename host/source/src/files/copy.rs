//! `COPY INTO`, which loads each file once.

use serac_core::ErrorKind;
use serac_lake::Table;
use serac_lake::progress::{Checkpoint, FilesCheckpoint};
use serac_spark::{Error, Result};

use super::found::FoundFile;
use super::journal::{Batch, Journal};
use super::{changed_files, first_checkpoint};
use crate::{Access, JournalWrite};

pub struct NewFiles {
    pub files: Vec<FoundFile>,
    /// Once they are loaded.
    pub checkpoint: Checkpoint,
    pub journal: Option<JournalWrite>,
}

/// Those of the files that the target has not had, or with `is_forced` all of them.
pub async fn new_files(
    access: &Access,
    target: &Table,
    loaded: Option<&Checkpoint>,
    mut files: Vec<FoundFile>,
    is_forced: bool,
) -> Result<NewFiles> {
    let mut start = match loaded {
        Some(Checkpoint::Files(checkpoint)) => checkpoint.clone(),
        _ => first_checkpoint(Some(target), ""),
    };
    let table = start.journal.beside(target);
    let journal = match Journal::load(&access.lake, &table, &start).await {
        Err(error) if error.kind == ErrorKind::Progress && is_forced => {
            start = FilesCheckpoint { batch: None, files: 0, ..start };
            Journal::default()
        }
        Err(error) if error.kind == ErrorKind::Progress => return Err(unsure(error.message.clone())),
        journal => journal?,
    };
    if !is_forced {
        if let Some(changed) = changed_files(&journal, &files) {
            let advice = "to load it again, name it in FILES and add COPY_OPTIONS ('force' = 'true')";
            return Err(Error::new(ErrorKind::Progress, format!("{changed}; {advice}")));
        }
        let named = files.len();
        files.retain(|file| !journal.applied.contains_key(&file.listed.location));
        if files.len() < named {
            (access.notify)(format!(
                "{} of the {named} files were loaded before, and are passed over",
                named - files.len()
            ));
        }
    }
    let batch = Batch { after: &start, files: &files, reading: None };
    let end = batch.checkpoint();
    let journal = if journal.has(&end) { None } else { Some(JournalWrite { table, rows: batch.rows(None)? }) };
    Ok(NewFiles { files, checkpoint: Checkpoint::Files(end), journal })
}

/// For a target of which it is not known what files it has had.
pub fn unsure(cause: String) -> Error {
    let advice = "COPY INTO cannot tell which files are new. Name those, and add COPY_OPTIONS ('force' = 'true')";
    Error::new(ErrorKind::Progress, format!("{cause}, so {advice}"))
}
