//! The rows that an expression is evaluated on.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;

use arrow::array::{ArrayRef, UInt32Array};
use serac_core::ErrorKind;

use super::Column;
use crate::cast::text::shown;
use crate::time::Zone;
use crate::types::Type;
use crate::value::Reader;
use crate::{Error, Result};

const MAX_SHOWN_COLUMNS: usize = 6;
const MAX_SHOWN_CHARACTERS: usize = 40;

/// A column of the rows that these were chosen from is copied only if it is asked for.
pub struct Rows<'a> {
    pub len: usize,
    chosen_from: Option<(&'a Rows<'a>, Option<UInt32Array>)>,
    columns: RefCell<HashMap<Column, ArrayRef, ahash::RandomState>>,
}

impl<'a> Rows<'a> {
    pub fn new(len: usize, columns: impl IntoIterator<Item = (Column, ArrayRef)>) -> Self {
        Self { len, chosen_from: None, columns: RefCell::new(columns.into_iter().collect()) }
    }

    /// The rows at these indexes, which may repeat.
    pub fn at(&'a self, indexes: UInt32Array) -> Self {
        Self { len: indexes.len(), chosen_from: Some((self, Some(indexes))), columns: RefCell::default() }
    }

    /// The rows at these indexes, which ascend.
    pub fn only(&'a self, indexes: &[u32]) -> Self {
        if indexes.len() == self.len { self.with([]) } else { self.at(indexes.to_vec().into()) }
    }

    /// The same rows with more columns.
    pub fn with(&'a self, columns: impl IntoIterator<Item = (Column, ArrayRef)>) -> Self {
        Self { chosen_from: Some((self, None)), ..Self::new(self.len, columns) }
    }

    #[recursive::recursive]
    pub fn get(&self, column: &Column) -> Result<ArrayRef> {
        if let Some(values) = self.columns.borrow().get(column) {
            return Ok(values.clone());
        }
        let values = match &self.chosen_from {
            Some((all, Some(indexes))) => arrow::compute::take(&all.get(column)?, indexes, None)?,
            Some((all, None)) => all.get(column)?,
            None => return Err(Error::internal(format!("the column `{}` was not computed", column.name()))),
        };
        self.columns.borrow_mut().insert(column.clone(), values.clone());
        Ok(values)
    }

    /// What `compute` gives. If it fails on a value, the error shows the first row that it fails on.
    pub fn naming_the_row<T>(&self, compute: impl Fn(&Rows<'_>) -> Result<T>) -> Result<T> {
        compute(self).map_err(|error| {
            let attempt = |range: Range<usize>| compute(&self.at(range.map(|row| row as u32).collect())).map(drop);
            let Some((row, error)) = first_failure(&error, self.len, attempt) else { return error };
            let mut columns: Vec<_> = self.columns.borrow().clone().into_iter().collect();
            columns.sort_by(|(a, _), (b, _)| a.cmp(b));
            with_row(error, columns.iter().map(|(column, values)| (column.name(), column.data_type(), values)), row)
        })
    }
}

/// After a batch has failed on some value: the first row that fails by itself, and how.
pub fn first_failure(
    error: &Error,
    rows: usize,
    attempt: impl Fn(Range<usize>) -> Result<()>,
) -> Option<(usize, Error)> {
    let mut range = (error.kind == ErrorKind::BadValue && rows > 0).then_some(0..rows)?;
    while range.len() > 1 {
        let middle = range.start + range.len() / 2;
        range = if attempt(range.start..middle).is_err() { range.start..middle } else { middle..range.end };
    }
    Some((range.start, attempt(range).err()?))
}

/// Adds a row's first values to an error.
pub fn with_row<'a>(
    error: Error,
    columns: impl IntoIterator<Item = (&'a str, &'a Type, &'a ArrayRef)>,
    row: usize,
) -> Error {
    let cells = shown_row(columns, row);
    if cells.is_empty() { error } else { error.advise(format!("the row has {cells}")).with_row_key(cells) }
}

/// A row's first values, each after its name.
pub fn shown_row<'a>(columns: impl IntoIterator<Item = (&'a str, &'a Type, &'a ArrayRef)>, row: usize) -> String {
    let cell = |(name, data_type, values): (&str, &Type, &ArrayRef)| {
        let text = shown(&Reader::new(values).ok()?.get(row), data_type, Zone::UTC);
        let short: String = text.chars().take(MAX_SHOWN_CHARACTERS).collect();
        Some(format!("{name} = {short}{}", if short.len() < text.len() { "..." } else { "" }))
    };
    let visible = columns.into_iter().filter(|(name, ..)| !name.starts_with("__"));
    visible.filter_map(cell).take(MAX_SHOWN_COLUMNS).collect::<Vec<_>>().join(", ")
}
