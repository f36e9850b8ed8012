//! All that a tenant stores in its own catalogs: measuring it, and deleting it.

use serac_core::{Error, ErrorKind, Result, TableName};

use crate::connect::Properties;
use crate::{Catalog, Lake, Listed, Storage, Table};

/// `None` in place of a refusal, which no retry would change.
fn if_allowed<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(Error { kind: ErrorKind::Forbidden | ErrorKind::Unsupported, .. }) => Ok(None),
        other => other.map(Some),
    }
}

/// `None` if these keys may not list it.
async fn files_in(storage: &Storage, folder: &str) -> Result<Option<Vec<Listed>>> {
    if storage.path_on_disk(folder)?.is_some_and(|path| !path.exists()) {
        return Ok(Some(Vec::new()));
    }
    if_allowed(storage.list(folder).await)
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
            bytes += match files_in(&self.storage_within_root(keys)?, keys.required("root")?).await? {
                Some(files) => total(&files),
                None => self.bytes_of_tables(catalog).await?,
            };
        }
        Ok(bytes)
    }

    /// For a catalog that lends keys to each table alone.
    async fn bytes_of_tables(&self, catalog: &str) -> Result<u64> {
        let opened = self.catalog(catalog).await?;
        let mut bytes = 0;
        for name in self.all_tables(catalog).await? {
            let Some(table) = if_allowed(Table::load(&opened, &name).await)?.flatten() else { continue };
            let summary = table.metadata().current_snapshot().map(|head| &head.summary().additional_properties);
            let current = summary.and_then(|summary| summary.get("total-files-size")?.parse().ok());
            let files = files_in(table.storage(), table.metadata().location()).await?;
            bytes += files.as_deref().map(total).or(current).unwrap_or(0);
        }
        Ok(bytes)
    }

    /// Drops every table and view within the roots, and deletes every file there. After a failure it can be repeated.
    pub async fn purge_all(&self) -> Result<()> {
        for (catalog, keys) in self.own_catalogs() {
            let opened = self.catalog(catalog).await?;
            for namespace in all_namespaces(&*opened).await? {
                for name in if_allowed(opened.views(&namespace).await)?.into_iter().flatten() {
                    let view = TableName { catalog: catalog.clone(), namespace: namespace.clone(), name };
                    if_allowed(opened.drop_view(&view).await)?;
                }
            }
            for name in self.all_tables(catalog).await? {
                self.purge_table(&name).await?;
            }
            let storage = self.storage_within_root(keys)?;
            delete_files(&storage, files_in(&storage, keys.required("root")?).await?.unwrap_or_default()).await?;
        }
        Ok(())
    }

    async fn purge_table(&self, name: &TableName) -> Result<()> {
        let catalog = self.catalog(&name.catalog).await?;
        let mut is_left_to_catalog = false;
        // One that cannot be loaded can still be dropped, and one that lies outside the root is refused.
        if let Ok(Some(table)) = Table::load(&catalog, name).await {
            let folder = table.metadata().location();
            is_left_to_catalog = table.storage().check_may_delete(folder).is_err();
            if !is_left_to_catalog && let Some(files) = if_allowed(files_in(table.storage(), folder).await)?.flatten() {
                if_allowed(catalog.drop_table(name, false).await)?;
                return delete_files(table.storage(), files).await;
            }
        }
        if_allowed(catalog.drop_table(name, is_left_to_catalog).await).map(drop)
    }
}
