//! A catalog that reads another, and keeps all changes to itself.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use serac_core::{Error, Result, TableName, lock};
use uuid::Uuid;

use super::{Catalog, CommitOutcome, Stored, TableChange};
use crate::metadata::folders::{DATA_FOLDER_PROPERTY, METADATA_FOLDER_PROPERTY};
use crate::{Metadata, Storage, Update, ViewDefinition};

#[derive(Debug)]
pub(crate) struct Rehearsal {
    real: Arc<dyn Catalog>,
    /// Where all new files go.
    folder: String,
    own_storage: Storage,
    namespaces: Mutex<HashSet<String>>,
    /// The tables that have been drafted or loaded, by their ids.
    storages: Mutex<HashMap<Uuid, Storage>>,
    /// As they were first loaded, or last changed here.
    changed: Mutex<HashMap<TableName, Stored>>,
}

impl Rehearsal {
    pub fn new(real: Arc<dyn Catalog>, folder: &str, storage: &Storage) -> Result<Self> {
        Ok(Self {
            real,
            folder: folder.into(),
            own_storage: storage.within(Some(folder))?.also_within(folder)?,
            namespaces: Mutex::default(),
            storages: Mutex::default(),
            changed: Mutex::default(),
        })
    }

    fn redirected(&self, table: &Metadata) -> Result<Metadata> {
        let folder = format!("{}/{}", self.folder, table.uuid());
        let updates = [DATA_FOLDER_PROPERTY, METADATA_FOLDER_PROPERTY].map(|key| (key.to_string(), folder.clone()));
        table.updated(None, &[Update::SetProperties { updates: updates.into() }])
    }

    fn is_own(&self, namespace: &str) -> bool {
        lock(&self.namespaces).contains(namespace)
    }
}

fn refusal<T>(what: &str) -> Result<T> {
    Err(Error::unsupported(format!("{what} in a dry run")))
}

#[async_trait]
impl Catalog for Rehearsal {
    async fn namespaces(&self, parent: Option<&str>) -> Result<Vec<String>> {
        let mut all = self.real.namespaces(parent).await?;
        all.extend(lock(&self.namespaces).iter().cloned());
        Ok(all)
    }

    async fn has_namespace(&self, namespace: &str) -> Result<bool> {
        Ok(self.is_own(namespace) || self.real.has_namespace(namespace).await?)
    }

    async fn create_namespace(&self, namespace: &str, _: &HashMap<String, String>) -> Result<()> {
        lock(&self.namespaces).insert(namespace.into());
        Ok(())
    }

    async fn drop_namespace(&self, _: &str) -> Result<()> {
        refusal("dropping a namespace")
    }

    async fn tables(&self, namespace: &str) -> Result<Vec<String>> {
        let mut all = if self.is_own(namespace) { Vec::new() } else { self.real.tables(namespace).await? };
        let changed = lock(&self.changed);
        let new = changed.keys().filter(|name| name.namespace == namespace && !all.contains(&name.name));
        all.extend(new.map(|name| name.name.clone()).collect::<Vec<_>>());
        Ok(all)
    }

    async fn has_table(&self, name: &TableName) -> Result<bool> {
        let is_changed = lock(&self.changed).contains_key(name);
        Ok(is_changed || (!self.is_own(&name.namespace) && self.real.has_table(name).await?))
    }

    async fn draft_table(&self, name: &TableName, wanted: Metadata, _: bool) -> Result<(Metadata, Storage)> {
        if !self.is_own(&name.namespace) {
            let (real, storage) = self.real.draft_table(name, wanted.clone(), false).await?;
            storage.check_holds(&real)?;
        }
        let location = format!("{}/{}", self.folder, wanted.uuid());
        let draft = self.redirected(&wanted.updated(None, &[Update::SetLocation { location }])?)?;
        lock(&self.storages).insert(draft.uuid(), self.own_storage.clone());
        Ok((draft, self.own_storage.clone()))
    }

    async fn load_table(&self, name: &TableName) -> Result<Option<(Stored, Storage)>> {
        if let Some(stored) = lock(&self.changed).get(name) {
            let storage = lock(&self.storages).get(&stored.metadata.uuid()).cloned();
            return Ok(storage.map(|storage| (stored.clone(), storage)));
        }
        if self.is_own(&name.namespace) {
            return Ok(None);
        }
        let Some((stored, storage)) = self.real.load_table(name).await? else { return Ok(None) };
        storage.check_holds(&stored.metadata)?;
        let storage = storage.also_within(&self.folder)?;
        lock(&self.storages).insert(stored.metadata.uuid(), storage.clone());
        let stored = Stored { metadata: self.redirected(&stored.metadata)?.into(), ..stored };
        Ok(Some((lock(&self.changed).entry(name.clone()).or_insert(stored).clone(), storage)))
    }

    async fn commit(&self, change: &TableChange) -> Result<CommitOutcome> {
        let stored = Stored {
            location: format!("{}/{}.metadata.json", self.folder, Uuid::new_v4()),
            metadata: self.redirected(&change.next)?.into(),
        };
        lock(&self.changed).insert(change.name.clone(), stored);
        Ok(CommitOutcome::Committed)
    }

    async fn register_table(&self, _: &TableName, _: &str) -> Result<()> {
        refusal("registering a table")
    }

    async fn rename_table(&self, _: &TableName, _: &TableName) -> Result<()> {
        refusal("renaming a table")
    }

    async fn drop_table(&self, _: &TableName, _: bool) -> Result<()> {
        refusal("dropping a table")
    }

    fn keeps_views(&self) -> bool {
        self.real.keeps_views()
    }

    async fn views(&self, namespace: &str) -> Result<Vec<String>> {
        if self.is_own(namespace) { Ok(Vec::new()) } else { self.real.views(namespace).await }
    }

    async fn has_view(&self, name: &TableName) -> Result<bool> {
        Ok(!self.is_own(&name.namespace) && self.real.has_view(name).await?)
    }

    async fn load_view(&self, name: &TableName) -> Result<Option<ViewDefinition>> {
        if self.is_own(&name.namespace) { Ok(None) } else { self.real.load_view(name).await }
    }
}
