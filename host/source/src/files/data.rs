//! Arrow data that comes with a script, for its statements to name.

use std::path::Path;
use std::sync::Arc;

use serac_core::digest_of_reader;
use serac_core::names::Case;
use serac_ingest::{InputFile, arrow_as_parquet};
use serac_spark::{Error, Result};

use super::scan::FileScan;
use super::{FileFormat, FileSet, FoundFile};
use crate::blocking::on_thread;
use crate::rows::Extras;
use crate::{Access, Provider};

/// A copy, so that each statement sees the same rows.
#[derive(Clone, Debug)]
pub struct ArrowData(FoundFile);

fn unreadable(name: &str) -> impl Fn(std::io::Error) -> Error {
    move |cause| Error::invalid(format!("cannot read {name}: {cause}"))
}

impl ArrowData {
    /// Messages call it `name`.
    pub async fn read(name: &str, path: &Path) -> Result<Self> {
        let input = InputFile { name: name.into(), content: path.into(), folder_values: Vec::new() };
        let copy = on_thread(move || Ok(arrow_as_parquet(&input)?)).await?;
        // A folder in its name would give its rows a column.
        Ok(Self(FoundFile::temporary(name.replace('/', "_"), copy).map_err(unreadable(name))?))
    }

    pub async fn digest(path: &Path) -> Result<String> {
        let path = path.to_owned();
        let hash =
            move || std::fs::File::open(&path).and_then(digest_of_reader).map_err(unreadable(&path.to_string_lossy()));
        on_thread(hash).await
    }

    pub async fn rows(&self, access: &Access, case: Case) -> Result<Provider> {
        let mut format = FileFormat::default();
        format.set("format", "parquet")?;
        let set =
            FileSet { access: access.clone(), files: Arc::new([self.0.clone()]), options: format.options.clone() };
        let columns = set.columns().await?;
        FileScan::new(&self.0.shown(), set, &format, &columns)?.provider(Extras::default(), case)
    }
}
