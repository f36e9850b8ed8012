//! The rows of a CSV or JSON file, before any type is applied.

use std::borrow::Cow;

use serac_core::Result;

use crate::{Notice, Options};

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
    #[inline]
    pub fn text(&self) -> &str {
        match self {
            Value::Null => "",
            Value::String(text) => text,
            Value::Cell(text) | Value::Literal(text) | Value::Array(text) | Value::Object(text) => text,
        }
    }
}

pub(crate) type Entries<'a> = Vec<(Cow<'a, str>, Value<'a>)>;

/// It is built in its place. `push` would copy it there from the stack, which stalls the processor.
#[inline(always)]
pub(crate) fn add_entry<'a>(entries: &mut Entries<'a>, name: &'a str, value: impl FnOnce() -> Value<'a>) {
    entries.extend(std::iter::once_with(|| (Cow::Borrowed(name), value())));
}

pub(crate) struct Row<'a> {
    /// The line on which the row starts.
    pub line: u64,
    pub bytes: usize,
    pub entries: Entries<'a>,
}

pub(crate) struct Skipped {
    pub line: u64,
    pub text: String,
}

pub(crate) trait Rows: Send {
    fn next_row(&mut self) -> Result<Option<Row<'_>>>;

    /// Passes over the row that was last given, or that last failed. `None` if nothing shows where the next one begins.
    fn skip_latest(&mut self) -> Result<Option<Skipped>>;

    /// The line and the names of the header, in a format that has one.
    fn header(&self) -> Option<(u64, Vec<&str>)>;

    /// Whether the format by itself says that 1.234 has a decimal point.
    fn implies_decimal_point(&self) -> bool;

    fn notices(&self) -> Vec<Notice>;
}

/// Visits each row, and counts them. If the options set bad lines aside, a row that cannot be read or visited is passed
/// over.
pub(crate) fn visit_rows(
    rows: &mut dyn Rows,
    options: &Options,
    mut visit: impl FnMut(&Row) -> Result<()>,
) -> Result<u64> {
    let mut count = 0;
    loop {
        let visited = match rows.next_row() {
            Ok(None) => return Ok(count),
            Ok(Some(row)) => visit(&row),
            Err(error) => Err(error),
        };
        if let Err(error) = visited
            && !(options.sets_bad_lines_aside && rows.skip_latest()?.is_some())
        {
            return Err(error);
        }
        count += 1;
    }
}
