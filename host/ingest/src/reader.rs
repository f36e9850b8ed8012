//! Reads one file as batches of a table's columns.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Fields, Schema, SchemaRef};
use serac_core::Result;

use crate::columns::Columns;
use crate::error::Place;
use crate::format::open_rows;
use crate::input::Input;
use crate::names::Matcher;
use crate::options::Format;
use crate::parquet::{ParquetFile, ParquetRows};
use crate::row::Rows;
use crate::sizes::{BATCH_BYTES, BATCH_ROWS, SLOT_BYTES};
use crate::spelling::Spelling;
use crate::{Defaults, Options};

/// Opens `file` for loading into a table with the schema `table`.
///
/// The batches hold those of the table's columns that the file has, with the table's names and types, all nullable.
pub fn read(file: &Path, table: SchemaRef, defaults: &Defaults, options: &Options) -> Result<Reader> {
    let input = Input { path: file.to_owned(), options: options.clone(), table: Some(table.clone()) };
    let source = if input.format()? == Format::Parquet {
        Source::Parquet(Box::new(ParquetRows::new(ParquetFile::open(&input)?, table.fields(), defaults)?))
    } else {
        let rows = open_rows(&input)?;
        let fields = present_fields(rows.as_ref(), table.fields(), &input)?;
        let columns = Columns::new(&fields, defaults, &Place::file(file))?;
        let spelling = Spelling::new(input.clone(), rows.implies_decimal_point());
        Source::Text(Box::new(TextFile { rows, fields, columns, spelling }))
    };
    let fields = match &source {
        Source::Text(file) => &file.fields,
        Source::Parquet(file) => &file.fields,
    };
    let schema = Schema::new(fields.iter().map(|field| field.as_ref().clone().with_nullable(true)).collect::<Fields>());
    Ok(Reader { input, schema: Arc::new(schema), source, has_rows: false, state: State::Reading })
}

/// The table's fields that the file names. JSON takes a pass, because any row can bring a new key.
fn present_fields(rows: &dyn Rows, table: &Fields, input: &Input) -> Result<Fields> {
    let mut matcher = Matcher::default();
    let mut present = BTreeSet::<usize>::new();
    if let Some((line, names)) = rows.header() {
        present.extend(matcher.in_table(table, names.into_iter(), &Place::line(&input.path, line))?);
    } else {
        let mut rows = open_rows(input)?;
        while let Some(row) = rows.next_row()? {
            let names = row.entries.iter().map(|(name, _)| name.as_ref());
            present.extend(matcher.in_table(table, names, &Place::line(&input.path, row.line))?);
        }
    }
    Ok(present.into_iter().map(|position| table[position].clone()).collect())
}

/// The batches of one file. It ends at its first error, which can follow good batches: commit only at the end.
pub struct Reader {
    input: Input,
    schema: SchemaRef,
    source: Source,
    has_rows: bool,
    state: State,
}

#[derive(PartialEq)]
enum State {
    Reading,
    Finished,
    Failed,
}

enum Source {
    Text(Box<TextFile>),
    Parquet(Box<ParquetRows>),
}

impl Reader {
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// What a user should be told about the reading so far. The list is complete after the last batch.
    pub fn notices(&self) -> Vec<String> {
        let mut notices = Vec::new();
        if let Source::Text(file) = &self.source {
            notices.extend(file.rows.notices().into_iter().chain(file.spelling.notices.lines()));
        }
        if self.state == State::Finished && !self.has_rows {
            notices.push(format!("{}: the file has no rows", Place::file(&self.input.path)));
        }
        notices
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let next = match &mut self.source {
            Source::Text(file) => file.next_arrays()?,
            Source::Parquet(file) => file.next_arrays()?,
        };
        let Some((arrays, rows)) = next else { return Ok(None) };
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        RecordBatch::try_new_with_options(self.schema(), arrays, &options).map(Some).map_err(|e| self.input.error(e))
    }
}

impl Iterator for Reader {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.state != State::Reading {
            return None;
        }
        let batch = self.next_batch().transpose();
        match batch {
            Some(Ok(_)) => self.has_rows = true,
            Some(Err(_)) => self.state = State::Failed,
            None => self.state = State::Finished,
        }
        batch
    }
}

struct TextFile {
    rows: Box<dyn Rows>,
    fields: Fields,
    columns: Columns,
    spelling: Spelling,
}

impl TextFile {
    fn next_arrays(&mut self) -> Result<Option<(Vec<ArrayRef>, usize)>> {
        let path = self.spelling.input.path.clone();
        let mut rows = 0;
        let mut bytes = 0;
        while rows < BATCH_ROWS && bytes < BATCH_BYTES {
            let Some(row) = self.rows.next_row()? else { break };
            self.columns.push(&row.entries, &Place::line(&path, row.line), &mut self.spelling)?;
            rows += 1;
            bytes += row.bytes + self.fields.len() * SLOT_BYTES;
        }
        let arrays = self.columns.finish().map_err(|error| self.spelling.input.error(error))?;
        Ok((rows > 0).then_some((arrays, rows)))
    }
}
