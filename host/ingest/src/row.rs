//! The rows of a CSV or JSON file, before any type is applied.

use std::borrow::Cow;

use serac_core::Result;

/// Bounds the recursion over nested JSON.
pub(crate) const MAX_DEPTH: usize = 32;

pub(crate) enum Value<'a> {
    Null,
    /// A CSV field, which may spell any type.
    Cell(&'a str),
    /// The content of a JSON string.
    String(Cow<'a, str>),
    /// A JSON number or boolean as written, so that no digit is lost.
    Literal(&'a str),
    /// The text of a JSON array.
    Array(&'a str),
    /// The text of a JSON object.
    Object(&'a str),
}

impl Value<'_> {
    pub fn text(&self) -> &str {
        match self {
            Value::Null => "",
            Value::String(text) => text,
            Value::Cell(text) | Value::Literal(text) | Value::Array(text) | Value::Object(text) => text,
        }
    }
}

pub(crate) type Entries<'a> = Vec<(Cow<'a, str>, Value<'a>)>;

pub(crate) struct Row<'a> {
    /// The line on which the row starts.
    pub line: u64,
    pub bytes: usize,
    pub entries: Entries<'a>,
}

pub(crate) trait Rows: Send {
    fn next_row(&mut self) -> Result<Option<Row<'_>>>;

    /// The line and the names of the header, in a format that has one.
    fn header(&self) -> Option<(u64, Vec<&str>)>;

    /// Whether the format by itself says that 1.234 has a decimal point.
    fn implies_decimal_point(&self) -> bool;

    fn notices(&self) -> Vec<String>;
}
