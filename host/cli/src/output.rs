//! Standard output is for results. Everything else goes to standard error.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use clap::ValueEnum;
use futures::TryStreamExt;
use serac_engine::{Error, Result, Rows, display};
use serac_server::SqlAnswer;
use serde_json::value::RawValue;

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Csv,
    Jsonl,
}

pub fn note(text: impl Display) {
    // There is nowhere left to report a failure to write an error.
    _ = writeln!(std::io::stderr(), "{text}");
}

/// `false` means that the reader has gone, as `head` does. The statements that follow must still run.
pub fn line(text: impl Display) -> Result<bool> {
    let mut out = std::io::stdout().lock();
    match out.write_all(format!("{text}\n").as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::invalid(format!("cannot write the output: {error}")))
        }
        written => Ok(written.is_ok()),
    }
}

pub async fn rows(Rows { schema, mut batches }: Rows, format: Format) -> Result<()> {
    let headings = || schema.fields().iter().map(|field| field.name().as_str());
    let mut next = batches.try_next().await?;
    let mut is_read = match format {
        Format::Csv => line(csv_line(headings().map(Some)))?,
        Format::Table | Format::Jsonl => true,
    };
    let mut table = Vec::new();
    while let (Some(batch), true) = (next, is_read) {
        let lines = match format {
            Format::Jsonl => display::json_rows(&batch)?,
            Format::Csv => {
                let columns = texts(&batch)?;
                let cell = |column: &'_ StringArray, row| {
                    arrow::array::Array::is_valid(column, row).then(|| column.value(row).to_string())
                };
                (0..batch.num_rows()).map(|row| csv_line(columns.iter().map(|column| cell(column, row)))).collect()
            }
            Format::Table => {
                table.push(texts(&batch)?);
                Vec::new()
            }
        };
        is_read = lines.is_empty() || line(lines.join("\n"))?;
        next = batches.try_next().await?;
    }
    if matches!(format, Format::Table) {
        line(drawn(headings().collect(), table)?)?;
    }
    Ok(())
}

/// A server's rows, whose values are JSON.
pub async fn answer(answer: &SqlAnswer, format: Format) -> Result<()> {
    let values =
        answer.rows.iter().map(|row| serde_json::from_str(row.get())).collect::<Result<Vec<Vec<&RawValue>>, _>>();
    let values = values.map_err(|error| Error::invalid(format!("the server's rows are not lists: {error}")))?;
    if matches!(format, Format::Jsonl) {
        let member =
            |(name, value): (&String, &&RawValue)| format!("{}:{value}", serde_json::Value::from(name.as_str()));
        let object = |row: &Vec<&RawValue>| answer.columns.iter().zip(row).map(member).collect::<Vec<_>>().join(",");
        return values.iter().try_for_each(|row| line(format_args!("{{{}}}", object(row))).map(drop));
    }
    let text = |value: &RawValue| serde_json::from_str(value.get()).unwrap_or_else(|_| Some(value.get().to_string()));
    let column =
        |place: usize| Arc::new(values.iter().map(|row| text(row.get(place)?)).collect::<StringArray>()) as ArrayRef;
    let columns = answer.columns.iter().enumerate().map(|(place, name)| (name, column(place), true));
    rows(RecordBatch::try_from_iter_with_nullable(columns)?.into(), format).await
}

fn texts(batch: &RecordBatch) -> Result<Vec<StringArray>> {
    batch
        .columns()
        .iter()
        .zip(batch.schema_ref().fields())
        .map(|(values, field)| display::text(values, field))
        .collect()
}

/// NULL is an empty field, and an empty string is a quoted one.
fn csv_line<S: AsRef<str>>(cells: impl Iterator<Item = Option<S>>) -> String {
    let written = |text: &str| match text.is_empty() || text.contains([',', '"', '\n', '\r']) || text.trim() != text {
        true => format!("\"{}\"", text.replace('"', "\"\"")),
        false => text.to_string(),
    };
    cells.map(|cell| cell.map(|text| written(text.as_ref())).unwrap_or_default()).collect::<Vec<_>>().join(",")
}

fn drawn(headings: Vec<&str>, mut batches: Vec<Vec<StringArray>>) -> Result<impl Display> {
    batches.push(vec![StringArray::new_null(0); headings.len()]);
    let batch = |columns: Vec<StringArray>| {
        let named = headings.iter().zip(columns).map(|(heading, column)| (heading, Arc::new(column) as ArrayRef, true));
        RecordBatch::try_from_iter_with_nullable(named)
    };
    let batches = batches.into_iter().map(batch).collect::<Result<Vec<_>, _>>()?;
    let options = arrow::util::display::FormatOptions::new().with_null("NULL");
    Ok(arrow::util::pretty::pretty_format_batches_with_options(&batches, &options)?.to_string())
}
