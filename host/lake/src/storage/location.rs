//! What an Iceberg location names. Locations are plain strings, not URLs: nothing in them is percent-decoded.

use std::fmt;
use std::path::PathBuf;

use object_store::path::Path;
use serac_core::{ErrorKind, Result};

use crate::error::Redacted;

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(super) enum Cloud {
    S3,
    Google,
    Azure,
}

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(super) struct Bucket {
    pub cloud: Cloud,
    /// On Azure, `container@host`.
    pub name: String,
}

/// Equal for all spellings of one place.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Location {
    /// `None` on this machine's disk.
    pub(super) bucket: Option<Bucket>,
    /// With no slash at its end. On disk, it has none at its start either.
    pub(super) key: String,
}

impl Location {
    pub(crate) fn parse(location: &str) -> Result<Self> {
        let invalid =
            |cause: &dyn fmt::Display| ErrorKind::InvalidInput.error(format!("bad location {location}: {cause}"));
        if let Some(path) = ["file://localhost/", "file:/", "/"].iter().find_map(|prefix| location.strip_prefix(prefix))
        {
            let path = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/");
            Path::parse(&path).map_err(|error| invalid(&error))?;
            return Ok(Self { bucket: None, key: path });
        }
        let (scheme, rest) = location.split_once("://").unwrap_or_default();
        let cloud = match scheme {
            "s3" | "s3a" | "s3n" => Cloud::S3,
            "gs" | "gcs" => Cloud::Google,
            "abfs" | "abfss" | "wasb" | "wasbs" => Cloud::Azure,
            _ => {
                return Err(ErrorKind::Unsupported.error(format!(
                    "cannot reach {location}: only absolute paths and file:, s3:, gs: and abfss: locations are supported. \
                     If the files were copied elsewhere, map the prefix under [storage.relocate] in serac.toml"
                )));
            }
        };
        let (name, path) = rest.split_once('/').unwrap_or((rest, ""));
        if !is_host_like(name) {
            return Err(invalid(&"that is no bucket's name"));
        }
        Ok(Self { bucket: Some(Bucket { cloud, name: name.into() }), key: path.trim_end_matches('/').into() })
    }

    /// A root has no part that is empty, `.` or `..`.
    pub(crate) fn parse_root(root: &str) -> Result<Self> {
        let place = Self::parse(root.trim_end_matches('/'))?;
        place.path()?;
        Ok(place)
    }

    /// Fails unless object_store can name exactly this key.
    pub(crate) fn path(&self) -> Result<Path> {
        let path = Path::parse(&self.key).ok().filter(|path| path.as_ref() == self.key);
        path.ok_or_else(|| {
            ErrorKind::Unsupported.error("its path has a control character, or a part that is empty, `.` or `..`")
        })
    }

    pub(super) fn has_dot_part(&self) -> bool {
        self.key.split('/').any(|part| matches!(part, "." | ".."))
    }

    /// Whether `other` is this place or lies below it. Parts are compared whole, and none of them is `..`.
    pub(crate) fn holds(&self, other: &Self) -> bool {
        let rest = other.key.strip_prefix(&self.key);
        let is_below = rest.is_some_and(|rest| self.key.is_empty() || rest.is_empty() || rest.starts_with('/'));
        self.bucket == other.bucket && is_below && !other.has_dot_part()
    }

    pub(crate) fn on_disk(&self) -> Option<PathBuf> {
        self.bucket.is_none().then(|| format!("/{}", self.key).into())
    }
}

/// Whether text can go into a URL's authority as it is.
pub(crate) fn is_host_like(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.@".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_place_are_equal() {
        let parse = |location| Location::parse(location).unwrap();
        assert_eq!(parse("s3a://b/x/y"), parse("s3://b/x/y"));
        assert_eq!(parse("file:/x//y"), parse("/x/y"));
        assert_ne!(parse("gs://b/x"), parse("s3://b/x"));
        assert_ne!(parse("s3://b/x//y"), parse("s3://b/x/y"));
        for odd in ["s3://b//x", "s3://b/x//y", "s3://b/x/../y"] {
            assert!(parse(odd).path().is_err(), "{odd}");
        }
        for bad in ["hdfs://b/x", "x/y", "s3:///x", "s3://a b/x"] {
            assert!(Location::parse(bad).is_err(), "{bad}");
        }
    }
}
