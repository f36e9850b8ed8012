//! The names in a folder of compiled components, which the sandbox fills and a server tidies.

use std::fs;
use std::path::Path;

/// What the name of each entry for this component begins with.
pub fn entry_prefix(digest: &str) -> String {
    format!("{}-", digest.replace(':', "-"))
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
