//! All that a tenant stores in its own catalogs: measuring it, and deleting it.

use serac_core::{Error, ErrorKind, Result, TableName};

use crate::catalog::{Database, Type, checked_type};
use crate::connect::Properties;
use crate::{Catalog, Lake, Listed, Storage, Table};

/// Of a SQLite catalog's own file, which a tenant can fill with the properties of namespaces.
const FREE_CATALOG_BYTES: u64 = 1 << 20;

/// `None` in place of a refusal, which no retry would change.
fn if_allowed<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(Error { kind: ErrorKind::Forbidden | ErrorKind::Unsupported, .. }) => Ok(None),
        other => other.map(Some),
    }
}

async fn files_in(storage: &Storage, folder: &str) -> Result<Vec<Listed>> {
    if storage.path_on_disk(folder)?.is_some_and(|path| !path.exists()) {
        return Ok(Vec::new());
    }
    storage.list(folder).await
}

fn total(files: &[Listed]) -> u64 {
    files.iter().map(|file| file.size).sum()
}

async fn all_namespaces(catalog: &dyn Catalog) -> Result<Vec<String>> {
    let mut all = catalog.namespaces(None).await?;
    let mut next = 0;
    while let Some(parent) = all.get(next).cloned() {
        let mut inner = if_allowed(catalog.namespaces(Some(&parent)).await)?.unwrap_or_default();
        inner.retain(|name| !all.contains(name));
        all.extend(inner);
        next += 1;
    }
    Ok(all)
}

async fn delete_files(storage: &Storage, files: Vec<Listed>) -> Result<()> {
    let failures = storage.delete_all(files.into_iter().map(|file| file.location).collect()).await;
    failures.into_iter().next().map_or(Ok(()), Err)
}

impl Lake {
    fn own_catalogs(&self) -> impl Iterator<Item = (&String, &Properties)> {
        self.config().catalogs.iter().filter(|(_, keys)| matches!(keys.is_read_only(), Ok(false)))
    }

    /// `None` for a REST catalog that lends keys to each table alone.
    async fn files_in_root(&self, keys: &Properties) -> Result<Option<Vec<Listed>>> {
        let files = files_in(&self.storage_within_root(keys)?, keys.required("root")?).await;
        match checked_type(keys)? {
            Type::Sql => files.map(Some),
            Type::Rest => if_allowed(files),
        }
    }

    async fn all_tables(&self, catalog: &str) -> Result<Vec<TableName>> {
        let opened = self.catalog(catalog).await?;
        let mut all = Vec::new();
        for namespace in all_namespaces(&*opened).await? {
            let names = if_allowed(opened.tables(&namespace).await)?.into_iter().flatten();
            all.extend(names.map(|name| TableName { catalog: catalog.into(), namespace: namespace.clone(), name }));
        }
        Ok(all)
    }

    /// Of every file below the roots, whether or not a table names it.
    pub async fn stored_bytes(&self) -> Result<u64> {
        let mut bytes = 0;
        for (catalog, keys) in self.own_catalogs() {
            bytes += match self.files_in_root(keys).await? {
                Some(files) => total(&files),
                None => self.bytes_of_tables(catalog).await?,
            };
            let database =
                Database::new(keys.required("uri")?).ok().and_then(|database| database.path()?.metadata().ok());
            bytes += database.map_or(0, |file| file.len().saturating_sub(FREE_CATALOG_BYTES));
        }
        Ok(bytes)
    }

    async fn bytes_of_tables(&self, catalog: &str) -> Result<u64> {
        let opened = self.catalog(catalog).await?;
        let mut bytes = 0;
        for name in self.all_tables(catalog).await? {
            let Some(table) = if_allowed(Table::load(&opened, &name).await)?.flatten() else { continue };
            let summary = table.metadata().current_snapshot().map(|head| &head.summary().additional_properties);
            let current = summary.and_then(|summary| summary.get("total-files-size")?.parse().ok());
            let files = if_allowed(files_in(table.storage(), table.metadata().location()).await)?;
            bytes += files.as_deref().map(total).or(current).unwrap_or(0);
        }
        Ok(bytes)
    }

    /// Drops every table and view within the roots, and deletes every file there. After a failure it can be repeated.
    pub async fn purge_all(&self) -> Result<()> {
        for (catalog, keys) in self.own_catalogs() {
            let opened = self.catalog(catalog).await?;
            // Nothing is dropped unless its files can be reached.
            self.files_in_root(keys).await?;
            for namespace in all_namespaces(&*opened).await? {
                for name in if_allowed(opened.views(&namespace).await)?.into_iter().flatten() {
                    let view = TableName { catalog: catalog.clone(), namespace: namespace.clone(), name };
                    if_allowed(opened.drop_view(&view).await)?;
                }
            }
            for name in self.all_tables(catalog).await? {
                self.purge_table(&name).await?;
            }
            delete_files(&self.storage_within_root(keys)?, self.files_in_root(keys).await?.unwrap_or_default()).await?;
        }
        Ok(())
    }

    async fn purge_table(&self, name: &TableName) -> Result<()> {
        let catalog = self.catalog(&name.catalog).await?;
        // One that cannot be loaded can still be dropped, and one that lies outside the root is refused.
        let table = match Table::load(&catalog, name).await {
            Err(error) if error.kind.retryable() => return Err(error),
            loaded => loaded.ok().flatten().filter(|table| table.storage().locate(table.metadata().location()).is_ok()),
        };
        let Some(table) = table else { return if_allowed(catalog.drop_table(name, false).await).map(drop) };
        let folder = table.metadata().location();
        if table.storage().check_may_delete(folder).is_err() {
            return catalog.drop_table(name, true).await;
        }
        // The metadata goes last, so that the table can be loaded again if this fails halfway.
        let files = files_in(table.storage(), folder).await?.into_iter();
        let (metadata, others) = files.partition(|file| file.location.ends_with(".json"));
        delete_files(table.storage(), others).await?;
        catalog.drop_table(name, false).await?;
        delete_files(table.storage(), metadata).await
    }
}
