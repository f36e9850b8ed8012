//! Chooses the schema of a new table from every row of its files.

mod declared;
mod guess;
mod numbers;

use std::path::PathBuf;

use arrow::datatypes::Fields;
use serac_core::Result;

use self::guess::Column;
use crate::Piece;
use crate::error::Place;
use crate::format::open_rows;
use crate::input::Input;
use crate::names::{Matcher, ignoring_case, position};
use crate::options::Format;
use crate::parquet::ParquetFile;
use crate::row::{Entries, Row, Rows, Value, visit_rows};
use crate::spelling::Spelling;

/// More names than this are data, such as identifiers used as JSON keys.
const MAX_FIELDS: usize = 5000;

/// What the values of some pieces show of their columns.
pub struct Inference {
    table: Shape,
    /// How many rows and bad lines were seen. A Parquet file counts as one.
    pub lines: u64,
}

impl Inference {
    /// The `known` columns and members keep their types.
    pub fn new(known: &Fields) -> Self {
        Self { table: Shape::known(known), lines: 0 }
    }

    /// Of a piece that was cut for no table.
    pub fn of(Piece(input): &Piece, known: &Fields) -> Result<Self> {
        if input.whole().format()? != Format::Parquet {
            let mut rows = open_rows(input)?;
            let mut observer = Observer::new(input, &*rows, known)?;
            let lines = visit_rows(&mut *rows, &input.options, |row| observer.observe(row))?;
            return Ok(Self { lines, ..observer.finish()? });
        }
        let mut table = Shape::known(known);
        let fields = ParquetFile::open(input)?.table_fields()?;
        let place = Place::file(&input.path);
        let (positions, columns) = table.find_or_add(fields.iter().map(|field| field.name().as_str()), &place)?;
        for (position, field) in positions.iter().zip(&fields) {
            columns[*position].declare(field, &place.field(field.name()))?;
        }
        Self { table, lines: 1 }.with_folders(input)
    }

    fn with_folders(mut self, input: &Input) -> Result<Self> {
        for (name, text) in &input.file.folder_values {
            let entry = (name.into(), text.as_deref().map_or(Value::Null, Value::Cell));
            self.table.observe(&vec![entry], &Place::file(&input.path), &mut Spelling::of_folders(input))?;
        }
        Ok(self)
    }

    /// Takes in what a later piece shows.
    pub fn add(&mut self, later: Self, Piece(input): &Piece) -> Result<()> {
        self.lines += later.lines;
        self.table.add(later.table, &Place::file(&input.path))
    }

    /// In order of appearance, all nullable, each with a type that holds all its values.
    pub fn fields(self) -> Result<Fields> {
        self.table.fields()
    }
}

/// Infers from the rows of a text file as they pass.
pub(crate) struct Observer {
    inference: Inference,
    path: PathBuf,
    spelling: Spelling,
}

impl Observer {
    pub fn new(input: &Input, rows: &dyn Rows, known: &Fields) -> Result<Self> {
        let mut inference = Inference::new(known);
        if let Some((line, names)) = rows.header() {
            inference.table.find_or_add(names.into_iter(), &Place::line(&input.path, line))?;
        }
        let spelling = Spelling::new(Input { table: None, ..input.clone() }, rows.implies_decimal_point());
        Ok(Self { inference, path: input.path.clone(), spelling })
    }

    pub fn observe(&mut self, row: &Row) -> Result<()> {
        self.inference.lines += 1;
        self.inference.table.observe(&row.entries, &Place::line(&self.path, row.line), &mut self.spelling)
    }

    pub fn finish(self) -> Result<Inference> {
        self.inference.with_folders(&self.spelling.input)
    }
}

/// The columns of the table, or the fields of a struct, as far as they have been seen.
#[derive(Default)]
struct Shape {
    names: Vec<String>,
    columns: Vec<Column>,
    matcher: Matcher,
}

impl Shape {
    fn known(fields: &Fields) -> Self {
        Self {
            names: fields.iter().map(|field| field.name().clone()).collect(),
            columns: fields.iter().map(|field| Column::known(field)).collect(),
            matcher: Matcher::default(),
        }
    }

    fn add(&mut self, later: Self, place: &Place) -> Result<()> {
        let (positions, columns) = self.find_or_add(later.names.iter().map(String::as_str), place)?;
        for ((position, name), column) in positions.iter().zip(&later.names).zip(later.columns) {
            columns[*position].add(column, &place.field(name))?;
        }
        Ok(())
    }

    fn find_or_add<'a>(
        &mut self,
        names: impl Iterator<Item = &'a str> + Clone,
        place: &Place,
    ) -> Result<(&[usize], &mut [Column])> {
        let positions = self.matcher.positions(names.clone(), place, |name| {
            // "a b" and "a_b" are one column, unless a row has both.
            let is_same = |known: &str| {
                ignoring_case(known) == ignoring_case(name) || !names.clone().any(|other| other.trim() == known)
            };
            if let Some(index) = position(&self.names, name).filter(|index| is_same(&self.names[*index])) {
                return Ok(index);
            } else if name.trim().is_empty() {
                return Err(place.error("a column has an empty name"));
            } else if self.names.len() == MAX_FIELDS {
                return Err(place.error(format!(
                    "there are over {MAX_FIELDS} different names; create the table first, with a MAP if they are data"
                )));
            }
            self.names.push(name.trim().to_owned());
            self.columns.push(Column::default());
            Ok(self.names.len() - 1)
        })?;
        Ok((positions, &mut self.columns))
    }

    fn observe(&mut self, entries: &Entries, place: &Place, spelling: &mut Spelling) -> Result<()> {
        let (positions, columns) = self.find_or_add(entries.iter().map(|(name, _)| name.as_ref()), place)?;
        for (position, (name, value)) in positions.iter().zip(entries) {
            columns[*position].observe(value, &place.field(name), spelling)?;
        }
        Ok(())
    }

    fn fields(self) -> Result<Fields> {
        self.names.iter().zip(self.columns).map(|(name, column)| column.field(name)).collect()
    }
}
