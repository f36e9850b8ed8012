//! What a user is told: errors, notices and the place that they are about.

use std::fmt::{self, Display};
use std::path::Path;

use serac_core::Error;

/// A file, or a line or row of it, or a column or nested field there.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    file: &'a Path,
    position: Option<Position>,
    field: Option<(&'a Place<'a>, &'a str)>,
}

#[derive(Clone, Copy)]
enum Position {
    Line(u64),
    Row(u64),
}

impl<'a> Place<'a> {
    pub fn file(file: &'a Path) -> Self {
        Self { file, position: None, field: None }
    }

    pub fn line(file: &'a Path, line: u64) -> Self {
        Self { file, position: Some(Position::Line(line)), field: None }
    }

    /// The same column in a row of a Parquet file, counted from 1.
    pub fn in_row(&self, row: u64) -> Self {
        Self { position: Some(Position::Row(row)), ..*self }
    }

    pub fn field(&'a self, name: &'a str) -> Self {
        Self { field: Some((self, name)), ..*self }
    }

    /// The dotted path of the field, as the file spells it.
    pub fn column(&self) -> String {
        match self.field {
            Some((parent, name)) if parent.field.is_some() => format!("{}.{name}", parent.column()),
            Some((_, name)) => name.to_owned(),
            None => String::new(),
        }
    }

    pub fn error(&self, message: impl Display) -> Error {
        Error::invalid(format!("{self}: {message}")).with_file(self.file.display())
    }
}

impl Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        match self.position {
            Some(Position::Line(line)) => write!(f, ", line {line}")?,
            Some(Position::Row(row)) => write!(f, ", row {row}")?,
            None => {}
        }
        if self.field.is_some() {
            write!(f, ", column {}", quoted(&self.column()))?;
        }
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub struct Notice {
    /// What it says, wherever it applies.
    pub message: &'static str,
    /// The same with its place.
    pub text: String,
}

impl Notice {
    pub(crate) fn new(place: &Place, message: &'static str) -> Self {
        Self { message, text: format!("{place}: {message}") }
    }
}

/// Each notice with the first place it applies to, so that a million like rows give one line.
#[derive(Default)]
pub(crate) struct Notices(Vec<Notice>);

impl Notices {
    pub fn add(&mut self, place: &Place, message: &'static str) {
        if !self.0.iter().any(|known| known.message == message) {
            self.0.push(Notice::new(place, message));
        }
    }

    pub fn all(&self) -> Vec<Notice> {
        self.0.clone()
    }
}

/// Text from a file, made short and safe to print.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
