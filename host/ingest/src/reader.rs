//! Reads one file as batches of a table's columns.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Fields, Schema, SchemaRef};

use crate::columns::Columns;
use crate::error::Place;
use crate::input::{Format, Input};
use crate::names::Matcher;
use crate::parquet::ParquetFile;
use crate::row::{Rows, open_rows};
use crate::spelling::Spelling;
use crate::{Options, Result};

pub(crate) const BATCH_ROWS: usize = 8192;
/// Ends a batch of long rows early, to bound memory and to stay within Arrow's 32-bit offsets.
const BATCH_BYTES: usize = 16 << 20;

/// Opens `file` for loading into a table with the schema `table`.
///
/// The batches hold those of the table's columns that the file has, under the table's names and all nullable.
/// From CSV and JSON they have the table's types, and from Parquet the file's.
pub fn read(file: &Path, table: SchemaRef, options: &Options) -> Result<Reader> {
    let input = Input { path: file.to_owned(), options: options.clone(), table: Some(table.clone()) };
    let (fields, source): (Vec<Field>, _) = if input.format()? == Format::Parquet {
        let parquet = ParquetFile::open(&input)?;
        let names = parquet.fields.iter().map(|field| field.name().as_str());
        let positions = Matcher::default().in_table(table.fields(), names, &Place::file(file))?.to_vec();
        let renamed = |(field, position): (&Field, _)| field.clone().with_name(table.field(position).name());
        (parquet.fields.iter().zip(positions).map(renamed).collect(), Source::Parquet(parquet))
    } else {
        let rows = open_rows(&input)?;
        let fields = present_fields(rows.as_ref(), table.fields(), &input)?;
        let columns = Columns::new(&fields, &Place::file(file))?;
        let spelling = Spelling::new(input.clone(), rows.implies_decimal_point());
        let source = Source::Text(Box::new(TextFile { rows, columns, spelling }));
        (fields.iter().map(|field| field.as_ref().clone()).collect(), source)
    };
    let schema = Schema::new(fields.into_iter().map(|field| field.with_nullable(true)).collect::<Fields>());
    Ok(Reader { input, schema: Arc::new(schema), source, has_rows: false, state: State::Reading })
}

/// The table's fields that the file names. JSON takes a pass, because any row can bring a new key.
fn present_fields(rows: &dyn Rows, table: &Fields, input: &Input) -> Result<Fields> {
    let (mut matcher, mut present) = (Matcher::default(), BTreeSet::<usize>::new());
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
    Parquet(ParquetFile),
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
            Source::Parquet(file) => file.next_batch(&self.input)?.map(|b| (b.columns().to_vec(), b.num_rows())),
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
    columns: Columns,
    spelling: Spelling,
}

impl TextFile {
    fn next_arrays(&mut self) -> Result<Option<(Vec<ArrayRef>, usize)>> {
        let path = self.spelling.input.path.clone();
        let (mut rows, mut bytes) = (0, 0);
        while rows < BATCH_ROWS && bytes < BATCH_BYTES {
            let Some(row) = self.rows.next_row()? else { break };
            self.columns.push(&row.entries, &Place::line(&path, row.line), &mut self.spelling)?;
            rows += 1;
            bytes += row.bytes;
        }
        let arrays = self.columns.finish().map_err(|error| self.spelling.input.error(error))?;
        Ok((rows > 0).then_some((arrays, rows)))
    }
}
