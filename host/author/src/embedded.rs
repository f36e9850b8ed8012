//! The SDKs and the templates, compiled into the binary so that no checkout or registry is needed.

use std::fs;
use std::path::Path;

use crate::Result;
use crate::error::cannot;

const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// The files under one of this crate's folders: each one's path within it, and its text.
pub(crate) fn files(folder: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    FILES.iter().filter_map(move |(path, text)| Some((path.strip_prefix(folder)?.strip_prefix('/')?, *text)))
}

/// Leaves a file alone if it already has this text, since cargo rebuilds by modification time.
pub(crate) fn write(path: &Path, text: &str) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent).map_err(cannot("create", parent))?;
    }
    fs::write(path, text).map_err(cannot("write", path))
}
