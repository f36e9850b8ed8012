//! A query's result, in each format.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow::array::{RecordBatch, StringArray};
use clap::ValueEnum;
use futures::TryStreamExt;
use serac_core::results::ResultFormat;
use serac_core::{Error, Resources, Result};
use serac_spark::display;
use serac_sql::Rows;

use super::data;
use super::table::Table;

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Csv,
    Jsonl,
    Arrow,
    Parquet,
}

impl Format {
    pub fn of_file(self) -> Option<ResultFormat> {
        match self {
            Self::Table => None,
            Self::Csv => Some(ResultFormat::Csv),
            Self::Jsonl => Some(ResultFormat::JsonLines),
            Self::Arrow => Some(ResultFormat::Arrow),
            Self::Parquet => Some(ResultFormat::Parquet),
        }
    }
}

pub async fn rows(rows: Rows, format: Format) -> Result<()> {
    let Some(format) = format.of_file() else { return table(rows).await };
    begin_file(format)?;
    let mut chunks = rows.encoded(format, Resources::detect().threads).await?;
    while let Some(chunk) = chunks.try_next().await?
        && data(&chunk)?
    {}
    Ok(())
}

/// Text may follow text. A reader would not notice a second Arrow stream or Parquet file after the first.
pub fn begin_file(format: ResultFormat) -> Result<()> {
    static HAS_FILE: AtomicBool = AtomicBool::new(false);
    if format.is_text() {
        return Ok(());
    }
    if std::io::stdout().is_terminal() {
        return Err(Error::invalid("a terminal cannot show Arrow or Parquet; send the output to a file or a pipe"));
    }
    if HAS_FILE.swap(true, Ordering::Relaxed) {
        return Err(Error::invalid("Arrow and Parquet hold one result, and the script has a second query"));
    }
    Ok(())
}

async fn table(rows: Rows) -> Result<()> {
    let mut table = Table::new(rows.schema.fields().iter().map(|field| field.name().as_str()));
    let mut slices = rows.slices();
    while let Some(slice) = slices.try_next().await? {
        if !table.add(&texts(&slice)?)? {
            return Ok(());
        }
    }
    table.finish()
}

fn texts(batch: &RecordBatch) -> Result<Vec<StringArray>> {
    batch
        .columns()
        .iter()
        .zip(batch.schema_ref().fields())
        .map(|(values, field)| Ok(display::text(values, field)?))
        .collect()
}
