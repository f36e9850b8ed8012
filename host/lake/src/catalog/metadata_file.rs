//! The metadata files of tables and views, for catalogs that only point at them.

use std::collections::HashSet;
use std::io::Read;

use bytes::Bytes;
use serac_core::{Error, ErrorKind, Result};
use uuid::Uuid;

use crate::error::{Redacted, corrupt};
use crate::metadata::folders::metadata_folder;
use crate::properties::{AUTOMATIC_PROPERTY, GC_PROPERTY};
use crate::secrets::hidden;
use crate::view::metadata::ViewMetadata;
use crate::{Metadata, Staging, Storage, Stored, TableChange};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub(crate) async fn read(storage: &Storage, location: &str) -> Result<Metadata> {
    read_with(storage, location, "table", Metadata::parse).await
}

pub(crate) async fn read_view(storage: &Storage, location: &str) -> Result<ViewMetadata> {
    read_with(storage, location, "view", |json| ViewMetadata::parse(json)).await
}

async fn read_with<T>(storage: &Storage, location: &str, subject: &str, parse: fn(&Bytes) -> Result<T>) -> Result<T> {
    let mut bytes = storage.read(location).await?;
    let unreadable = |error: Error| {
        let location = hidden(location.into());
        error.context(format!("{location} is not Iceberg {subject} metadata that Serac can read")).with_file(location)
    };
    if bytes.starts_with(&GZIP_MAGIC) {
        let mut plain = Vec::new();
        flate2::read::MultiGzDecoder::new(&*bytes).read_to_end(&mut plain).map_err(corrupt).map_err(unreadable)?;
        bytes = plain.into();
    }
    parse(&bytes).map_err(unreadable)
}

pub(super) async fn write(staging: &Staging, change: &TableChange) -> Result<Stored> {
    let base = change.base.as_ref().map(|base| base.location.as_str());
    let (location, bytes) = write_next(staging, &metadata_folder(&change.next), base, change.next.to_json()).await?;
    let mut metadata = (*change.next).clone();
    metadata.bytes = bytes;
    Ok(Stored { location, metadata: metadata.into() })
}

/// Writes the metadata file that follows `base` durably, and returns its location and size.
pub(super) async fn write_next(
    staging: &Staging,
    folder: &str,
    base: Option<&str>,
    json: serde_json::Result<Vec<u8>>,
) -> Result<(String, usize)> {
    let number = base.map_or(0, |base| version_of(base).saturating_add(1));
    let location = format!("{folder}/{number:05}-{}.metadata.json", Uuid::now_v7());
    let json = json.map_err(|error| ErrorKind::Internal.error(error.to_string()))?;
    let bytes = json.len();
    staging.write(&location, json).await?;
    staging.sync().await?;
    Ok((location, bytes))
}

/// The metadata files that a change drops from the table's log, and that are ours to delete.
pub(super) fn outdated(change: &TableChange) -> Vec<String> {
    let flag = |key| change.next.properties().get(key).map(|value: &String| value.trim().eq_ignore_ascii_case("true"));
    let is_wanted = flag("write.metadata.delete-after-commit.enabled");
    if flag(GC_PROPERTY) == Some(false) || is_wanted.or(flag(AUTOMATIC_PROPERTY)) == Some(false) {
        return Vec::new();
    }
    let kept: HashSet<_> = change.next.metadata_log().iter().map(|entry| &entry.metadata_file).collect();
    let logged = change.base.iter().flat_map(|base| base.metadata.metadata_log()).map(|entry| &entry.metadata_file);
    // Another engine's file may be what some other catalog still points at.
    logged.filter(|file| !kept.contains(file) && (is_wanted == Some(true) || is_ours(file))).cloned().collect()
}

/// Other engines name theirs with random UUIDs.
fn is_ours(location: &str) -> bool {
    uuid_in(location).is_some_and(|id| id.get_version_num() == 7)
}

pub(super) fn uuid_in(location: &str) -> Option<Uuid> {
    let (_, id) = location.rsplit('/').next()?.strip_suffix(".metadata.json")?.split_once('-')?;
    Uuid::try_parse(id).ok()
}

/// Reads both `00003-<uuid>.metadata.json` and Hadoop's `v3.metadata.json`.
fn version_of(location: &str) -> u64 {
    let name = location.rsplit('/').next().unwrap_or_default().trim_start_matches('v');
    name.split(['-', '.']).next().and_then(|digits| digits.parse().ok()).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn versions_are_read_from_both_naming_schemes() {
        assert_eq!(super::version_of("/t/metadata/00012-ab-cd.metadata.json"), 12);
        assert_eq!(super::version_of("/t/metadata/v3.metadata.json"), 3);
        assert_eq!(super::version_of("/t/metadata/other.json"), 0);
    }
}
