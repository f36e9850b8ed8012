//! A file as a listing found it.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use percent_encoding::percent_decode_str;
use serac_core::ErrorKind;
use serac_ingest::InputFile;
use serac_lake::{Listed, Storage};
use serac_spark::{Error, Result};
use tempfile::TempPath;

use crate::blocking::on_thread;

/// What Hive and Spark name the folder of a partition whose value is NULL.
const NULL_FOLDER: &str = "__HIVE_DEFAULT_PARTITION__";

#[derive(Clone, Debug)]
pub struct FoundFile {
    /// Its location is the same however the file was reached.
    pub(super) listed: Listed,
    /// The pattern's base as it was written, and the path below it.
    pub(super) base: Arc<str>,
    pub(super) below: String,
    /// A file that was moved here keeps its older time of modification.
    pub(super) arrived: DateTime<Utc>,
    pub(super) place: Place,
}

#[derive(Clone, Debug)]
pub(super) enum Place {
    /// With its device and its inode.
    Disk(u64, u64),
    Bucket(Arc<Storage>),
    Downloaded(Arc<TempPath>),
}

/// A file's bytes on this machine, for as long as this is kept.
#[derive(Clone)]
pub struct LocalFile {
    pub input: InputFile,
    _copy: Option<Arc<TempPath>>,
}

impl FoundFile {
    pub(super) fn on_disk(location: String, base: &Arc<str>, below: String, file: &std::fs::Metadata) -> Self {
        let time = |seconds, nanoseconds| DateTime::from_timestamp(seconds, nanoseconds as u32).unwrap_or_default();
        Self {
            listed: Listed { location, size: file.len(), modified: time(file.mtime(), file.mtime_nsec()), tag: None },
            base: base.clone(),
            below,
            arrived: time(file.ctime(), file.ctime_nsec()),
            place: Place::Disk(file.dev(), file.ino()),
        }
    }

    pub(super) fn remote(listed: Listed, base: &Arc<str>, below: String, place: Place) -> Self {
        Self { arrived: listed.modified, listed, base: base.clone(), below, place }
    }

    pub(super) fn with_content(self, content: TempPath) -> Self {
        Self { place: Place::Downloaded(content.into()), ..self }
    }

    /// The same rows, in a format that a load reads.
    pub async fn loadable(self) -> Result<Self> {
        if !serac_ingest::is_arrow_name(self.name()) {
            return Ok(self);
        }
        let local = self.fetch().await?;
        let converted = on_thread(move || Ok(serac_ingest::arrow_as_parquet(&{ local }.input)?)).await?;
        Ok(self.with_content(converted.parquet))
    }

    /// Its name, after the folders that give its rows values.
    pub fn relative_path(&self) -> &str {
        if self.below.is_empty() { self.name() } else { &self.below }
    }

    /// As the user would write it.
    pub fn shown(&self) -> String {
        let slash = if self.base.is_empty() || self.base.ends_with('/') || self.below.is_empty() { "" } else { "/" };
        format!("{}{slash}{}", self.base, self.below)
    }

    /// Takes a folder above the pattern's base as the base.
    pub(super) fn start_from(&mut self, folder: &Arc<str>) {
        let shown = self.shown();
        if let Some(below) = shown.strip_prefix(folder.trim_end_matches('/')).and_then(|rest| rest.strip_prefix('/')) {
            self.below = below.into();
            self.base = folder.clone();
        }
    }

    pub(super) fn name(&self) -> &str {
        let path = if self.below.is_empty() { &*self.base } else { &self.below };
        path.rsplit('/').next().unwrap_or(path)
    }

    fn folder_values(&self) -> Vec<(String, Option<String>)> {
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let folders = self.below.rsplit_once('/').into_iter().flat_map(|(folders, _)| folders.split('/'));
        let pairs = folders.filter_map(|folder| folder.split_once('=')).filter(|(name, _)| !name.is_empty());
        pairs.map(|(name, value)| (decoded(name), (value != NULL_FOLDER).then(|| decoded(value)))).collect()
    }

    pub async fn fetch(&self) -> Result<LocalFile> {
        let copy = match &self.place {
            Place::Disk(..) => None,
            Place::Bucket(storage) => Some(Arc::new(storage.download(&self.listed).await?)),
            Place::Downloaded(copy) => Some(copy.clone()),
        };
        let content = copy.as_ref().map_or_else(|| PathBuf::from(&self.listed.location), |copy| copy.to_path_buf());
        let input = InputFile { name: self.shown().into(), content, folder_values: self.folder_values() };
        Ok(LocalFile { input, _copy: copy })
    }

    /// What was read of the file counts only if the file is still the one that was listed.
    pub(super) fn check_unchanged(&self) -> Result<()> {
        let Place::Disk(..) = self.place else { return Ok(()) };
        let now = Path::new(&self.listed.location).metadata().ok();
        let now = now.map(|file| Self::on_disk(String::new(), &self.base, String::new(), &file).listed);
        if now.is_some_and(|now| (now.size, now.modified) == (self.listed.size, self.listed.modified)) {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Storage, format!("{} changed while it was being read", self.shown())))
    }
}
