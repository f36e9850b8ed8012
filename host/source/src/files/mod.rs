//! Files as a source. Each file is a commit, and a checkpoint is a batch of the journal.

pub mod copy;
mod data;
mod format;
mod found;
mod guess;
mod interval;
mod journal;
mod listing;
mod pattern;
mod pushed;
mod reading;
mod scan;

use std::sync::Arc;

use async_trait::async_trait;
use serac_core::spec::{NewColumns, Start};
use serac_core::{ErrorKind, Hint};
use serac_lake::Table;
use serac_lake::progress::{Checkpoint, FilesCheckpoint, SideTable};
use serac_spark::{Error, Result};

pub use self::data::ArrowData;
pub use self::format::{FileFormat, METADATA};
pub use self::found::{FoundFile, LocalFile};
pub use self::guess::Guess;
use self::interval::FilesInterval;
pub use self::journal::JOURNAL_VERSION;
use self::journal::Journal;
pub use self::listing::find;
pub use self::pushed::{Body, Pushed, load_key};
pub use self::reading::{FileBatch, FileSet};
pub use self::scan::read_files;
use crate::source::other_source;
use crate::{Access, Interval, Source};

/// What a task says of its files.
#[derive(Clone, Debug)]
pub struct TrackedFiles {
    pub pattern: String,
    pub format: FileFormat,
    pub new_columns: NewColumns,
}

#[derive(Clone, Debug)]
pub struct FilesSource {
    access: Access,
    tracked: TrackedFiles,
    /// `None` while it is yet to be made.
    target: Option<Table>,
    folder: String,
    /// The oldest first.
    files: Arc<[FoundFile]>,
}

impl FilesSource {
    pub async fn open(access: Access, tracked: &TrackedFiles, target: Option<&Table>) -> Result<Self> {
        if listing::is_on_the_web(&tracked.pattern) {
            return Err(Error::unsupported("tracking files on the web, which cannot be listed,"));
        }
        let listing::Listing { folder, mut files } = listing::list(&access, &tracked.pattern).await?;
        files.sort_by_cached_key(|file| file.listed.modified);
        Ok(Self { access, tracked: tracked.clone(), target: target.cloned(), folder, files: files.into() })
    }

    /// The same files under another folder would all count as new.
    fn own(&self, checkpoint: &Checkpoint) -> Option<FilesCheckpoint> {
        let Checkpoint::Files(checkpoint) = checkpoint else { return None };
        let holds =
            |outer: &str, inner: &str| format!("{inner}/").starts_with(&format!("{}/", outer.trim_end_matches('/')));
        let is_related = holds(&checkpoint.folder, &self.folder) || holds(&self.folder, &checkpoint.folder);
        is_related.then(|| FilesCheckpoint { folder: self.folder.clone(), ..checkpoint.clone() })
    }

    async fn journal(&self, checkpoint: &FilesCheckpoint) -> Result<Journal> {
        let Some(target) = &self.target else { return Ok(Journal::default()) };
        Journal::load(&self.access.lake, &checkpoint.journal.beside(target), checkpoint).await
    }

    async fn recall(&self, checkpoint: &Checkpoint) -> Result<(FilesCheckpoint, Journal)> {
        let start = self.own(checkpoint).ok_or_else(|| other_source(self))?;
        let journal = self.journal(&start).await?;
        if !journal.undone.is_empty() {
            let listed: ahash::HashSet<_> = self.files.iter().map(|file| &file.listed.location).collect();
            if let Some(gone) = journal.undone.iter().find(|path| !listed.contains(path)) {
                (self.access.notify)(format!(
                    "{gone} is gone, and its rows are not in the target: \
                     the commit that had them was rolled back or failed"
                ));
            }
        }
        Ok((start, journal))
    }
}

fn first_checkpoint(target: Option<&Table>, folder: &str) -> FilesCheckpoint {
    let journal = target.map(|target| SideTable::of(target, "files")).unwrap_or_default();
    FilesCheckpoint { journal, folder: folder.into(), batch: None, files: 0 }
}

fn has_changed(journal: &Journal, file: &FoundFile) -> bool {
    journal.applied.get(&file.listed.location).is_some_and(|entry| !entry.is_of(&file.listed))
}

/// Names the first file that has changed since it was applied.
fn changed_files(journal: &Journal, files: &[FoundFile]) -> Option<String> {
    let mut changed = files.iter().filter(|file| has_changed(journal, file));
    let first = changed.next()?.shown();
    Some(match changed.count() {
        0 => format!("{first} has changed since it was applied"),
        others => format!("{first}, like {others} other files, has changed since it was applied"),
    })
}

#[async_trait]
impl Source for FilesSource {
    fn name(&self) -> String {
        self.tracked.pattern.clone()
    }

    fn holds(&self, checkpoint: &Checkpoint) -> bool {
        matches!(checkpoint, Checkpoint::Files(own) if !own.folder.is_empty()) && self.own(checkpoint).is_some()
    }

    fn check_identity(&self, checkpoint: &Checkpoint) -> Result<()> {
        self.own(checkpoint).map(drop).ok_or_else(|| other_source(self))
    }

    async fn starting_at(&self, start: Start) -> Result<Arc<dyn Interval>> {
        let last_time = match start {
            Start::All => None,
            Start::Now => Some(chrono::DateTime::<chrono::Utc>::MAX_UTC),
            Start::AfterTime(time) => Some(time),
            Start::AfterSnapshot(_) => {
                return Err(Error::invalid("files have no snapshots; start at all, now or a time"));
            }
        };
        let first = first_checkpoint(self.target.as_ref(), &self.folder);
        let journal = self.journal(&first).await?;
        Ok(FilesInterval::new(self, first, journal, |_, file| Some(file.listed.modified) <= last_time))
    }

    async fn after(&self, checkpoint: &Checkpoint) -> Result<Arc<dyn Interval>> {
        let (start, journal) = self.recall(checkpoint).await?;
        if let Some(changed) = changed_files(&journal, &self.files) {
            return Err(Error::new(ErrorKind::Progress, changed).with_hint(Hint::ConfirmFiles));
        }
        Ok(FilesInterval::new(self, start, journal, |_, _| false))
    }

    async fn after_confirmed(&self, checkpoint: &Checkpoint) -> Result<Arc<dyn Interval>> {
        let (start, journal) = self.recall(checkpoint).await?;
        Ok(FilesInterval::new(self, start, journal, has_changed))
    }
}
