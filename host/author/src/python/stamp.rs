//! A digest of a build's inputs, kept at the end of the component.
//!
//! componentize-py takes many seconds and never gives the same bytes twice, so a needless build would also make Serac
//! compile the component again.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use sha2::{Digest, Sha256};

use super::toolchain;
use crate::Result;
use crate::error::cannot;

const SECTION: &str = "serac-build-inputs";

/// A WebAssembly custom section. It covers data files too, since a module may read them when it is imported.
pub(super) fn of(project: &Path, stage: &Path) -> Result<Vec<u8>> {
    let is_input = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if path.is_dir() {
            !(name.starts_with('.') || name == "__pycache__" || path == project.join("tests") || is_environment(path))
        } else {
            !name.ends_with(".wasm")
        }
    };
    // These name the stage, which is a new folder each time.
    let is_staged_input = |path: &Path| !["direct_url.json", "RECORD"].iter().any(|name| path.ends_with(name));
    let mut hasher = Sha256::new_with_prefix(toolchain::VERSION);
    hasher.update(folder_digest(project, &is_input)?);
    hasher.update(folder_digest(stage, &is_staged_input)?);

    let content = [&[SECTION.len() as u8], SECTION.as_bytes(), &hasher.finalize()].concat();
    // Both lengths are below 128, where LEB128 is a plain byte.
    Ok([vec![0, content.len() as u8], content].concat())
}

fn is_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").exists()
}

fn folder_digest(folder: &Path, wanted: &dyn Fn(&Path) -> bool) -> Result<Vec<u8>> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.collect::<io::Result<Vec<_>>>());
    let mut entries = entries.map_err(cannot("read", folder))?;
    entries.retain(|entry| wanted(&entry.path()));
    entries.sort_by_key(fs::DirEntry::file_name);
    let mut hasher = Sha256::new();
    for entry in entries {
        let path = entry.path();
        let kind = entry.file_type().map_err(cannot("read", &path))?;
        hasher.update(Sha256::digest(entry.file_name().as_encoded_bytes()));
        if kind.is_dir() {
            hasher.update(folder_digest(&path, wanted)?);
        } else if kind.is_file() {
            hasher.update(file_digest(&path).map_err(cannot("read", &path))?);
        } else if let Ok(target) = fs::read_link(&path) {
            // The build cannot follow a link out of the project.
            hasher.update(Sha256::digest(target.as_os_str().as_encoded_bytes()));
        }
    }
    Ok(hasher.finalize().to_vec())
}

fn file_digest(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = BufReader::new(File::open(path)?);
    let mut hasher = Sha256::new();
    while let piece @ [_, ..] = file.fill_buf()? {
        hasher.update(piece);
        let length = piece.len();
        file.consume(length);
    }
    Ok(hasher.finalize().to_vec())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::embedded::write;

    #[test]
    fn only_what_can_reach_the_component_changes_the_stamp() {
        let root = tempfile::tempdir().unwrap();
        for file in ["project/task.py", "stage/sdk.py"] {
            write(&root.path().join(file), "first").unwrap();
        }
        let stamp = || of(&root.path().join("project"), &root.path().join("stage")).unwrap();
        for (file, counts) in [
            ("project/task.py", true),
            ("project/data/rates.csv", true),
            ("project/data/tests/helper.py", true),
            ("stage/sdk.py", true),
            ("project/tests/case/source.csv", false),
            ("project/project.wasm", false),
            ("project/.serac/catalog.db", false),
            ("project/__pycache__/task.pyc", false),
            ("project/env/pyvenv.cfg", false),
        ] {
            let before = stamp();
            write(&root.path().join(file), "other").unwrap();
            assert_eq!(stamp() != before, counts, "{file}");
        }
    }
}
