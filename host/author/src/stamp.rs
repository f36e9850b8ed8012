//! A digest of a build's inputs, kept at the end of the component.
//!
//! Some toolchains take many seconds and never give the same bytes twice. The stamp lets `serac build` skip a needless
//! build, and lets a server tell that two uploads are one version. So it must cover every input, and must not depend
//! on a path, the time or the machine.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::error::cannot;
use crate::{Error, Result};

const SECTION: &str = "serac-build-inputs";

#[derive(Clone)]
pub(crate) struct Stamp(Sha256);

impl Stamp {
    /// `toolchain` gives the version of all that shapes the component and is not added later.
    pub(crate) fn new(toolchain: &str) -> Self {
        Self(Sha256::new_with_prefix(Sha256::digest(toolchain)))
    }

    /// Adds the bytes of the files under a folder, and their paths within it. Links are followed.
    ///
    /// `wanted` gets the whole path of each file and folder. A folder without wanted files does not count.
    pub(crate) fn add_folder(&mut self, folder: &Path, wanted: impl Fn(&Path) -> bool) -> Result<()> {
        let walk = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name();
        let mut files = Sha256::new();
        for entry in walk.into_iter().filter_entry(|entry| wanted(entry.path())) {
            let entry = match entry {
                Ok(entry) => entry,
                // A broken link is an error before the filter sees it.
                Err(error) if error.path().is_some_and(|path| !wanted(path)) => continue,
                Err(error) => return Err(Error(format!("cannot read {}: {error}", folder.display()))),
            };
            if entry.file_type().is_file() {
                let path = entry.path();
                let name = path.strip_prefix(folder).unwrap_or(path);
                files.update(Sha256::digest(name.as_os_str().as_encoded_bytes()));
                files.update(file_digest(path).map_err(cannot("read", path))?);
            }
        }
        self.0.update(files.finalize());
        Ok(())
    }

    pub(crate) fn add_text(&mut self, text: &str) {
        self.0.update(Sha256::digest(text));
    }

    pub(crate) fn add_file(&mut self, path: &Path) -> Result<()> {
        self.0.update(file_digest(path).map_err(cannot("read", path))?);
        Ok(())
    }

    /// A WebAssembly custom section, which must be the component's last.
    pub(crate) fn into_section(self) -> Vec<u8> {
        custom_section(SECTION, &self.0.finalize())
    }
}

pub(crate) fn custom_section(name: &str, content: &[u8]) -> Vec<u8> {
    let name = [&leb128(name.len()), name.as_bytes()].concat();
    [&[0], &*leb128(name.len() + content.len()), &name, content].concat()
}

fn leb128(mut number: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
    bytes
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

    fn stamp_of(toolchain: &str, files: &[(&str, &str)]) -> Vec<u8> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            write(&folder.path().join(name), text).unwrap();
        }
        let mut stamp = Stamp::new(toolchain);
        stamp.add_folder(folder.path(), |path| !path.ends_with("log")).unwrap();
        stamp.into_section()
    }

    #[test]
    fn a_section_gives_its_size_and_its_names() {
        assert_eq!(custom_section("ab", b"c"), b"\0\x04\x02abc");
        assert_eq!(custom_section("ab", &[7; 297])[..6], *b"\0\xac\x02\x02ab");
    }

    #[test]
    fn only_the_toolchain_and_the_wanted_files_change_the_stamp() {
        let first = stamp_of("1", &[("src/a", "x")]);
        assert_eq!(stamp_of("1", &[("src/a", "x")]), first);
        assert_eq!(stamp_of("1", &[("src/a", "x"), ("runs/log", "y"), ("log/b", "z")]), first);
        assert_ne!(stamp_of("2", &[("src/a", "x")]), first);
        assert_ne!(stamp_of("1", &[("src/a", "y")]), first);
        assert_ne!(stamp_of("1", &[("src/b", "x")]), first);
        assert_ne!(stamp_of("1", &[("src/a", "x"), ("empty", "")]), first);
    }
}
