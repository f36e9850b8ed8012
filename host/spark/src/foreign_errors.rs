//! The errors of DataFusion's operators, in Serac's kinds and words.

use datafusion::error::DataFusionError;
use serac_core::{ErrorKind, Hint};

use crate::Error;

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        Self::External(Box::new(error))
    }
}

impl From<DataFusionError> for Error {
    fn from(error: DataFusionError) -> Self {
        match error.find_root() {
            DataFusionError::External(cause) => match cause.downcast_ref::<Self>() {
                Some(ours) => ours.clone(),
                None => Self::bad_value(cause.to_string()),
            },
            DataFusionError::ArrowError(cause, _) => Self((&**cause).into()),
            DataFusionError::Execution(message) => Self::bad_value(message),
            DataFusionError::ResourcesExhausted(message) => {
                Self::limit("memory", format!("the memory limit is too low. {message}")).with_hint(Hint::MoreMemory)
            }
            DataFusionError::IoError(cause) => Self::new(ErrorKind::Storage, cause.to_string()),
            other => Self::internal(other.message()),
        }
    }
}
