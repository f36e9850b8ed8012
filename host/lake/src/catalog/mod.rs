//! Catalogs: they name tables, and decide which commit wins.

mod metadata_file;
mod sql;

use std::collections::HashMap;
use std::fmt;

use async_trait::async_trait;
use iceberg::spec::TableMetadata;
use serde::{Deserialize, Serialize};

pub(crate) use sql::SqlCatalog;

use crate::{Error, Result};

#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct TableName {
    pub catalog: String,
    /// Levels are joined by dots.
    pub namespace: String,
    pub name: String,
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.catalog != crate::Lake::DEFAULT_CATALOG {
            write!(f, "{}.", self.catalog)?;
        }
        write!(f, "{}.{}", self.namespace, self.name)
    }
}

/// A move from one state of a table to the next. It lands only if the table is still in the first.
#[derive(Clone, Copy, Debug)]
pub struct TableChange<'a> {
    pub name: &'a TableName,
    /// The metadata file that the change was made against, or `None` to create the table.
    pub base: Option<&'a str>,
    pub next: &'a TableMetadata,
}

/// How a commit ended. An `Err` in its place means that the commit was never sent.
#[derive(Debug)]
#[must_use]
pub enum CommitOutcome {
    Committed,
    /// Another commit came first. This one can never land.
    Conflict,
    /// No answer came. The commit may have landed, or may land later.
    Unknown(Error),
}

#[async_trait]
pub trait Catalog: fmt::Debug + Send + Sync {
    async fn namespaces(&self) -> Result<Vec<String>>;

    async fn create_namespace(&self, namespace: &str, properties: &HashMap<String, String>) -> Result<()>;

    /// Fails if the namespace holds a table.
    async fn drop_namespace(&self, namespace: &str) -> Result<()>;

    async fn tables(&self, namespace: &str) -> Result<Vec<String>>;

    /// Where a new table's files go if its creator names no place.
    fn default_location(&self, name: &TableName) -> String;

    /// The location of the table's current metadata file, and its content.
    async fn load_table(&self, name: &TableName) -> Result<Option<(String, TableMetadata)>>;

    async fn commit(&self, change: TableChange<'_>) -> Result<CommitOutcome>;

    async fn register_table(&self, name: &TableName, metadata_location: &str) -> Result<()>;

    async fn rename_table(&self, from: &TableName, to: &TableName) -> Result<()>;

    /// Forgets the table, and leaves its files.
    async fn drop_table(&self, name: &TableName) -> Result<()>;
}
