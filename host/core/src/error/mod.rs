//! An error is data: a kind, a message, what it is about, a cause and a hint.

mod hint;
mod kind;

use std::any::Any;
use std::fmt::{self, Display};

use arrow_schema::ArrowError;
use serde::{Deserialize, Serialize};

pub use self::hint::{Audience, Hint};
pub use self::kind::ErrorKind;
use crate::secrets;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Error {
    pub kind: ErrorKind,
    /// What went wrong. [`Error::text`] adds the hint and the excerpt.
    pub message: String,
    pub details: Box<Details>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Details {
    pub subject: Subject,
    /// The name or the location that was looked for and not found.
    pub missing: Option<String>,
    /// The line and the column in a statement, until they are turned into an excerpt.
    pub location: Option<(u64, u64)>,
    /// Lines that follow the message and the hint.
    pub excerpt: Option<String>,
    pub cause: Option<Error>,
    pub hint: Option<Hint>,
    /// Whether a component returned an error or trapped, for which some row may be to blame.
    pub is_from_guest: bool,
}

/// What an error is about, as far as that is known.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Subject {
    pub table: Option<String>,
    pub file: Option<String>,
    /// The name of the limit that was passed.
    pub limit: Option<String>,
    pub row_key: Option<String>,
}

/// Room for a value that does not fit its column, or for a key.
const SHORT_TEXT_BYTES: usize = 1000;
/// Room for a guest's traceback, or for a list of a file's problems.
const LONG_TEXT_BYTES: usize = 6000;

impl Error {
    /// Whether one row's values may be the cause, so that other rows could pass.
    pub fn is_of_a_row(&self) -> bool {
        self.kind == ErrorKind::BadValue || self.details.is_from_guest
    }

    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let max_bytes = match kind {
            ErrorKind::BadValue | ErrorKind::RepeatedKey => SHORT_TEXT_BYTES,
            _ => LONG_TEXT_BYTES,
        };
        Self { kind, message: abridged(secrets::hidden(message.into()), max_bytes), details: Box::default() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    pub fn bad_value(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::BadValue, message)
    }

    pub fn unsupported(what: impl Display) -> Self {
        Self::new(ErrorKind::Unsupported, format!("{what} is not supported"))
    }

    pub fn internal(message: impl Display) -> Self {
        Self::new(ErrorKind::Internal, message.to_string())
    }

    pub fn limit(name: &str, message: impl Into<String>) -> Self {
        let mut error = Self::new(ErrorKind::Limit, message);
        error.details.subject.limit = Some(name.into());
        error
    }

    pub fn from_panic(payload: &(dyn Any + Send)) -> Self {
        Self::internal(format!("internal error: {}", panic_message(payload)))
    }

    fn reworded(self, message: String) -> Self {
        Self { details: self.details, ..Self::new(self.kind, message) }
    }

    #[must_use]
    pub fn context(self, context: impl Display) -> Self {
        let message = format!("{context}: {}", self.message);
        self.reworded(message)
    }

    /// Adds a way out that is the same for every audience.
    #[must_use]
    pub fn advise(self, advice: impl Display) -> Self {
        let message = format!("{}; {advice}", self.message);
        self.reworded(message)
    }

    /// The message gains the cause's, and the error is about whatever the cause is about.
    #[must_use]
    pub fn caused_by(mut self, cause: Self) -> Self {
        let message = format!("{}: {}", self.message, cause.message);
        self.details = cause.details.clone();
        self.details.missing = None;
        self.details.cause = Some(cause);
        self.reworded(message)
    }

    #[must_use]
    pub fn with_hint(mut self, hint: Hint) -> Self {
        self.details.hint = Some(hint);
        self
    }

    #[must_use]
    pub fn with_table(mut self, table: impl Display) -> Self {
        self.details.subject.table = Some(abridged(table.to_string(), SHORT_TEXT_BYTES));
        self
    }

    #[must_use]
    pub fn with_file(mut self, file: impl Display) -> Self {
        self.details.subject.file = Some(abridged(file.to_string(), SHORT_TEXT_BYTES));
        self
    }

    #[must_use]
    pub fn with_row_key(mut self, key: impl Display) -> Self {
        self.details.subject.row_key = Some(abridged(key.to_string(), SHORT_TEXT_BYTES));
        self
    }

    #[must_use]
    pub fn with_missing(mut self, name: impl Display) -> Self {
        self.details.missing = Some(name.to_string());
        self
    }

    /// All that a person is shown.
    pub fn text(&self, audience: Audience) -> String {
        let mut text = self.message.clone();
        if let Some(hint) = self.details.hint {
            text += &hint.words(audience);
        }
        if let Some(excerpt) = &self.details.excerpt {
            text += "\n";
            text += excerpt;
        }
        text
    }
}

/// Libraries quote values and names of any length. The beginning says what failed and the end what to do, so both stay.
fn abridged(mut text: String, max_bytes: usize) -> String {
    if text.len() > max_bytes {
        let start = text.floor_char_boundary(max_bytes / 2);
        let end = text.ceil_char_boundary(text.len() - max_bytes / 3);
        text.replace_range(start..end, " [...] ");
        text.shrink_to_fit();
    }
    text
}

pub fn panic_message(payload: &(dyn Any + Send)) -> &str {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("no message")
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text(Audience::CommandLine))
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.details.cause.as_ref()?)
    }
}

impl From<&ArrowError> for Error {
    fn from(error: &ArrowError) -> Self {
        Self::bad_value(match error {
            ArrowError::DivideByZero => "division by zero".into(),
            ArrowError::ArithmeticOverflow(detail) => {
                format!("arithmetic overflow: {}", detail.trim_start_matches("Overflow happened on: "))
            }
            other => other.to_string(),
        })
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        Self::from(&error)
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        match error.try_into_panic() {
            Ok(payload) => Self::from_panic(&*payload),
            Err(cancelled) => Self::internal(format!("internal error: {cancelled}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hint_is_worded_for_its_reader_and_outlives_context() {
        let error = Error::limit("memory", "it is too low").with_hint(Hint::MoreMemory).context("task `t`");
        assert_eq!(error.to_string(), "task `t`: it is too low; raise the limit with --memory");
        assert_eq!(error.text(Audience::Api), "task `t`: it is too low; choose compute with more memory");
        assert_eq!(error.details.subject.limit.as_deref(), Some("memory"));
    }

    #[test]
    fn an_error_is_about_what_its_cause_is_about() {
        let cause = Error::new(ErrorKind::Storage, "it is gone").with_file("a.parquet").with_missing("a.parquet");
        let error = Error::new(ErrorKind::CorruptTable, "cannot read").caused_by(cause).with_table("db.t");
        assert_eq!(error.message, "cannot read: it is gone");
        assert_eq!(error.details.subject.file.as_deref(), Some("a.parquet"));
        assert_eq!(error.details.cause.unwrap().kind, ErrorKind::Storage);
        assert_eq!(error.details.missing, None);
    }

    #[test]
    fn a_long_message_keeps_both_ends() {
        let message = Error::bad_value(format!("start {} end", "é".repeat(5000))).message;
        assert!(message.len() <= SHORT_TEXT_BYTES && message.starts_with("start ") && message.ends_with(" end"));
    }
}
