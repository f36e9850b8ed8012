//! Chooses the schema of a new table from every row of its files.

mod declared;
mod guess;
mod numbers;

use std::path::PathBuf;
use std::sync::Arc;

use arrow::datatypes::{Fields, Schema, SchemaRef};
use serac_core::{Error, Result};

use self::guess::Column;
use crate::Options;
use crate::error::Place;
use crate::format::open_rows;
use crate::input::Input;
use crate::names::{Matcher, ignoring_case, position};
use crate::options::Format;
use crate::parquet::ParquetFile;
use crate::row::Entries;
use crate::spelling::Spelling;

/// More names than this are data, such as identifiers used as JSON keys.
const MAX_FIELDS: usize = 5000;

/// The columns of all `files` in order of appearance, all nullable, each with a type that holds all its values.
pub fn infer_schema(files: &[PathBuf], options: &Options) -> Result<SchemaRef> {
    let mut table = Shape::default();
    for path in files {
        let input = Input { path: path.clone(), options: options.clone(), table: None };
        if input.format()? == Format::Parquet {
            let fields = ParquetFile::open(&input)?.table_fields()?;
            let place = Place::file(path);
            let (positions, columns) = table.find_or_add(fields.iter().map(|field| field.name().as_str()), &place)?;
            for (position, field) in positions.iter().zip(&fields) {
                declared::merge(&mut columns[*position].declared, field, &place.field(field.name()))?;
            }
            continue;
        }
        let mut rows = open_rows(&input)?;
        if let Some((line, names)) = rows.header() {
            table.find_or_add(names.into_iter(), &Place::line(path, line))?;
        }
        let mut spelling = Spelling::new(input, rows.implies_decimal_point());
        while let Some(row) = rows.next_row()? {
            table.observe(&row.entries, &Place::line(path, row.line), &mut spelling)?;
        }
    }
    match files.first() {
        None => Err(Error::invalid("there are no files to take the table's columns from".to_owned())),
        Some(path) if table.names.is_empty() => {
            Err(Place::file(path).error("the file is empty, so it gives no columns for a new table"))
        }
        Some(_) => Ok(Arc::new(Schema::new(table.fields()?))),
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
