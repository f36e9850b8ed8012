//! Finding the files that a path, a folder, a pattern or a URL names.

use std::collections::{HashSet, VecDeque};
use std::fs::DirEntry;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use serac_core::ErrorKind;
use serac_lake::{Storage, download_url};
use serac_spark::{Error, Result};

use super::found::{FoundFile, Place};
use super::pattern::{Pattern, is_hidden};
use crate::Access;
use crate::blocking::on_thread;

const ENTRIES_OF_A_THREAD: usize = 128;

pub(super) struct Listing {
    /// Where the pattern begins.
    pub folder: String,
    /// In the order of their paths.
    pub files: Vec<FoundFile>,
}

pub(super) fn is_on_the_web(location: &str) -> bool {
    location.starts_with("http://") || location.starts_with("https://")
}

/// The files of all the locations, each once, whatever paths or links name it. If they lie in a `folder`, the
/// folders below that one give them values.
pub async fn find(access: &Access, locations: &[String], folder: Option<&str>) -> Result<Vec<FoundFile>> {
    let mut files = Vec::new();
    for location in locations {
        files.extend(list(access, location).await?.files);
    }
    if let Some(folder) = folder {
        let folder = folder.into();
        files.iter_mut().for_each(|file| file.start_from(&folder));
    }
    let named = files.len();
    let mut seen = HashSet::new();
    files.retain(|file| match file.place {
        Place::Disk(device, inode) => seen.insert(format!("{device}:{inode}")),
        _ => seen.insert(file.listed.location.clone()),
    });
    if files.len() < named {
        (access.notify)("a file that is named more than once is loaded once".into());
    }
    Ok(files)
}

pub(super) async fn list(access: &Access, written: &str) -> Result<Listing> {
    let reaches_host = access.lake.config().reaches_host_files();
    if reaches_host && is_on_the_web(written) {
        let (listed, copy) = download_url(written).await?;
        let shown = listed.location.split('?').next().unwrap_or_default().into();
        let file = FoundFile::remote(listed, &shown, String::new(), Place::Downloaded(copy.into()));
        return Ok(Listing { folder: String::new(), files: vec![file] });
    }
    let is_literal = reaches_host && Path::new(written).exists();
    let pattern = if is_literal { Pattern::literal(written) } else { Pattern::new(written)? };
    let folder = access.resolve(&pattern.base)?;
    let storage = access.lake.storage_for(&folder, &access.catalog)?;
    let mut files = match storage.path_on_disk(&folder)? {
        Some(path) => on_thread(move || on_disk(path, &pattern, reaches_host)).await?,
        None => in_bucket(storage.into(), &folder, &pattern).await?,
    };
    files.par_sort_unstable_by(|a, b| a.below.cmp(&b.below));
    Ok(Listing { folder, files })
}

/// A table's folder has files whose rows are no longer in the table.
fn check_is_no_table(base: &str, path: &str) -> Result<()> {
    let advice = match path {
        _ if path.split('/').any(|name| name == "_delta_log") => "a Delta table; read it as delta.`LOCATION`",
        _ if path.ends_with(".metadata.json") && path.rsplit('/').nth(1) == Some("metadata") => {
            "an Iceberg table; register it with system.register_table"
        }
        _ => return Ok(()),
    };
    Err(Error::invalid(format!("{base} has {path}, so it holds {advice}")))
}

async fn in_bucket(storage: Arc<Storage>, folder: &str, pattern: &Pattern) -> Result<Vec<FoundFile>> {
    let base = pattern.base.as_str().into();
    let found = |listed, below| FoundFile::remote(listed, &base, below, Place::Bucket(storage.clone()));
    let may_be_file = !pattern.has_wildcards() && !pattern.base.ends_with('/') && folder.matches('/').count() > 2;
    // Some stores hold an empty object for each folder.
    if may_be_file && let Some(file) = storage.file_at(folder).await?.filter(|file| file.size > 0) {
        return Ok(vec![found(file, String::new())]);
    }
    let mut files = Vec::new();
    for listed in storage.list(folder).await? {
        let below = listed.location[folder.len() + 1..].to_string();
        let folders = below.rsplit_once('/').into_iter().flat_map(|(folders, _)| folders.split('/'));
        let is_reached = folders.enumerate().all(|(depth, name)| pattern.may_enter(name, depth));
        if is_reached || below.starts_with("_delta_log/") {
            check_is_no_table(folder, &below)?;
        }
        if pattern.matches(&below) && !below.split('/').any(is_hidden) {
            files.push(found(listed, below));
        }
    }
    Ok(files)
}

