//! A temporary folder with all that goes into a component.

use std::path::{Path, PathBuf};
use std::{env, fs};

use tempfile::TempDir;
use walkdir::WalkDir;

use crate::error::cannot;
use crate::stamp::custom_section;
use crate::{Error, Language, Result};

pub(super) struct Stage(TempDir);

impl Stage {
    pub(super) fn new() -> Result<Self> {
        let stage = Self(tempfile::tempdir().map_err(cannot("create a folder in", &env::temp_dir()))?);
        for folder in [stage.project(), stage.packages()] {
            fs::create_dir_all(&folder).map_err(cannot("create", &folder))?;
        }
        Ok(stage)
    }

    pub(super) fn root(&self) -> &Path {
        self.0.path()
    }

    /// The project's files that the component holds.
    pub(super) fn project(&self) -> PathBuf {
        self.root().join("project")
    }

    pub(super) fn sdk(&self) -> PathBuf {
        self.root().join(Language::Python.folder())
    }

    pub(super) fn environment(&self) -> PathBuf {
        self.root().join("environment")
    }

    pub(super) fn packages(&self) -> PathBuf {
        self.environment().join("lib/site-packages")
    }

    pub(super) fn wit(&self) -> PathBuf {
        self.root().join("wit")
    }

    /// The component's files, at the paths of the SDK's `_component/folders.py`.
    pub(super) fn file_sections(&self) -> Result<Vec<u8>> {
        let mut sections = Vec::new();
        for (mount, folder) in [("/0", self.project()), ("/1", self.sdk()), ("/2", self.packages())] {
            for name in file_names(&folder)? {
                let path = folder.join(&name);
                let content = fs::read(&path).map_err(cannot("read", &path))?;
                sections.extend(custom_section(&format!("serac-file:{mount}/{name}"), &content));
            }
        }
        Ok(sections)
    }
}

/// The paths of the files under a folder, from that folder, in order.
pub(super) fn file_names(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let entry = entry.map_err(|error| Error(format!("cannot read {}: {error}", folder.display())))?;
        if entry.file_type().is_file() {
            let path = entry.path().strip_prefix(folder).unwrap_or(entry.path());
            let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
            names.push(parts.join("/"));
        }
    }
    Ok(names)
}

pub(super) fn copy(from: &Path, to: &Path) -> Result<()> {
    if let Some(parent) = to.parent() {
        fs::create_dir_all(parent).map_err(cannot("create", parent))?;
    }
    fs::copy(from, to).map(drop).map_err(cannot("copy", from))
}
