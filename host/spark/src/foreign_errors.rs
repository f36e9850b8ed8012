//! DataFusion's errors, in Serac's kinds and words.

use datafusion::common::SchemaError;
use datafusion::error::DataFusionError;
use serac_core::names::suggestion;
use serac_core::{ErrorKind, Hint};
use sqlparser::tokenizer::Location;

use crate::Error;
use crate::column_names::written_name;

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        Self::External(Box::new(error))
    }
}

/// DataFusion begins by calling arguments of the wrong type a bug of its own.
fn without_blame(message: &str) -> &str {
    &message[message.find("No function matches").filter(|_| message.starts_with("Internal error")).unwrap_or(0)..]
}

impl From<DataFusionError> for Error {
    fn from(error: DataFusionError) -> Self {
        let first = error.iter().next().unwrap_or(&error);
        let converted = match first.find_root() {
            DataFusionError::External(cause) => match cause.downcast_ref::<Self>() {
                Some(ours) => ours.clone(),
                None => Self::bad_value(cause.to_string()),
            },
            DataFusionError::ArrowError(cause, _) => Self((&**cause).into()),
            DataFusionError::SchemaError(cause, _) => from_schema(cause),
            DataFusionError::SQL(cause, _) => Self::from((**cause).clone()),
            DataFusionError::Plan(message) | DataFusionError::Configuration(message) => {
                Self::invalid(without_blame(message))
            }
            DataFusionError::NotImplemented(message) => {
                Self::new(ErrorKind::Unsupported, format!("not supported: {}", without_dump(message)))
            }
            DataFusionError::Execution(message) => Self::bad_value(message),
            DataFusionError::ResourcesExhausted(message) => {
                Self::limit("memory", format!("the memory limit is too low. {message}")).with_hint(Hint::MoreMemory)
            }
            DataFusionError::IoError(cause) => Self::new(ErrorKind::Storage, cause.to_string()),
            other => Self::new(ErrorKind::Internal, other.message()),
        };
        match first.diagnostic().and_then(|diagnostic| diagnostic.span) {
            Some(span) => converted.at(Location::new(span.start.line, span.start.column)),
            None => converted,
        }
    }
}

/// DataFusion ends some messages with the whole syntax tree.
fn without_dump(message: &str) -> &str {
    // The analyzer's own names for tables begin with a NUL.
    if message.starts_with("Query ") && message.contains('\0') {
        return "a statement that writes, in the place of a query";
    }
    if message.contains(" { ") { message.split(['(', '{']).next().unwrap_or(message).trim_end() } else { message }
}

fn from_schema(error: &SchemaError) -> Error {
    match error {
        SchemaError::FieldNotFound { field, valid_fields } => {
            let mut names: Vec<_> = valid_fields.iter().filter(|column| !column.name.starts_with("__")).collect();
            if field.relation.is_some() && names.iter().any(|column| column.relation == field.relation) {
                names.retain(|column| column.relation == field.relation);
            }
            if names.iter().any(|column| column.name != field.name && written_name(&column.name) == field.name) {
                return Error::invalid(format!(
                    "the column `{}` is ambiguous: its query has two of that name",
                    field.flat_name()
                ));
            }
            let advice = match names.iter().find(|column| column.name == field.name) {
                Some(elsewhere) => format!(". Did you mean `{}`?", elsewhere.flat_name()),
                None => suggestion(&field.name, names.iter().map(|column| &column.name)),
            };
            let advice = match names.iter().map(|column| column.flat_name()).take(20).collect::<Vec<_>>() {
                all if advice.is_empty() && !all.is_empty() => format!(". The columns here are {}", all.join(", ")),
                _ => advice,
            };
            Error::new(ErrorKind::NotFound, format!("there is no column `{}`{advice}", field.flat_name()))
                .with_missing(&field.name)
        }
        SchemaError::AmbiguousReference { field } => {
            Error::invalid(format!("the column `{}` is ambiguous; put its table's name before it", field.flat_name()))
        }
        other => Error::invalid(other.to_string()),
    }
}
