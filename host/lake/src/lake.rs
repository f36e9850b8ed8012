use std::collections::HashMap;
use std::sync::Arc;

use serac_core::names::{Case, DEFAULT_CATALOG, suggestion};
use serac_core::report::Traffic;
use serac_core::{Error, ErrorKind, Result, TableName, lock};
use tempfile::TempDir;
use tokio::sync::Mutex;

use crate::cache::Cache;
use crate::catalog::rehearsal::Rehearsal;
use crate::catalog::{self, unfinished};
use crate::connect::{Connections, Properties, TrafficCounter};
use crate::error::{Redacted, is_missing_file};
use crate::{Catalog, Config, Storage, Table, Volume};

const CACHE_FOLDER: &str = "cache";

/// Every configured catalog, each opened when it is first used.
#[derive(Debug)]
pub struct Lake {
    config: Config,
    opened: Mutex<HashMap<String, Arc<dyn Catalog>>>,
    /// For files that belong to no table, by the catalog whose keys reach them, or for a tenant by their root.
    foreign: std::sync::Mutex<HashMap<String, Storage>>,
    pub(crate) traffic: TrafficCounter,
    volume: Volume,
    /// If this only rehearses: the lake that it reads, and the folder for its own files.
    real: Option<(Arc<Self>, TempDir)>,
}

impl Lake {
    pub fn new(config: Config) -> Self {
        Self {
            config,
            opened: Mutex::default(),
            foreign: Default::default(),
            traffic: TrafficCounter::default(),
            volume: Volume::default(),
            real: None,
        }
    }

    /// A lake that begins as this one is, and whose commits and files go when it is dropped.
    pub fn rehearsal(self: &Arc<Self>) -> Result<Self> {
        let folder = TempDir::new()
            .map_err(|cause| ErrorKind::Storage.error(format!("cannot make a temporary folder: {cause}")))?;
        Ok(Self {
            traffic: self.traffic.clone(),
            volume: self.volume.clone(),
            real: Some((self.clone(), folder)),
            ..Self::new(self.config.clone())
        })
    }

    pub fn is_rehearsal(&self) -> bool {
        self.real.is_some()
    }

