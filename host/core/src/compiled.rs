//! The names in a folder of compiled components, which the sandbox fills and a server tidies.

use std::fs;
use std::path::Path;

/// What the name of each entry for this component begins with.
pub fn entry_prefix(digest: &str) -> String {
    format!("{}-", digest.replace(':', "-"))
}

/// Removes the oldest entries until the rest fit. The newest always stays.
pub fn trim_compiled(folder: &Path, most_bytes: u64) {
    let described = |entry: fs::DirEntry| {
        let is_entry = entry.file_name().to_string_lossy().starts_with("sha256-");
        let file = entry.metadata().ok().filter(|_| is_entry)?;
        Some((file.modified().ok()?, file.len(), entry.path()))
    };
    let mut entries: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(described).collect();
    entries.sort();
    let mut total: u64 = entries.iter().map(|(_, bytes, _)| bytes).sum();
    entries.pop();
    for (_, bytes, path) in entries {
        if total > most_bytes && fs::remove_file(path).is_ok() {
            total -= bytes;
        }
    }
}

/// Removes a component's machine code from a cache folder, whichever engine made it. What stays behind harms nothing.
pub fn forget_compiled(folder: &Path, digest: &str) {
    let prefix = entry_prefix(digest);
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(&prefix) {
            _ = fs::remove_file(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;

    #[test]
    fn the_oldest_entries_go_first_and_other_files_stay() {
        let folder = tempfile::tempdir().unwrap();
        for (name, second) in [("other", 0), ("sha256-b", 1), ("sha256-c", 2), ("sha256-a", 3)] {
            let file = fs::File::create(folder.path().join(name)).unwrap();
            file.set_len(10).unwrap();
            file.set_modified(UNIX_EPOCH + Duration::from_secs(second)).unwrap();
        }
        let left = || ["other", "sha256-b", "sha256-c", "sha256-a"].map(|name| folder.path().join(name).exists());
        trim_compiled(folder.path(), 20);
        assert_eq!(left(), [true, false, true, true]);
        trim_compiled(folder.path(), 0);
        assert_eq!(left(), [true, false, false, true]);
    }
}
