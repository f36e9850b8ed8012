//! Reads one file as batches of a table's columns.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions, UInt32Array};
use arrow::compute::{filter, take};
use arrow::datatypes::{FieldRef, Fields, Schema, SchemaRef};
use serac_core::{Error, Result};

use crate::columns::{Column, Columns};
use crate::error::{Notice, Place};
use crate::format::open_rows;
use crate::infer::{Inference, Observer};
use crate::input::Input;
use crate::names::{IGNORED, Matcher, position};
use crate::options::Format;
use crate::parquet::{ParquetFile, ParquetRows};
use crate::row::{Rows, Skipped, Value};
use crate::sizes::{BATCH_BYTES, BATCH_ROWS, SLOT_BYTES};
use crate::spelling::Spelling;
use crate::{Defaults, Piece};

/// A row of a text file that could not be read.
#[derive(Clone, Debug)]
pub struct BadLine {
    /// Where it begins.
    pub line: u64,
    pub text: String,
    pub reason: String,
}

/// Opens a piece that was cut for a table.
///
/// The batches hold those of the table's columns that the file may have, with the table's names and types, all
/// nullable.
pub fn read(Piece(input): Piece, defaults: &Defaults) -> Result<Reader> {
    let table = input.table.clone().ok_or_else(|| Error::internal("a file is read without a table"))?;
    let mut constants = folder_columns(&input, table.fields())?;
    let source = if input.whole().format()? == Format::Parquet {
        Source::Parquet(Box::new(ParquetRows::new(ParquetFile::open(&input)?, table.fields(), defaults)?))
    } else {
        let mut defaults = defaults.clone();
        for (field, value) in &constants {
            defaults.children.entry(field.name().clone()).or_default().value = Some(value.clone());
        }
        Source::Text(Box::new(TextFile::open(&input, table.fields(), &defaults)?))
    };
    let fields = match &source {
        Source::Text(file) => &file.fields,
        Source::Parquet(file) => &file.fields,
    };
    constants.retain(|(field, _)| fields.iter().all(|own| own != field));
    let fields = fields.iter().chain(constants.iter().map(|(field, _)| field));
    let schema = Schema::new(fields.map(|field| field.as_ref().clone().with_nullable(true)).collect::<Fields>());
    let constants = constants.into_iter().map(|(_, value)| value).collect();
    Ok(Reader { input, schema: Arc::new(schema), source, constants, has_rows: false, state: State::Reading })
}

/// The table's columns that the file's folders name, each with its one value.
fn folder_columns(input: &Input, table: &Fields) -> Result<Vec<(FieldRef, ArrayRef)>> {
    let names: Vec<_> = table.iter().map(|field| field.name()).collect();
    let file = Place::file(&input.path);
    let mut columns = Vec::new();
    for (name, text) in &input.file.folder_values {
        let Some(index) = position(&names, name) else { continue };
        let place = file.field(name);
        let mut column = Column::new(&table[index], &Defaults::default(), &place)?;
        column.push(&text.as_deref().map_or(Value::Null, Value::Cell), &place, &mut Spelling::of_folders(input))?;
        columns.push((table[index].clone(), column.finish().map_err(|error| place.error(error))?));
    }
    Ok(columns)
}

/// The batches of one piece. It ends at its first error, which can follow good batches: commit only at the end.
pub struct Reader {
    input: Input,
    schema: SchemaRef,
    source: Source,
    /// One value for each of the last columns.
    constants: Vec<ArrayRef>,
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
    pub fn notices(&self) -> Vec<Notice> {
        let mut notices = Vec::new();
        if let Source::Text(file) = &self.source {
            notices.extend(file.rows.notices().into_iter().chain(file.spelling.notices.all()));
        }
        if self.state == State::Finished && !self.has_rows && self.input.span.is_none() {
            notices.push(Notice::new(&Place::file(&self.input.path), "the file has no rows"));
        }
        notices
    }

