//! What a task's folder says about it.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::cannot;
use crate::{Error, Language, Result};

pub(crate) struct Project {
    /// Absolute, since tools run in other working folders.
    pub(crate) folder: PathBuf,
    name: String,
}

impl Project {
    /// The folder must exist.
    pub(crate) fn at(given: &Path) -> Result<Self> {
        let folder = fs::canonicalize(given).map_err(cannot("open", given))?;
        if !folder.is_dir() {
            return Err(Error(format!("{} is not a folder; give the folder that holds the task", given.display())));
        }
        let name = given.file_name().or(folder.file_name()).and_then(|name| name.to_str()).ok_or_else(|| {
            Error(format!("cannot name a component after {}; use a folder with a UTF-8 name", given.display()))
        })?;
        Ok(Self { name: name.to_owned(), folder })
    }

    pub(crate) fn component_name(&self) -> String {
        format!("{}.wasm", self.name)
    }

    /// The folder's name, changed as far as cargo and pip need.
    pub(crate) fn package_name(&self) -> String {
        let lower = self.name.to_ascii_lowercase();
        let words: Vec<_> = lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let name = words.join("-");
        let taken = ["serac-sdk", "serde", "std", "core", "alloc", "test", "self", "crate", "super"];
        match name.chars().next() {
            None => "task".into(),
            Some(first) if first.is_ascii_digit() || taken.contains(&name.as_str()) => format!("task-{name}"),
            Some(_) => name,
        }
    }

    pub(crate) fn language(&self) -> Result<Language> {
        let is_present = |language: &Language| self.folder.join(language.manifest()).is_file();
        let present: Vec<_> = Language::ALL.into_iter().filter(is_present).collect();
        let folder = self.folder.display();
        match present[..] {
            [] => Err(Error(format!(
                "{folder} has no Cargo.toml, pyproject.toml or package.json; start a component with `serac new`"
            ))),
            // Projects in other languages keep a package.json for their tools.
            [language] | [language, Language::TypeScript] => Ok(language),
            _ => Err(Error(format!(
                "{folder} has both Cargo.toml and pyproject.toml, so its language is unclear; move one of them"
            ))),
        }
    }
}
