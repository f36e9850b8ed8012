//! The Arrow files that come with a script.

use std::path::PathBuf;

use serac_core::{Result, WriteKey};
use serac_source::files::ArrowData;
use serde::Serialize;

#[derive(Clone, Debug, Default)]
pub struct InputFiles {
    /// Each with the name by which statements read it.
    pub data: Vec<(String, PathBuf)>,
    /// One row, with the values of `:name`.
    pub parameters: Option<PathBuf>,
}

impl InputFiles {
    pub fn is_empty(&self) -> bool {
        self.data.is_empty() && self.parameters.is_none()
    }

    /// The key for a request that comes with these files.
    pub async fn write_key(&self, key: Option<&str>, request: &(impl Serialize + Sync)) -> Result<Option<WriteKey>> {
        let Some(key) = key else { return Ok(None) };
        if self.is_empty() {
            return Ok(Some(WriteKey::new(key, request)));
        }
        let data = self.data.iter().map(|(name, path)| (Some(name), path));
        let mut digests = Vec::new();
        for (name, path) in data.chain(self.parameters.iter().map(|path| (None, path))).collect::<Vec<_>>() {
            digests.push((name, ArrowData::digest(path).await?));
        }
        digests.sort();
        Ok(Some(WriteKey::new(key, &(request, digests))))
    }
}
