//! Catalogs: they name tables, and decide which commit wins.

mod change;
mod database;
mod known_metadata;
pub(crate) mod metadata_file;
mod owners;
pub(crate) mod postgres_uri;
mod pulse;
mod read_only;
pub(crate) mod rehearsal;
mod rest;
mod sql;
mod sql_views;
pub(crate) mod unfinished;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use serac_core::{ErrorKind, Result, TableName};

use self::read_only::ReadOnly;
use self::rest::RestCatalog;
use self::sql::SqlCatalog;
use crate::connect::{Connections, OWN_IDENTITY_KEY, Properties, READ_ONLY_KEY, TrafficCounter};
use crate::error::Redacted;
use crate::storage::STORAGE_KEYS;
use crate::{Metadata, Storage, View, ViewDefinition, view};

pub use self::change::{CommitOutcome, Stored, TableChange};
pub(crate) use self::database::Database;
pub use self::pulse::Pulse;

/// For a SQLite catalog that is moved together with its warehouse: the last parts of that folder's path, which stay.
pub const WAREHOUSE_ENDING_KEY: &str = "warehouse-ending";

pub(crate) async fn open(
    name: &str,
    properties: &Properties,
    storage: &Storage,
    traffic: &TrafficCounter,
) -> Result<Arc<dyn Catalog>> {
    let is_read_only = properties.is_read_only()?;
    let mut storage = storage.within(properties.get("root"))?.only_reading(is_read_only);
    if let Some(ending) = properties.get(WAREHOUSE_ENDING_KEY) {
        storage = storage.moved_to(properties.required("warehouse")?, ending);
    }
    let connections = Connections::new(properties, traffic);
    let real: Arc<dyn Catalog> = match checked_type(properties)? {
        Type::Sql => {
            let name = properties.get("catalog-name").unwrap_or(name);
            Arc::new(SqlCatalog::open(name, properties, storage.configured(properties.clone(), connections)).await?)
        }
        Type::Rest => Arc::new(RestCatalog::open(properties, &storage, connections).await?),
    };
    Ok(if is_read_only { Arc::new(ReadOnly { name: name.into(), real }) } else { real })
}

pub(crate) enum Type {
    Sql,
    Rest,
}

/// Fails on a key that this type of catalog does not have.
pub(crate) fn checked_type(properties: &Properties) -> Result<Type> {
    let check = |own: &[&str]| {
        properties.check_known(&[&["type", "uri", "warehouse", "root", READ_ONLY_KEY], own, STORAGE_KEYS].concat())
    };
    properties.flag(OWN_IDENTITY_KEY)?;
    properties.is_read_only()?;
    let by_uri = if properties.required("uri")?.starts_with("http") { "rest" } else { "sql" };
    match properties.get("type").unwrap_or(by_uri) {
        "sql" | "jdbc" => check(&["catalog-name", WAREHOUSE_ENDING_KEY]).map(|()| Type::Sql),
        "rest" => check(rest::KEYS).map(|()| Type::Rest),
        other => Err(ErrorKind::Unsupported.error(format!("type `{other}` is not supported; use `rest` or `sql`"))),
    }
}

#[async_trait]
pub trait Catalog: fmt::Debug + Send + Sync {
    /// At least those that lie directly in `parent`, or at the top.
    async fn namespaces(&self, parent: Option<&str>) -> Result<Vec<String>>;

    /// Whether there is one of exactly this name.
    async fn has_namespace(&self, namespace: &str) -> Result<bool> {
        let parent = namespace.rsplit_once('.').map(|(parent, _)| parent);
        Ok(self.namespaces(parent).await?.iter().any(|known| known == namespace))
    }

    async fn create_namespace(&self, namespace: &str, properties: &HashMap<String, String>) -> Result<()>;

    /// The namespace holds no table.
    async fn drop_namespace(&self, namespace: &str) -> Result<()>;

    async fn tables(&self, namespace: &str) -> Result<Vec<String>>;

    /// Whether there is one of exactly this name.
    async fn has_table(&self, name: &TableName) -> Result<bool> {
        Ok(self.tables(&name.namespace).await?.contains(&name.name))
    }

    /// A new table as it will be, and the storage for its files. An empty location is for the catalog to choose. If
    /// files are written before the first commit, it must do so now, or mark the draft as needing a placeholder.
    async fn draft_table(&self, name: &TableName, wanted: Metadata, has_files: bool) -> Result<(Metadata, Storage)>;

    async fn load_table(&self, name: &TableName) -> Result<Option<(Stored, Storage)>>;

    /// Does now whatever would make a later load of the table quicker.
    async fn prefetch_table(&self, _name: &TableName) {}

    async fn commit(&self, change: &TableChange) -> Result<CommitOutcome>;

    async fn register_table(&self, name: &TableName, metadata_location: &str) -> Result<()>;

    /// Why the table's files may belong to a table of another name or catalog too, if this catalog knows of a reason.
    async fn sharer(&self, _name: &TableName, _table: &Stored) -> Result<Option<String>> {
        Ok(None)
    }

    async fn rename_table(&self, from: &TableName, to: &TableName) -> Result<()>;

    /// Forgets the table. With `purge`, the catalog may delete its files too.
    async fn drop_table(&self, name: &TableName, purge: bool) -> Result<()>;

    fn keeps_views(&self) -> bool {
        false
    }

    async fn views(&self, _namespace: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Whether there is one of exactly this name.
    async fn has_view(&self, name: &TableName) -> Result<bool> {
        Ok(self.views(&name.namespace).await?.contains(&name.name))
    }

    async fn load_view(&self, _name: &TableName) -> Result<Option<ViewDefinition>> {
        Ok(None)
    }

    /// One attempt, on the view's latest state.
    async fn save_view(&self, view: &View, _may_replace: bool) -> Result<CommitOutcome> {
        Err(view::not_kept(&view.name, "it has no views"))
    }

    async fn drop_view(&self, name: &TableName) -> Result<()> {
        Err(view::missing(name))
    }
}
