//! Stored views, as version 1 of Iceberg's view specification has them.

pub(crate) mod metadata;

use std::collections::HashMap;

use iceberg::spec::NestedFieldRef;
use serac_core::{Error, ErrorKind, TableName};
use serde::{Deserialize, Serialize};

use crate::error::Redacted;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct View {
    /// As the catalog spells it.
    pub name: TableName,
    pub definition: ViewDefinition,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ViewDefinition {
    /// The query, in Spark's dialect.
    pub sql: String,
    /// The catalog of the query's names that give none. `None` means the view's own.
    pub catalog: Option<String>,
    /// The namespace of the query's names that give none. It may be empty.
    pub namespace: String,
    pub columns: Vec<NestedFieldRef>,
    /// What the query called each column when the view was saved. Empty if that is not known.
    pub query_columns: Vec<String>,
    pub properties: HashMap<String, String>,
}

pub(crate) fn missing(name: &TableName) -> Error {
    ErrorKind::NotFound.error(format!("view `{name}` does not exist")).with_missing(&name.name)
}

pub(crate) fn already_exists(name: &TableName) -> Error {
    ErrorKind::AlreadyExists.error(format!("view `{name}` already exists"))
}

pub(crate) fn no_name_for_table(name: &TableName) -> Error {
    ErrorKind::AlreadyExists.error(format!("`{name}` already exists as a view, so a table cannot have that name"))
}

pub(crate) fn not_kept(name: &TableName, reason: &str) -> Error {
    ErrorKind::Unsupported.error(format!("catalog `{}` cannot store the view `{name}`: {reason}", name.catalog))
}
