//! Temporary copies of files that must be read from a disk.

use std::io::Write;

use chrono::Utc;
use futures::TryStreamExt;
use object_store::GetOptions;
use serac_core::{Error, ErrorKind, Result, digest};
use sha2::{Digest, Sha256};
use tempfile::{NamedTempFile, TempPath};

use super::{Listed, Storage, failed};
use crate::connect::{REQUEST_TIMEOUT, causes};
use crate::error::Redacted;

impl Storage {
    /// It fails unless the object is still the one that was listed.
    pub async fn download(&self, file: &Listed) -> Result<TempPath> {
        let failure = |error| match error {
            object_store::Error::Precondition { .. } => {
                ErrorKind::Storage.error(format!("{} changed while it was being read", file.location))
            }
            other => failed("read", &file.location, other),
        };
        let (store, path) = self.resolve(&file.location).await?;
        let options = GetOptions { if_match: file.tag.clone(), ..GetOptions::default() };
        let mut parts = store.get_opts(&path, options).await.map_err(failure)?.into_stream();
        let mut copy = NamedTempFile::new().map_err(no_room)?;
        while let Some(bytes) = parts.try_next().await.map_err(failure)? {
            self.volume.count_read(bytes.len());
            copy.write_all(&bytes).map_err(no_room)?;
        }
        Ok(copy.into_temp_path())
    }
}

/// A file on the web. Its location has a digest in place of the URL's user and query, which may be secret.
pub async fn download_url(url: &str) -> Result<(Listed, TempPath)> {
    let parsed = url::Url::parse(url).map_err(|error| ErrorKind::InvalidInput.error(format!("bad URL: {error}")))?;
    let shown = format!("{}{}", parsed.origin().ascii_serialization(), parsed.path());
    let failure = |error: reqwest::Error| {
        let is_passing = error.status().is_none_or(|status| status.is_server_error());
        let kind = if is_passing { ErrorKind::Storage } else { ErrorKind::NotFound };
        kind.error(format!("cannot read {shown}: {}", causes(&error.without_url())))
    };
    let client = reqwest::Client::builder().connect_timeout(REQUEST_TIMEOUT).read_timeout(REQUEST_TIMEOUT);
    let answer = client.build().map_err(failure)?.get(parsed.clone()).send().await.map_err(failure)?;
    let mut answer = answer.error_for_status().map_err(failure)?;
    let mut copy = NamedTempFile::new().map_err(no_room)?;
    let mut content = Sha256::new();
    let mut size = 0;
    while let Some(bytes) = answer.chunk().await.map_err(failure)? {
        size += bytes.len() as u64;
        content.update(&bytes);
        copy.write_all(&bytes).map_err(no_room)?;
    }
    let query = parsed.query().map(|query| format!("?{}", digest(query.as_bytes()))).unwrap_or_default();
    let tag = Some(hex::encode(content.finalize()));
    Ok((Listed { location: format!("{shown}{query}"), size, modified: Utc::now(), tag }, copy.into_temp_path()))
}

fn no_room(error: std::io::Error) -> Error {
    ErrorKind::Storage.error(format!("cannot write a temporary file: {error}"))
}