    /// Holds each reader and writer to this many bytes, in the catalogs that are yet to be opened.
    pub fn limit_buffers(&mut self, bytes: usize) {
        self.config.buffer_bytes = bytes;
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    /// All that has gone to and from the catalogs' object stores so far.
    pub fn traffic(&self) -> Traffic {
        *self.traffic.total()
    }

    /// Counts what another machine did for this one.
    pub fn count(&self, traffic: Traffic, (read, written): (u64, u64)) {
        let mut total = self.traffic.total();
        total.requests += traffic.requests;
        total.bytes_read += traffic.bytes_read;
        total.bytes_written += traffic.bytes_written;
        self.volume.count_read(read as usize);
        self.volume.count_written(written as usize);
        self.volume.count_stored(written);
        // Some of those bytes were scratch files.
        self.volume.mark_inexact();
    }

    /// How many commits its tables have had from this process.
    pub fn commits(&self) -> u64 {
        self.volume.commits()
    }

    pub fn volume(&self) -> &Volume {
        &self.volume
    }

    /// A file that belongs to no table. It is reached with the storage keys of the default catalog.
    pub async fn fetch(&self, location: &str) -> Result<bytes::Bytes> {
        let read = self.storage_for(location, DEFAULT_CATALOG)?.read(location).await;
        // A table's missing file may be a passing fault. This one is a wrong name.
        read.map_err(|error| if is_missing_file(&error) { ErrorKind::NotFound.error(error.message) } else { error })
    }

    /// For files that belong to no table. They are reached with the storage keys of `catalog`, or for a tenant with
    /// those of the catalog or the granted prefix whose root holds them.
    pub fn storage_for(&self, location: &str, catalog: &str) -> Result<Storage> {
        if !self.config.is_confined {
            return self.foreign_storage(
                catalog,
                &self.config.catalogs.get(catalog).cloned().unwrap_or_default(),
                None,
            );
        }
        for keys in self.config.catalogs.values().chain(&self.config.prefixes) {
            let storage = self.storage_within_root(keys)?;
            if storage.locate(location).is_ok() {
                return Ok(storage);
            }
        }
        Err(ErrorKind::Forbidden.error(format!(
            "a tenant reads only below its catalogs' roots and the prefixes that it is granted, and {location} is not"
        )))
    }

    pub(crate) fn storage_within_root(&self, keys: &Properties) -> Result<Storage> {
        let root = keys.required("root")?;
        self.foreign_storage(root, keys, Some(root))
    }

    fn foreign_storage(&self, name: &str, keys: &Properties, root: Option<&str>) -> Result<Storage> {
        let mut known = lock(&self.foreign);
        if let Some(storage) = known.get(name) {
            return Ok(storage.clone());
        }
        let connections = Connections::new(keys, &self.traffic);
        let storage =
            Storage::new(&self.config.relocate).counted_in(&self.volume).configured(keys.clone(), connections);
        Ok(known.entry(name.into()).or_insert(storage.within(root)?.only_reading(keys.is_read_only()?)).clone())
    }

    pub fn catalog_names(&self) -> impl Iterator<Item = &str> {
        self.config.catalogs.keys().map(String::as_str)
    }

    /// Serves `name` from `catalog` from now on.
    pub async fn replace_catalog(&self, name: &str, catalog: Arc<dyn Catalog>) {
        self.opened.lock().await.insert(name.to_string(), catalog);
    }

    pub async fn catalog(&self, name: &str) -> Result<Arc<dyn Catalog>> {
        let mut opened = self.opened.lock().await;
        if let Some(catalog) = opened.get(name) {
            return Ok(catalog.clone());
        }
        let settings = self.config.catalogs.get(name).ok_or_else(|| {
            let near = suggestion(name, self.catalog_names());
            ErrorKind::NotFound
                .error(format!("no catalog `{name}` is configured{}{near}", self.config.origin()))
                .with_missing(name)
        })?;
        let Config { buffer_bytes, relocate, .. } = &self.config;
        let storage = Storage::new(relocate).with_buffers_of(*buffer_bytes).counted_in(&self.volume);
        // Unboxed, either would be part of every future that names a table.
        let catalog = match &self.real {
            Some((real, folder)) => {
                let real = Box::pin(real.catalog(name)).await?;
                Arc::new(Rehearsal::new(real, &folder.path().to_string_lossy(), &storage)?)
            }
            None => {
                let storage = storage.with_cache(self.cache());
                let opening = Box::pin(catalog::open(name, settings, &storage, &self.traffic));
                opening.await.map_err(|error| error.context(format!("catalog `{name}`")))?
            }
        };
        opened.insert(name.to_string(), catalog.clone());
        Ok(catalog)
    }

    fn cache(&self) -> Option<Cache> {
        let Config { home, cache_bytes, .. } = &self.config;
        (*cache_bytes > 0).then(|| Cache::new(home.join(CACHE_FOLDER), *cache_bytes))
    }

    /// An entry's name does not show which table it is of, so all go, even if the cache is now turned off.
    pub fn clear_cache(&self) -> Result<()> {
        let folder = self.config.home.join(CACHE_FOLDER);
        let failed =
            |cause| ErrorKind::Storage.error(format!("cannot empty the cache in {}: {cause}", folder.display()));
        Cache::new(folder.clone(), 0).clear().map_err(failed)
    }

    /// The namespace as the catalog spells it. Listing its parent can need a further right, so that comes last.
    pub async fn find_namespace(&self, catalog: &str, namespace: &str, case: Case) -> Result<String> {
        let opened = self.catalog(catalog).await?;
        let exact = opened.has_namespace(namespace).await;
        if matches!(exact, Ok(true)) {
            return Ok(namespace.into());
        }
        let parent = namespace.rsplit_once('.').map(|(parent, _)| parent);
        let mut namespaces = match opened.namespaces(parent).await {
            Err(error) if error.kind == ErrorKind::Forbidden => exact.map(|_| Vec::new())?,
            listed => listed?,
        };
        match case.position(namespace, &namespaces) {
            Some(index) => Ok(namespaces.swap_remove(index)),
            None => Err(ErrorKind::NotFound
                .error(format!(
                    "namespace `{namespace}` does not exist in catalog `{catalog}`{}",
                    suggestion(namespace, &namespaces)
                ))
                .with_missing(namespace.rsplit('.').next().unwrap_or(namespace))),
        }
    }

    /// The namespace of a table that may not exist yet. It is taken as written if the catalog does not show it.
    pub async fn namespace_of(&self, name: &TableName, case: Case) -> Result<String> {
        // A catalog that cannot be opened may be forbidden too.
        self.catalog(&name.catalog).await?;
        match self.find_namespace(&name.catalog, &name.namespace, case).await {
            Err(error) if error.kind == ErrorKind::Forbidden => Ok(name.namespace.clone()),
            found => found,
        }
    }

    /// The name as the catalog spells it. It is taken as written if the catalog does not show it.
    pub async fn find_table(&self, name: &TableName, case: Case) -> Result<TableName> {
        let exact = self.catalog(&name.catalog).await?.has_table(name).await;
        if matches!(exact, Ok(true)) {
            return Ok(name.clone());
        }
        match (self.find_listed_table(name, case).await, exact) {
            (Err(missing), Err(refusal))
                if missing.kind == ErrorKind::NotFound && refusal.kind == ErrorKind::Forbidden =>
            {
                Ok(name.clone())
            }
            (found, _) => found,
        }
    }

    /// The name as the catalog's list spells it. A list that is refused counts as empty.
    pub async fn find_listed_table(&self, name: &TableName, case: Case) -> Result<TableName> {
        let namespace = self.namespace_of(name, case).await.map_err(|error| error.with_table(name))?;
        let mut tables = match self.catalog(&name.catalog).await?.tables(&namespace).await {
            Err(error) if error.kind == ErrorKind::Forbidden => Vec::new(),
            listed => listed?,
        };
        match case.position(&name.name, &tables) {
            Some(index) => Ok(TableName { catalog: name.catalog.clone(), namespace, name: tables.swap_remove(index) }),
            None => Err(missing(name, &suggestion(&name.name, &tables))),
        }
    }

    /// A failure is left for the load itself to report. It opens no catalog, which in an outage would double the wait.
    pub async fn prefetch_table(&self, name: &TableName) {
        let opened = self.opened.lock().await.get(&name.catalog).cloned();
        if let Some(catalog) = opened {
            catalog.prefetch_table(name).await;
        }
    }

    pub async fn load_table(&self, name: &TableName, case: Case) -> Result<Table> {
        let table = self.load_table_or_placeholder(name, case).await?;
        match unfinished::mark_of(table.metadata()) {
            Some(_) => Err(ErrorKind::NotFound.error(unfinished::explanation(table.name()))),
            None => Ok(table),
        }
    }

    pub async fn load_table_or_placeholder(&self, name: &TableName, case: Case) -> Result<Table> {
        let catalog = self.catalog(&name.catalog).await?;
        if let Some(table) = Table::load(&catalog, name).await? {
            return Ok(table);
        }
        let name = self.find_listed_table(name, case).await?;
        Table::load(&catalog, &name).await?.ok_or_else(|| missing(&name, ""))
    }
}

fn missing(name: &TableName, advice: &str) -> Error {
    ErrorKind::NotFound
        .error(format!("table `{name}` does not exist{advice}"))
        .with_table(name)
        .with_missing(&name.name)
}