    /// Makes the reading infer types too, for [`Self::inference`].
    pub fn start_inferring(&mut self) -> Result<()> {
        if let Source::Text(file) = &mut self.source {
            file.observer = Some(Observer::new(&self.input, &*file.rows, &Fields::empty())?);
        }
        Ok(())
    }

    /// After the last batch.
    pub fn inference(self) -> Result<Inference> {
        let observer = if let Source::Text(file) = self.source { file.observer } else { None };
        match observer {
            Some(observer) => observer.finish(),
            None => Inference::of(&Piece(Input { table: None, ..self.input }), &Fields::empty()),
        }
    }

    /// Those that were set aside since the last call.
    pub fn take_bad_lines(&mut self) -> Vec<BadLine> {
        match &mut self.source {
            Source::Text(file) => std::mem::take(&mut file.bad_lines),
            Source::Parquet(_) => Vec::new(),
        }
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let next = match &mut self.source {
            Source::Text(file) => file.next_arrays()?,
            Source::Parquet(file) => file.next_arrays()?,
        };
        let Some((mut arrays, rows)) = next else { return Ok(None) };
        for value in &self.constants {
            arrays.push(take(value, &UInt32Array::from_value(0, rows), None)?);
        }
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
    bad_lines: Vec<BadLine>,
    observer: Option<Observer>,
}

impl TextFile {
    fn open(input: &Input, table: &Fields, defaults: &Defaults) -> Result<Self> {
        let rows = open_rows(input)?;
        let fields = match rows.header() {
            Some((line, names)) => {
                let place = Place::line(&input.path, line);
                let new_names = input.options.new_names;
                let mut present = Matcher::default().in_table(table, names.into_iter(), &place, new_names)?.to_vec();
                present.retain(|position| *position != IGNORED);
                present.sort();
                present.into_iter().map(|position| table[position].clone()).collect()
            }
            // Any row of JSON can bring a new key.
            None => table.clone(),
        };
        let columns = Columns::new(&fields, defaults, &Place::file(&input.path))?;
        let spelling = Spelling::new(input.clone(), rows.implies_decimal_point());
        Ok(Self { rows, fields, columns, spelling, bad_lines: Vec::new(), observer: None })
    }

    /// The batch is empty if all its lines were bad.
    fn next_arrays(&mut self) -> Result<Option<(Vec<ArrayRef>, usize)>> {
        let path = self.spelling.input.path.clone();
        // For each row that the columns hold.
        let mut is_good = Vec::new();
        let mut lines = 0;
        let mut bytes = 0;
        while lines < BATCH_ROWS && bytes < BATCH_BYTES {
            let pushed = match self.rows.next_row() {
                Ok(None) => break,
                Ok(Some(row)) => {
                    self.observer.iter_mut().try_for_each(|observer| observer.observe(&row))?;
                    let pushed = self.columns.push(&row.entries, &Place::line(&path, row.line), &mut self.spelling);
                    is_good.push(pushed.is_ok());
                    bytes += row.bytes + self.fields.len() * SLOT_BYTES;
                    pushed
                }
                Err(error) => Err(error),
            };
            if let Err(error) = pushed {
                bytes += self.set_aside(error)?;
            }
            lines += 1;
        }
        let mut arrays = self.columns.finish().map_err(|error| self.spelling.input.error(error))?;
        let rows = is_good.iter().filter(|is_good| **is_good).count();
        if rows < is_good.len() {
            let is_good = BooleanArray::from(is_good);
            arrays = arrays.iter().map(|array| filter(array, &is_good)).collect::<Result<_, _>>()?;
        }
        Ok((lines > 0).then_some((arrays, rows)))
    }

    /// Returns the line's size, or the error if the reading must end.
    fn set_aside(&mut self, error: Error) -> Result<usize> {
        let is_bad_line = self.spelling.input.options.sets_bad_lines_aside && error.details.missing.is_none();
        let skipped = if is_bad_line { self.rows.skip_latest()? } else { None };
        let Some(Skipped { line, text }) = skipped else { return Err(error) };
        let bytes = text.len();
        self.bad_lines.push(BadLine { line, text, reason: error.message });
        Ok(bytes)
    }
}
