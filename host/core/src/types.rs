//! The conventions for Arrow's types on which tables and the SQL dialect agree.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType, Field};

use crate::{Error, Result};

pub const UTC: &str = "+00:00";

/// In a field's metadata, the comment that a struct's member was given.
pub const COMMENT_KEY: &str = "comment";

const EXTENSION_KEY: &str = "ARROW:extension:name";

const UUID_EXTENSION: &str = "arrow.uuid";

pub fn as_uuid(field: Field) -> Field {
    field.with_metadata(HashMap::from([(EXTENSION_KEY.to_string(), UUID_EXTENSION.to_string())]))
}

pub fn is_uuid(field: &Field) -> bool {
    *field.data_type() == DataType::FixedSizeBinary(16)
        && field.metadata().get(EXTENSION_KEY).is_some_and(|name| name == UUID_EXTENSION)
}

pub fn map_type(key: Field, value: Field) -> DataType {
    let pair = vec![key.with_name("key").with_nullable(false), value.with_name("value")];
    DataType::Map(Arc::new(Field::new_struct("entries", pair, false)), false)
}

pub fn map_parts(entries: &Field) -> Result<(&Field, &Field)> {
    match entries.data_type() {
        DataType::Struct(pair) if pair.len() == 2 => Ok((&pair[0], &pair[1])),
        other => Err(Error::unsupported(format!("a map with entries of type {other}"))),
    }
}
