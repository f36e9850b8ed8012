//! Some tables as one machine sees them, for another that must see the same and has no access to their catalogs.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use async_trait::async_trait;
use serac_core::names::DEFAULT_CATALOG;
use serac_core::{ErrorKind, Result, TableName};
use serde::{Deserialize, Serialize};

use crate::connect::{Connections, Properties};
use crate::error::Redacted;
use crate::{
    Catalog, CommitOutcome, Config, Lake, Metadata, Storage, Stored, Table, TableChange, View, ViewDefinition,
};

/// It holds no credentials.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct PinnedLake {
    /// Every catalog, since their names decide what a table's name means.
    roots: BTreeMap<String, Option<String>>,
    is_confined: bool,
    tables: Vec<PinnedTable>,
    views: Vec<View>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
struct PinnedTable {
    name: TableName,
    location: String,
    metadata: Arc<Metadata>,
    /// The catalog may have served them, and the other machine's files need them too.
    encryption_keys: BTreeMap<String, String>,
}

impl PinnedTable {
    fn new(table: &Table) -> Self {
        let draft = || Stored { location: String::new(), metadata: table.metadata().clone().into() };
        let Stored { location, metadata } = table.base.clone().unwrap_or_else(draft);
        let encryption_keys = table.storage().encryption_keys(metadata.location());
        Self { name: table.name().clone(), location, metadata, encryption_keys }
    }
}

#[derive(Debug)]
struct PinnedCatalog {
    tables: Vec<PinnedTable>,
    views: Vec<View>,
    storage: Storage,
    keys: Properties,
    connections: Connections,
}

impl PinnedCatalog {
    fn storage_of(&self, table: &PinnedTable) -> Storage {
        if table.encryption_keys.is_empty() {
            return self.storage.clone();
        }
        let keys = self.keys.overridden_by(&Properties::from_keys(table.encryption_keys.clone()));
        self.storage.configured(keys, self.connections.clone())
    }
}

impl PinnedLake {
    /// Each table is taken without its uncommitted changes. Where two have one name, the first counts.
    pub fn new<'a>(lake: &Lake, tables: impl IntoIterator<Item = &'a Table>) -> Self {
        let Config { catalogs, is_confined, .. } = lake.config();
        let roots = catalogs.iter().map(|(name, keys)| (name.clone(), keys.get("root").map(String::from)));
        let mut pinned =
            Self { roots: roots.collect(), is_confined: *is_confined, tables: Vec::new(), views: Vec::new() };
        for table in tables {
            if pinned.tables.iter().all(|known| known.name != *table.name()) {
                pinned.tables.push(PinnedTable::new(table));
            }
        }
        pinned
    }

    /// The views that the other machine sees, and no others.
    #[must_use]
    pub fn with_views(self, views: Vec<View>) -> Self {
        Self { views, ..self }
    }

    /// Puts `table` in the place of the one of its name.
    pub fn replace(&mut self, table: &Table) {
        if let Some(known) = self.tables.iter_mut().find(|known| known.name == *table.name()) {
            *known = PinnedTable::new(table);
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &TableName> {
        self.tables.iter().map(|table| &table.name)
    }

    /// A lake of just these tables, which commits nothing. Their files are reached with the storage keys of this
    /// machine's catalog of the same name, or else of its default one, and only within the roots of both machines.
    pub async fn open(&self, own: &Config) -> Result<Lake> {
        let catalogs = self.roots.keys().map(|name| (name.clone(), Properties::default())).collect();
        let relocate = if self.is_confined { BTreeMap::new() } else { own.relocate.clone() };
        // An index changes how a scan divides a file, and all machines must divide it alike.
        let lake =
            Lake::new(Config { catalogs, relocate, is_confined: self.is_confined, cache_bytes: 0, ..own.clone() });
        for (name, root) in &self.roots {
            let tables: Vec<_> = self.tables.iter().filter(|table| table.name.catalog == *name).cloned().collect();
            let views = self.views.iter().filter(|view| view.name.catalog == *name).cloned().collect();
            let keys = own.catalogs.get(name).or(own.catalogs.get(DEFAULT_CATALOG)).cloned().unwrap_or_default();
            let storage = Storage::new(&lake.config().relocate)
                .with_buffers_of(own.buffer_bytes)
                .counted_in(lake.volume())
                .within(keys.get("root"))?;
            if let Some(root) = root.as_ref().filter(|_| !tables.is_empty()) {
                storage.locate(root.trim_end_matches('/'))?;
            }
            let connections = Connections::new(&keys, &lake.traffic);
            let storage = storage.within(root.as_deref())?.configured(keys.clone(), connections.clone());
            lake.replace_catalog(name, Arc::new(PinnedCatalog { tables, views, storage, keys, connections })).await;
        }
        Ok(lake)
    }
}

fn refused<T>() -> Result<T> {
    Err(ErrorKind::Forbidden.error("an executor changes no catalog"))
}

#[async_trait]
impl Catalog for PinnedCatalog {
    async fn namespaces(&self, _: Option<&str>) -> Result<Vec<String>> {
        let names = self.tables.iter().map(|table| &table.name).chain(self.views.iter().map(|view| &view.name));
        Ok(names.map(|name| name.namespace.clone()).collect())
    }

    async fn tables(&self, namespace: &str) -> Result<Vec<String>> {
        let names = self.tables.iter().map(|table| &table.name).filter(|name| name.namespace == namespace);
        Ok(names.map(|name| name.name.clone()).collect())
    }

    /// A table that has yet to be committed has no location.
    async fn load_table(&self, name: &TableName) -> Result<Option<(Stored, Storage)>> {
        let found = self.tables.iter().find(|table| table.name == *name && !table.location.is_empty());
        let Some(table) = found else { return Ok(None) };
        let PinnedTable { location, metadata, .. } = table.clone();
        Ok(Some((Stored { location, metadata }, self.storage_of(table))))
    }

    async fn draft_table(&self, name: &TableName, _: Metadata, _: bool) -> Result<(Metadata, Storage)> {
        let found = self.tables.iter().find(|table| table.name == *name);
        found.map_or_else(refused, |table| Ok(((*table.metadata).clone(), self.storage_of(table))))
    }

    async fn create_namespace(&self, _: &str, _: &HashMap<String, String>) -> Result<()> {
        refused()
    }

    async fn drop_namespace(&self, _: &str) -> Result<()> {
        refused()
    }

    async fn commit(&self, _: &TableChange) -> Result<CommitOutcome> {
        refused()
    }

    async fn register_table(&self, _: &TableName, _: &str) -> Result<()> {
        refused()
    }

    async fn rename_table(&self, _: &TableName, _: &TableName) -> Result<()> {
        refused()
    }

    async fn drop_table(&self, _: &TableName, _: bool) -> Result<()> {
        refused()
    }

    fn keeps_views(&self) -> bool {
        true
    }

    async fn views(&self, namespace: &str) -> Result<Vec<String>> {
        let names = self.views.iter().map(|view| &view.name).filter(|name| name.namespace == namespace);
        Ok(names.map(|name| name.name.clone()).collect())
    }

    async fn load_view(&self, name: &TableName) -> Result<Option<ViewDefinition>> {
        Ok(self.views.iter().find(|view| view.name == *name).map(|view| view.definition.clone()))
    }

    async fn save_view(&self, _: &View, _: bool) -> Result<CommitOutcome> {
        refused()
    }

    async fn drop_view(&self, _: &TableName) -> Result<()> {
        refused()
    }
}
