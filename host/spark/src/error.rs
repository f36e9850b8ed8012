//! Serac's error, in a type of this crate's own, since only that lets `?` take DataFusion's errors.

use std::fmt::{self, Display};
use std::ops::{Deref, DerefMut};

use arrow::error::ArrowError;
use serac_core::{ErrorKind, Hint};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A place in a statement's text. Both numbers count from 1.
#[derive(Clone, Copy, Debug)]
pub struct Location {
    pub line: u64,
    pub column: u64,
}

impl Location {
    /// The place that follows a text which begins here.
    pub(crate) fn after(self, text: &str) -> Self {
        match text.rsplit_once('\n') {
            Some((_, last)) => Self { line: self.line + text.matches('\n').count() as u64, column: 1 }.after(last),
            None => Self { column: self.column + text.chars().count() as u64, ..self },
        }
    }
}

#[derive(Clone, Debug)]
pub struct Error(pub serac_core::Error);

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(serac_core::Error::new(kind, message))
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self(serac_core::Error::invalid(message))
    }

    pub fn bad_value(message: impl Into<String>) -> Self {
        Self(serac_core::Error::bad_value(message))
    }

    pub fn unsupported(what: impl Display) -> Self {
        Self(serac_core::Error::unsupported(what))
    }

    pub fn internal(message: impl Display) -> Self {
        Self(serac_core::Error::internal(message))
    }

    pub fn limit(name: &str, message: impl Into<String>) -> Self {
        Self(serac_core::Error::limit(name, message))
    }

    #[must_use]
    pub fn context(self, context: impl Display) -> Self {
        Self(self.0.context(context))
    }

    #[must_use]
    pub fn advise(self, advice: impl Display) -> Self {
        Self(self.0.advise(advice))
    }

    #[must_use]
    pub fn with_hint(self, hint: Hint) -> Self {
        Self(self.0.with_hint(hint))
    }

    #[must_use]
    pub fn with_table(self, table: impl Display) -> Self {
        Self(self.0.with_table(table))
    }

    #[must_use]
    pub fn with_row_key(self, key: impl Display) -> Self {
        Self(self.0.with_row_key(key))
    }

    #[must_use]
    pub fn with_missing(self, name: impl Display) -> Self {
        Self(self.0.with_missing(name))
    }

    /// Says where in a statement the error is, unless that is known already.
    #[must_use]
    pub fn at(mut self, location: Location) -> Self {
        self.details.location.get_or_insert((location.line, location.column));
        self
    }
}

impl Deref for Error {
    type Target = serac_core::Error;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Error {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Error {}

impl From<serac_core::Error> for Error {
    fn from(error: serac_core::Error) -> Self {
        Self(error)
    }
}

impl From<Error> for serac_core::Error {
    fn from(error: Error) -> Self {
        error.0
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        Self(error.into())
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        Self(error.into())
    }
}
