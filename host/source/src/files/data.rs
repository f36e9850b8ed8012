//! Arrow data that comes with a script, for its statements to name.

use std::path::Path;
use std::sync::Arc;

use serac_core::digest_of_reader;
use serac_core::names::Case;
use serac_ingest::{InputFile, arrow_as_parquet};
use serac_spark::{Column, Error, Expr, Plan, Relation, Result, Type};

use super::scan::FileScan;
use super::{FileFormat, FileSet, FoundFile};
use crate::Access;
use crate::blocking::on_thread;
use crate::rows::Extras;

/// A copy, so that each statement sees the same rows.
#[derive(Clone, Debug)]
pub struct ArrowData {
    file: FoundFile,
    /// The columns that hold only NULLs and have no type, which a file's reader takes for text.
    untyped: Vec<String>,
}

fn unreadable(name: &str) -> impl Fn(std::io::Error) -> Error {
    move |cause| Error::invalid(format!("cannot read {name}: {cause}"))
}

impl ArrowData {
    /// Messages call it `name`.
    pub async fn read(name: &str, path: &Path) -> Result<Self> {
        let input = InputFile { name: name.into(), content: path.into(), folder_values: Vec::new() };
        let copy = on_thread(move || Ok(arrow_as_parquet(&input)?)).await?;
        // A folder in its name would give its rows a column.
        let file = FoundFile::temporary(name.replace('/', "_"), copy.parquet).map_err(unreadable(name))?;
        Ok(Self { file, untyped: copy.untyped })
    }

    pub async fn digest(path: &Path) -> Result<String> {
        let path = path.to_owned();
        let hash =
            move || std::fs::File::open(&path).and_then(digest_of_reader).map_err(unreadable(&path.to_string_lossy()));
        on_thread(hash).await
    }

    pub async fn rows(&self, access: &Access, case: Case) -> Result<Relation> {
        let mut format = FileFormat::default();
        format.set("format", "parquet")?;
        let set =
            FileSet { access: access.clone(), files: Arc::new([self.file.clone()]), options: format.options.clone() };
        let columns = set.columns().await?;
        let files = FileScan::new(&self.file.shown(), set, &format, &columns)?;
        let all = Plan::scan(files.provider(Extras::default(), case)?)?;
        let as_sent = |column: &Column| match self.untyped.iter().any(|name| name == column.name()) {
            true => (Column::new(column.name(), Type::Null), Expr::null(Type::Null)),
            false => (column.clone(), column.expr()),
        };
        Ok(all.project(all.columns().iter().take(columns.len()).map(as_sent)).into())
    }
}
