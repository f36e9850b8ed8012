//! Files on this machine that save work, and can always be made again.
//!
//! An entry is named after all that its content follows from, so it is never stale. It is not synced: its reader must
//! check it, and takes a damaged one for a missing one.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

/// An entry's time of change tells when it was last used, to within this.
const USE_PRECISION: Duration = Duration::from_secs(60 * 60);
const MAX_IDLE: Duration = Duration::from_secs(14 * 24 * 60 * 60);
/// The folder is trimmed about this often for each time that it is filled, and once in this many entries.
const TRIMS: u64 = 64;

#[derive(Debug)]
pub(crate) struct Cache {
    folder: PathBuf,
    pub max_bytes: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct EntryName([u8; 32]);

impl EntryName {
    /// `format` names the kind of entry and its version.
    pub fn new(format: &str, identity: &serde_json::Value) -> Self {
        Self(Sha256::digest(format!("{format} {identity}")).into())
    }

    /// A checksum that the same bytes would not have in another entry, or as another part of this one.
    pub fn checksum(&self, part: u32, bytes: &[u8]) -> u32 {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.number() ^ part);
        hasher.update(bytes);
        hasher.finalize()
    }

    fn number(&self) -> u32 {
        u32::from_le_bytes([self.0[0], self.0[1], self.0[2], self.0[3]])
    }

    fn file_name(&self) -> String {
        hex::encode(self.0) + SUFFIX
    }
}

/// Only files with this ending are ever deleted.
const SUFFIX: &str = ".cached";

impl Cache {
    pub fn new(folder: PathBuf, max_bytes: u64) -> Self {
        Self { folder, max_bytes }
    }

    pub fn open(&self, name: &EntryName) -> Option<File> {
        let file = File::open(self.folder.join(name.file_name())).ok()?;
        if age(&file.metadata().ok()?) > USE_PRECISION {
            _ = file.set_modified(SystemTime::now());
        }
        Some(file)
    }

    /// A file to fill and then [`keep`](Self::keep). Only this user can read it, since it tells of a table's rows.
    pub fn draft(&self) -> io::Result<NamedTempFile> {
        fs::create_dir_all(&self.folder)?;
        tempfile::Builder::new().suffix(SUFFIX).tempfile_in(&self.folder)
    }

    pub fn keep(&self, name: &EntryName, draft: NamedTempFile) -> io::Result<()> {
        let file = draft.persist(self.folder.join(name.file_name()))?;
        // No process knows what others have added, so a name's number stands in for a turn.
        let interval = (self.max_bytes / TRIMS / file.metadata()?.len().max(1)).clamp(1, TRIMS);
        if u64::from(name.number()) % interval == 0 { self.trim() } else { Ok(()) }
    }

    pub fn remove(&self, name: &EntryName) {
        _ = fs::remove_file(self.folder.join(name.file_name()));
    }

    pub fn get(&self, name: &EntryName) -> Option<Bytes> {
        let mut entry = Vec::new();
        self.open(name)?.read_to_end(&mut entry).ok()?;
        let (checksum, bytes) = entry.split_first_chunk::<4>()?;
        (u32::from_le_bytes(*checksum) == name.checksum(0, bytes)).then(|| Bytes::from(entry).slice(4..))
    }

    pub fn put(&self, name: &EntryName, bytes: &[u8]) -> io::Result<()> {
        let mut draft = self.draft()?;
        draft.write_all(&[&name.checksum(0, bytes).to_le_bytes(), bytes].concat())?;
        self.keep(name, draft)
    }

    fn entries(&self) -> io::Result<impl Iterator<Item = fs::DirEntry>> {
        Ok(fs::read_dir(&self.folder)?.flatten().filter(|entry| entry.file_name().to_string_lossy().ends_with(SUFFIX)))
    }

    pub fn clear(&self) -> io::Result<()> {
        let unless_gone = |error: io::Error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) };
        let remove = |entry: fs::DirEntry| fs::remove_file(entry.path()).or_else(unless_gone);
        self.entries().and_then(|mut entries| entries.try_for_each(remove)).or_else(unless_gone)
    }

    /// Deletes idle entries, and those used longest ago that do not fit.
    fn trim(&self) -> io::Result<()> {
        let mut entries: Vec<_> = self
            .entries()?
            .filter_map(|entry| entry.metadata().ok().map(|found| (age(&found), found.len(), entry.path())))
            .collect();
        entries.sort();
        let mut total = 0;
        for (age, length, path) in entries {
            total += length;
            if total > self.max_bytes || age > MAX_IDLE {
                _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

fn age(file: &fs::Metadata) -> Duration {
    file.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(number: u32) -> EntryName {
        EntryName::new("test", &number.into())
    }

    #[test]
    fn a_damaged_or_misplaced_entry_is_missing() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path().into(), 1 << 20);
        let path = |n| folder.path().join(name(n).file_name());
        cache.put(&name(1), b"rows").unwrap();
        assert_eq!(cache.get(&name(1)).unwrap(), "rows");
        fs::copy(path(1), path(2)).unwrap();
        fs::write(path(1), [0; 8]).unwrap();
        assert_eq!((cache.get(&name(1)), cache.get(&name(2))), (None, None));
    }

    #[test]
    fn the_entries_used_longest_ago_make_room_and_other_files_stay() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path().into(), 250);
        fs::write(folder.path().join("notes"), [0; 1000]).unwrap();
        for (number, hours) in [(1, 5), (2, 3)] {
            cache.put(&name(number), &[0; 100]).unwrap();
            cache.open(&name(number)).unwrap().set_modified(SystemTime::now() - USE_PRECISION * hours).unwrap();
        }
        cache.get(&name(1)).unwrap();
        cache.put(&name(3), &[0; 100]).unwrap();
        assert_eq!([1, 2, 3].map(|number| cache.get(&name(number)).is_some()), [true, false, true]);
        assert!(folder.path().join("notes").exists());
    }
}
