//! Reads a Parquet file as batches of a table's types.

mod batches;
mod calendar;
mod convert;
mod damage;
mod leaf;
mod schema;
mod temporal;

use std::fs::File;

use arrow::array::{ArrayRef, new_empty_array};
use arrow::datatypes::{Field, Fields};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use serac_core::Result;

use self::batches::Batches;
use self::convert::{Origin, convert};
use self::damage::{contained, decoded};
use self::schema::Column;
use crate::Defaults;
use crate::error::Place;
use crate::input::Input;
use crate::names::{IGNORED, Matcher};
use crate::spelling::Spelling;

pub(crate) struct ParquetFile {
    input: Input,
    file: File,
    metadata: ArrowReaderMetadata,
    columns: Vec<Column>,
}

impl ParquetFile {
    pub fn open(input: &Input) -> Result<Self> {
        let file = input.seekable()?;
        let (metadata, columns) = decoded(input, || schema::read(&file))?;
        Ok(Self { input: input.clone(), file, metadata, columns })
    }

    /// The columns of a new table. Timestamps are read, since only those that need nanoseconds get them.
    pub fn table_fields(mut self) -> Result<Vec<Field>> {
        let unsure: Vec<_> =
            (0..self.columns.len()).filter(|index| self.columns[*index].may_have_nanoseconds()).collect();
        if !unsure.is_empty() {
            let mut batches =
                Batches::new(&self, ProjectionMask::roots(self.metadata.parquet_schema(), unsure.clone()))?;
            while let Some(batch) = batches.next_batch()? {
                for (index, values) in unsure.iter().zip(batch.columns()) {
                    contained(&self.input, || {
                        self.columns[*index].find_nanoseconds(values);
                        Ok(())
                    })?;
                }
            }
        }
        let place = Place::file(&self.input.path);
        self.columns.iter().map(|column| column.table_field(&place.field(&column.name))).collect()
    }
}

pub(crate) struct ParquetRows {
    /// The table's field for each of the file's columns that is read.
    pub fields: Fields,
    /// Their numbers in the file.
    read: Vec<usize>,
    file: ParquetFile,
    batches: Batches,
    defaults: Defaults,
    spelling: Spelling,
    rows_read: u64,
}

impl ParquetRows {
    pub fn new(file: ParquetFile, table: &Fields, defaults: &Defaults) -> Result<Self> {
        let names = file.columns.iter().map(|column| column.name.as_str());
        let place = Place::file(&file.input.path);
        let positions = Matcher::default().in_table(table, names, &place, file.input.options.new_names)?.to_vec();
        let read: Vec<_> = (0..positions.len()).filter(|column| positions[*column] != IGNORED).collect();
        let mut rows = Self {
            fields: read.iter().map(|column| table[positions[*column]].clone()).collect(),
            read,
            batches: Batches::new(&file, ProjectionMask::all())?,
            defaults: defaults.clone(),
            spelling: Spelling::without_survey(file.input.clone()),
            rows_read: 0,
            file,
        };
        // Types that do not suit the table are refused in a file without rows too.
        let schema = rows.file.metadata.schema();
        let no_rows = || Ok(schema.fields().iter().map(|field| new_empty_array(field.data_type())).collect());
        let no_rows: Vec<_> = contained(&rows.file.input, no_rows)?;
        rows.convert(&no_rows)?;
        Ok(rows)
    }

    pub fn next_arrays(&mut self) -> Result<Option<(Vec<ArrayRef>, usize)>> {
        let Some(batch) = self.batches.next_batch()? else { return Ok(None) };
        let arrays = self.convert(batch.columns())?;
        self.rows_read += batch.num_rows() as u64;
        Ok(Some((arrays, batch.num_rows())))
    }

    fn convert(&mut self, arrays: &[ArrayRef]) -> Result<Vec<ArrayRef>> {
        let place = Place::file(&self.file.input.path);
        let first_row = self.rows_read + 1;
        let row = |index: usize| first_row + index as u64;
        contained(&self.file.input, || {
            let mut converted = Vec::new();
            for (index, field) in self.read.iter().zip(&self.fields) {
                let column = &self.file.columns[*index];
                let origin = Origin { place: &place.field(&column.name), row: &row };
                let values =
                    convert(&arrays[*index], column, field, self.defaults.of(field), &origin, &mut self.spelling)?;
                origin.check_present(&values, field, None)?;
                converted.push(values);
            }
            Ok(converted)
        })
    }
}
