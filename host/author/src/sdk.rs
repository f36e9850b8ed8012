//! A project's own copy of the SDK.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::error::cannot;
use crate::{Error, Language, Result, embedded};

pub(crate) const FOLDER: &str = ".serac-sdk";

/// Brings the copy in line with this binary, if the project has one or its manifest refers to one.
pub(crate) fn refresh(project: &Path, language: Language) -> Result<()> {
    let manifest = project.join(language.manifest());
    let copy = project.join(FOLDER);
    if copy.exists() || fs::read_to_string(&manifest).map_err(cannot("read", &manifest))?.contains(FOLDER) {
        unpack(&copy, language)?;
    }
    Ok(())
}

/// Writes one language's SDK to a folder under `parent`, and returns that folder.
pub(crate) fn unpack(parent: &Path, language: Language) -> Result<PathBuf> {
    let root = parent.join(language.folder());
    let mut current = HashSet::new();
    for (name, text) in embedded::files(&format!("sdk/{}", language.folder())) {
        let path = root.join(name);
        if name.ends_with("Cargo.toml") {
            embedded::write(&path, &as_dependency(text)?)?;
        } else {
            embedded::write(&path, text)?;
        }
        current.insert(path);
    }
    remove_others(&root, &current)?;
    Ok(root)
}

/// Drops the parts of a manifest that name files and workspaces of Serac's repository.
fn as_dependency(manifest: &str) -> Result<String> {
    let mut table: toml::Table =
        manifest.parse().map_err(|error| Error(format!("the embedded SDK's manifest is damaged: {error}")))?;
    for key in ["workspace", "dev-dependencies", "test", "example", "bench", "profile"] {
        table.remove(key);
    }
    if let Some(toml::Value::Table(package)) = table.get_mut("package") {
        package.remove("workspace");
    }
    Ok(table.to_string())
}

/// Another version's file could shadow a module of this one. Links are removed, never followed.
fn remove_others(folder: &Path, current: &HashSet<PathBuf>) -> Result<()> {
    for entry in fs::read_dir(folder).map_err(cannot("read", folder))? {
        let entry = entry.map_err(cannot("read", folder))?;
        let path = entry.path();
        let is_folder = entry.file_type().map_err(cannot("read", &path))?.is_dir();
        let is_current = current.iter().any(|file| file.starts_with(&path));
        match (is_current, is_folder) {
            (true, true) => remove_others(&path, current)?,
            (true, false) => {}
            (false, true) => fs::remove_dir_all(&path).map_err(cannot("remove", &path))?,
            (false, false) => fs::remove_file(&path).map_err(cannot("remove", &path))?,
        }
    }
    Ok(())
}