fn on_disk(root: PathBuf, pattern: &Pattern, follows_links: bool) -> Result<Vec<FoundFile>> {
    let base: Arc<str> = pattern.base.as_str().into();
    let found = root.metadata().map_err(|cause| unlistable(&root, &cause))?;
    if !found.is_dir() {
        return Ok(vec![FoundFile::on_disk(root.to_string_lossy().into(), &base, String::new(), &found)]);
    }
    let folders = VecDeque::from([(root, String::new())]);
    let mut walk = Walk { pattern, base, follows_links, folders, files: Vec::new(), linked: Vec::new() };
    let mut entered = HashSet::new();
    while let Some((folder, below)) = walk.folders.pop_front() {
        if entered.insert(folder.clone()) {
            walk.visit(&folder, &below)?;
        }
    }
    if !walk.linked.is_empty() {
        let mut seen: HashSet<_> = walk.files.iter().map(|file| file.listed.location.clone()).collect();
        walk.files.extend(walk.linked.into_iter().filter(|file| seen.insert(file.listed.location.clone())));
    }
    Ok(walk.files)
}

/// It keeps each file's real path, so that a file with two names counts once.
struct Walk<'a> {
    pattern: &'a Pattern,
    base: Arc<str>,
    follows_links: bool,
    /// Each with its path below the base. Those that a link leads to come last.
    folders: VecDeque<(PathBuf, String)>,
    files: Vec<FoundFile>,
    linked: Vec<FoundFile>,
}

/// What an entry of a folder is, and whether a link leads to it.
enum Seen {
    Folder(PathBuf, String, bool),
    File(FoundFile, bool),
    Other,
}

impl Walk<'_> {
    fn visit(&mut self, folder: &Path, below: &str) -> Result<()> {
        let entries = match std::fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
            entries => entries.map_err(|cause| unlistable(folder, &cause))?,
        };
        let seen: Vec<_> = entries.par_iter().with_min_len(ENTRIES_OF_A_THREAD).map(|it| self.see(it, below)).collect();
        for seen in seen {
            match seen? {
                Seen::Folder(path, below, true) => self.folders.push_back((path, below)),
                Seen::Folder(path, below, false) => self.folders.push_front((path, below)),
                Seen::File(file, true) => self.linked.push(file),
                Seen::File(file, false) => self.files.push(file),
                Seen::Other => {}
            }
        }
        Ok(())
    }

    fn see(&self, entry: &DirEntry, below: &str) -> Result<Seen> {
        let name = entry.file_name();
        let name = name.to_string_lossy();
        let path = [below, &name].concat();
        check_is_no_table(&self.base, &path)?;
        if is_hidden(&name) {
            return Ok(Seen::Other);
        }
        match self.examine(entry, path, self.pattern.may_enter(&name, below.matches('/').count())) {
            // It was renamed or removed just now, or it is a link to nothing.
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Seen::Other),
            seen => seen.map_err(|cause| unlistable(&entry.path(), &cause)),
        }
    }

    fn examine(&self, entry: &DirEntry, below: String, may_enter: bool) -> io::Result<Seen> {
        let is_link = entry.file_type()?.is_symlink();
        let is_match = self.pattern.matches(&below);
        if !(is_match || may_enter) || (is_link && !self.follows_links) {
            return Ok(Seen::Other);
        }
        let real = if is_link { entry.path().canonicalize()? } else { entry.path() };
        let found = if is_link { real.metadata()? } else { entry.metadata()? };
        if found.is_dir() {
            return Ok(Seen::Folder(real, below + "/", is_link));
        }
        // An empty file may be one that its writer has only just made.
        if !found.is_file() || !is_match || found.len() == 0 {
            return Ok(Seen::Other);
        }
        let location = real.into_os_string().into_string().map_err(|_| io::Error::other("its name is not UTF-8"))?;
        Ok(Seen::File(FoundFile::on_disk(location, &self.base, below, &found), is_link))
    }
}

fn unlistable(path: &Path, cause: &io::Error) -> Error {
    let kind = if cause.kind() == io::ErrorKind::NotFound { ErrorKind::NotFound } else { ErrorKind::InvalidInput };
    Error::new(kind, format!("cannot list {}: {cause}", path.display()))
}
