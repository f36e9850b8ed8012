use std::io;
use std::path::Path;

/// Its `Display` is the whole message.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);

pub type Result<T> = std::result::Result<T, Error>;

/// For `map_err`: "cannot VERB PATH: the cause".
pub(crate) fn cannot(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |error| Error(format!("cannot {verb} {}: {error}", path.display()))
}
