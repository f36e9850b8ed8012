//! What the imports looked at in the project's folder, as the SDK reports it.
//!
//! An import may read any file there, so the stamp must cover those that it did read, and no others. The component
//! keeps their names, by which the next build can tell if anything has changed.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};

use super::files::{Selection, is_leftover};
use super::private;
use crate::error::cannot;
use crate::stamp::{Stamp, custom_section};
use crate::{Error, Result};

const SECTION: &str = "serac-build-reads";
const REPORT: &str = "reads.json";

/// Paths from the project's folder. They need not exist.
#[derive(Deserialize, Serialize)]
pub(super) struct Reads {
    opened: BTreeSet<String>,
    probed: BTreeSet<String>,
    listed: BTreeSet<String>,
}

impl Reads {
    pub(super) fn reported(sdk: &Path) -> Result<Self> {
        let path = sdk.join(REPORT);
        let report = fs::read(&path).map_err(cannot("read", &path))?;
        Self::parse(&report).ok_or_else(|| Error("the imports looked for a file whose name is not UTF-8".into()))
    }

    /// Undoes [`Self::last_sections`].
    pub(super) fn of_component(component: &[u8]) -> Option<Self> {
        let stamp_length = Stamp::new("").into_section().len();
        let before_stamp = &component[..component.len().checked_sub(stamp_length)?];
        let (before, length) = before_stamp.split_last_chunk()?;
        Self::parse(&before[before.len().checked_sub(u32::from_le_bytes(*length) as usize)?..])
    }

    fn parse(json: &[u8]) -> Option<Self> {
        let reads: Self = serde_json::from_slice(json).ok()?;
        let is_within = |name: &String| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        reads.opened.iter().chain(&reads.probed).chain(&reads.listed).all(is_within).then_some(reads)
    }

    /// Whatever an import reads stays in the snapshot's memory.
    pub(super) fn refuse_private(&self, project: &Path, selection: &Selection) -> Result<()> {
        for name in self.opened.difference(selection.held()).filter(|name| project.join(name).is_file()) {
            if let Some(reason) = private::reason(project, name)? {
                return Err(Error(format!(
                    "an import reads {name}, which {reason}, and its content would stay in the component; give \
                     secrets to a task in its `config`, or name the file in `include` under [tool.serac]"
                )));
            }
        }
        Ok(())
    }

    /// This list, with its length last so that it can be found from the end, and then the stamp.
    pub(super) fn last_sections(&self, project: &Path, mut stamp: Stamp) -> Result<Vec<u8>> {
        let json = serde_json::to_string(self).map_err(|error| Error(error.to_string()))?;
        stamp.add_text(&json);
        for name in self.opened.union(&self.probed) {
            let path = project.join(name);
            if path.is_file() {
                stamp.add_file(&path)?;
            } else {
                stamp.add_text(if path.exists() { "\0folder" } else { "\0missing" });
            }
        }
        for name in &self.listed {
            stamp.add_text(&listing(&project.join(name)));
        }
        let content = [json.as_bytes(), &(json.len() as u32).to_le_bytes()].concat();
        Ok([custom_section(SECTION, &content), stamp.into_section()].concat())
    }
}

fn listing(folder: &Path) -> String {
    let Ok(entries) = fs::read_dir(folder) else { return "\0missing".into() };
    let names = entries.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned());
    let mut names: Vec<_> = names.filter(|name| !is_leftover(name)).collect();
    names.sort();
    names.join("/")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::embedded::write;

    #[test]
    fn only_what_the_imports_looked_at_changes_the_stamp() {
        let project = tempfile::tempdir().unwrap();
        write(&project.path().join("rates.csv"), "first").unwrap();
        let mut reads =
            Reads::parse(br#"{"opened": ["rates.csv"], "probed": ["", "flag"], "listed": ["rules"]}"#).unwrap();
        for (file, counts) in [
            ("rates.csv", true),
            ("flag", true),
            ("rules/a.txt", true),
            ("rules/b.txt", true),
            ("rules/__pycache__/a.pyc", false),
            ("incoming/rows.csv", false),
            ("out.csv", false),
        ] {
            let before = reads.last_sections(project.path(), Stamp::new("1")).unwrap();
            reads = Reads::of_component(&before).unwrap();
            write(&project.path().join(file), "other").unwrap();
            assert_eq!(reads.last_sections(project.path(), Stamp::new("1")).unwrap() != before, counts, "{file}");
        }
    }

    #[test]
    fn another_file_in_the_components_place_has_no_list() {
        for bytes in [&[][..], &[0; 60], &[255; 60]] {
            assert!(Reads::of_component(bytes).is_none());
        }
        assert!(Reads::parse(br#"{"opened": ["../a"], "probed": [], "listed": []}"#).is_none());
    }
}
