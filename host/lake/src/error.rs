//! The lake's errors. Servers and libraries quote what they were sent, so each message has its secrets hidden.

use std::fmt::Display;

use parquet::errors::ParquetError;
use serac_core::{Error, ErrorKind, Result, panic_message};

use crate::secrets::hidden;

pub(crate) trait Redacted {
    fn error(self, message: impl Into<String>) -> Error;
}

impl Redacted for ErrorKind {
    fn error(self, message: impl Into<String>) -> Error {
        Error::new(self, hidden(message.into()))
    }
}

pub(crate) fn corrupt(message: impl Display) -> Error {
    ErrorKind::CorruptTable.error(message.to_string())
}

/// It may pass, since an expiry may just have deleted the file of a snapshot that was being read.
pub(crate) fn missing_file(location: &str) -> Error {
    let location = hidden(location.into());
    ErrorKind::Storage.error(format!("{location} does not exist")).with_file(&location).with_missing(&location)
}

pub(crate) fn is_missing_file(error: &Error) -> bool {
    error.kind == ErrorKind::Storage && error.details.missing.is_some()
}

pub fn from_iceberg(error: iceberg::Error) -> Error {
    let kind = match error.kind() {
        iceberg::ErrorKind::FeatureUnsupported => ErrorKind::Unsupported,
        _ => ErrorKind::InvalidInput,
    };
    match std::error::Error::source(&error) {
        Some(cause) => kind.error(format!("{}: {cause}", error.message())),
        None => kind.error(error.message()),
    }
}

pub(crate) fn from_parquet(error: ParquetError) -> Error {
    match error {
        ParquetError::External(cause) => cause.downcast::<Error>().map_or_else(corrupt, |ours| *ours),
        other => corrupt(other),
    }
}

/// For a library that panics on some damaged files.
pub(crate) fn without_panic<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(decode));
    outcome.unwrap_or_else(|panic| Err(corrupt(panic_message(&*panic))))
}

/// `failure` says what could not be done, as in "cannot list".
pub(crate) fn at_location(error: Error, failure: &str, location: &str) -> Error {
    let location = hidden(location.into());
    error.context(format!("{failure} {location}")).with_file(location)
}
