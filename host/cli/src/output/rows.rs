//! A query's result, in each format. Only a few rows are held at a time.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, StringArray};
use clap::ValueEnum;
use futures::TryStreamExt;
use serac_core::{Error, Result};
use serac_server::SqlAnswer;
use serac_spark::display;
use serac_sql::Rows;
use serde_json::value::RawValue;

use super::table::Table;
use super::{data, line};

/// A batch is turned into text in slices of about this size.
const SLICE_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Csv,
    Jsonl,
}

pub async fn rows(Rows { schema, mut batches }: Rows, format: Format) -> Result<()> {
    let headings = || schema.fields().iter().map(|field| field.name().as_str());
    // A query that fails at once prints no heading.
    let mut next = batches.try_next().await?;
    if matches!(format, Format::Csv) && !data(&csv_line(headings().map(Some)))? {
        return Ok(());
    }
    let mut table = Table::new(headings());
    while let Some(batch) = next {
        for slice in slices(&batch) {
            let is_read = match format {
                Format::Jsonl => data(&display::json_rows(&slice)?.join("\n"))?,
                Format::Csv => data(&csv_lines(&slice)?.join("\n"))?,
                Format::Table => table.add(&texts(&slice)?)?,
            };
            if !is_read {
                return Ok(());
            }
        }
        next = batches.try_next().await?;
    }
    if matches!(format, Format::Table) { table.finish() } else { Ok(()) }
}

/// None is empty.
fn slices(batch: &RecordBatch) -> impl Iterator<Item = RecordBatch> {
    let rows = batch.num_rows();
    let size = |column: &ArrayRef| column.to_data().get_slice_memory_size().unwrap_or(0);
    let row_bytes = batch.columns().iter().map(size).sum::<usize>() / rows.max(1);
    let step = (SLICE_BYTES / row_bytes.max(1)).max(1);
    (0..rows).step_by(step).map(move |start| batch.slice(start, step.min(rows - start)))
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
        |index: usize| Arc::new(values.iter().map(|row| text(row.get(index)?)).collect::<StringArray>()) as ArrayRef;
    let columns = answer.columns.iter().enumerate().map(|(index, name)| (name, column(index), true));
    rows(RecordBatch::try_from_iter_with_nullable(columns)?.into(), format).await
}

fn texts(batch: &RecordBatch) -> Result<Vec<StringArray>> {
    batch
        .columns()
        .iter()
        .zip(batch.schema_ref().fields())
        .map(|(values, field)| Ok(display::text(values, field)?))
        .collect()
}

fn csv_lines(batch: &RecordBatch) -> Result<Vec<String>> {
    let columns = texts(batch)?;
    let written = |row| csv_line(columns.iter().map(|column| column.is_valid(row).then(|| column.value(row))));
    Ok((0..batch.num_rows()).map(written).collect())
}

/// NULL is an empty field, and an empty string is a quoted one.
fn csv_line<S: AsRef<str>>(cells: impl Iterator<Item = Option<S>>) -> String {
    let written = |text: &str| match text.is_empty() || text.contains([',', '"', '\n', '\r']) || text.trim() != text {
        true => format!("\"{}\"", text.replace('"', "\"\"")),
        false => text.to_string(),
    };
    cells.map(|cell| cell.map(|text| written(text.as_ref())).unwrap_or_default()).collect::<Vec<_>>().join(",")
}
