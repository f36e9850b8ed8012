use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A message for the user, which fails the run. `?` makes one from any standard error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(String);

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    pub(crate) fn within(self, field_name: &str) -> Self {
        Self(format!("in `{field_name}`, {self}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

// This conversion is why `Error` cannot itself implement the standard trait.
impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}
