//! Where a spec or a component is read from: a path or a URL, which may be pinned to a digest.

use std::fmt;
use std::path::Path;

use serac_core::{Error, ErrorKind, Result, digest};
use serac_lake::Lake;

const PIN: &str = "@sha256:";

#[derive(Clone, Debug)]
pub struct Location {
    path: String,
    digest: Option<String>,
}

impl Location {
    pub fn new(written: &str) -> Self {
        match written.rsplit_once(PIN) {
            Some((path, digest)) => {
                Self { path: path.into(), digest: Some(format!("sha256:{}", digest.to_lowercase())) }
            }
            None => Self { path: written.into(), digest: None },
        }
    }

    /// Without the pin.
    pub fn path(&self) -> &str {
        &self.path
    }

    fn is_url(&self) -> bool {
        self.path.contains("://")
    }

    /// The same location as a pattern of files, in which no character of it is a wildcard.
    pub fn as_pattern(&self) -> Self {
        let literal = |letter| if "*?[{".contains(letter) { format!("[{letter}]") } else { String::from(letter) };
        Self { path: self.path.chars().map(literal).collect(), digest: None }
    }

    /// What this file means when it names another.
    pub fn sibling(&self, written: &str) -> Self {
        let other = Self::new(written);
        if other.is_url() || other.path.starts_with('/') {
            return other;
        }
        if !self.is_url() {
            return other.in_folder(Path::new(&self.path).parent().unwrap_or(Path::new("")));
        }
        // A bucket has no `..` of its own.
        let mut parts: Vec<_> = self.path.split('/').collect();
        parts.pop();
        for part in other.path.split('/').filter(|part| *part != ".") {
            if part == ".." && parts.len() > 3 { _ = parts.pop() } else { parts.push(part) }
        }
        Self { path: parts.join("/"), ..other }
    }

    #[must_use]
    pub fn in_folder(self, folder: &Path) -> Self {
        if self.is_url() { self } else { Self { path: folder.join(&self.path).to_string_lossy().into(), ..self } }
    }

    pub async fn read(&self, lake: &Lake) -> Result<Vec<u8>> {
        if self.is_url() { self.checked(lake.fetch(&self.path).await?.into()) } else { self.read_here() }
    }

    pub fn read_here(&self) -> Result<Vec<u8>> {
        let bytes = std::fs::read(&self.path).map_err(|cause| {
            let is_missing = cause.kind() == std::io::ErrorKind::NotFound;
            Error::new(
                if is_missing { ErrorKind::NotFound } else { ErrorKind::InvalidInput },
                format!("cannot read {self}: {cause}"),
            )
        });
        self.checked(bytes?)
    }

    pub async fn read_text(&self, lake: &Lake) -> Result<String> {
        serac_ingest::decode_text(&self.path, self.read(lake).await?)
    }

    fn checked(&self, bytes: Vec<u8>) -> Result<Vec<u8>> {
        match self.digest.as_ref().map(|pinned| (pinned, digest(&bytes))) {
            Some((pinned, found)) if *pinned != found => {
                Err(Error::invalid(format!("{self} is pinned to {pinned}, and its digest is {found}")))
            }
            _ => Ok(bytes),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)
    }
}
