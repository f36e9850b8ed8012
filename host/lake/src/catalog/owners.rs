//! Whether a SQL catalog is alone in pointing at a table. If it is not, none of the table's files is ours to delete.
//!
//! The table `serac_owners` says which tables came from elsewhere, and for SQLite in which file each was created, so
//! that a copy of the file knows that it is one.

use std::path::{Path, PathBuf};

use serac_core::{Result, TableName};
use sqlx::Executor;

use super::database::{from_sqlx, in_time};
use super::sql::SqlCatalog;
use super::{Stored, TableChange, metadata_file};
use crate::properties::GC_PROPERTY;
use crate::storage::Location;
use crate::{Metadata, Update};

const CREATE_TABLE: &str = "
    CREATE TABLE IF NOT EXISTS serac_owners (
        catalog_name VARCHAR(255) NOT NULL,
        table_uuid VARCHAR(36) NOT NULL,
        owner VARCHAR(4096) NOT NULL,
        PRIMARY KEY (catalog_name, table_uuid))";
const SET_OWNER: &str = "INSERT INTO serac_owners VALUES ($1, $2, $3)
                         ON CONFLICT (catalog_name, table_uuid) DO UPDATE SET owner = $3";
const REGISTERED: &str = "elsewhere";
const THIS_SERVER: &str = "here";

impl SqlCatalog {
    fn own_name(&self) -> String {
        self.database.file().map_or(THIS_SERVER.into(), |file| file.display().to_string())
    }

    async fn set_owner(&self, table: &Metadata, owner: &str) -> Result<()> {
        if !self.has_owners().await? {
            in_time(self.database.connection().await?.execute(CREATE_TABLE)).await.map_err(from_sqlx)?;
        }
        self.change(SET_OWNER, &[&table.uuid().to_string(), owner]).await?.map(drop).map_err(from_sqlx)
    }

    async fn has_owners(&self) -> Result<bool> {
        Ok(!self.texts(self.database.dialect.find_owners, None).await?.is_empty())
    }

    /// A second name in this database is found without a record, and the table is ours again once that name is gone.
    pub(super) async fn record_registration(&self, name: &TableName, table: &Stored) -> Result<()> {
        if self.twin(name, table).await?.is_some() { Ok(()) } else { self.set_owner(&table.metadata, REGISTERED).await }
    }

    /// A table is ours if we create it, or if the user sets `gc.enabled` through us.
    pub(super) async fn record_claim(&self, change: &TableChange) -> Result<()> {
        let enables_deletion = |update: &Update| match update {
            Update::SetProperties { updates } => {
                updates.get(GC_PROPERTY).is_some_and(|on| on.eq_ignore_ascii_case("true"))
            }
            _ => false,
        };
        let is_claimed = match change.base {
            None => self.database.file().is_some(),
            Some(_) => change.updates.iter().any(enables_deletion),
        };
        if is_claimed { self.set_owner(&change.next, &self.own_name()).await } else { Ok(()) }
    }

    pub(super) async fn find_sharer(&self, name: &TableName, table: &Stored) -> Result<Option<String>> {
        if let Some(twin) = self.twin(name, table).await? {
            return Ok(Some(format!("`{twin}` is the same table; drop one of the two names, without PURGE")));
        }
        let cause = match self.owner(&table.metadata).await? {
            Some(owner) if owner == REGISTERED => "it was registered, so another catalog may have it too".into(),
            // A warehouse that has moved with the catalog is a copy of its own.
            Some(owner) if owner != self.own_name() && !self.storage.may_have_moved() => {
                format!("it was made in the catalog {owner}, and this is a copy")
            }
            _ => return Ok(None),
        };
        Ok(Some(format!(
            "{cause}. If nothing else uses its files, run ALTER TABLE {name} SET TBLPROPERTIES ('{GC_PROPERTY}' = 'true')"
        )))
    }

    async fn owner(&self, table: &Metadata) -> Result<Option<String>> {
        let sql = "SELECT owner FROM serac_owners WHERE catalog_name = $1 AND table_uuid = $2";
        let mut recorded = Vec::new();
        if self.has_owners().await? {
            recorded = self.texts(sql, Some(&[&table.uuid().to_string()])).await?;
        }
        let by_folder = || self.database.file().and(catalog_beside(table.location()));
        Ok(recorded.pop().or_else(|| Some(by_folder()?.display().to_string())))
    }

    /// Another name in this database whose metadata lies in the same folder, and is of the same table.
    async fn twin(&self, name: &TableName, table: &Stored) -> Result<Option<String>> {
        let folder = table.location.rsplit_once('/').map_or("", |(folder, _)| folder);
        // A location may be spelt with or without its scheme.
        let folder = folder.split_once(':').map_or(folder, |(_, rest)| rest).trim_start_matches('/');
        let sql = format!(
            "SELECT metadata_location FROM iceberg_tables
                   WHERE NOT (catalog_name = $1 AND table_namespace = $2 AND table_name = $3)
                   AND replace(metadata_location, $4, '') <> metadata_location AND {}",
            self.not_a_view()
        );
        let names = "SELECT table_namespace || '.' || table_name FROM iceberg_tables
                     WHERE NOT (catalog_name = $1 AND table_namespace = $2 AND table_name = $3)
                     AND metadata_location = $4";
        for location in self.texts(&sql, Some(&[&name.namespace, &name.name, &format!("{folder}/")])).await? {
            if metadata_file::read(&self.storage, &location).await?.uuid() == table.metadata.uuid() {
                return Ok(self.texts(names, Some(&[&name.namespace, &name.name, &location])).await?.pop());
            }
        }
        Ok(None)
    }
}

/// The catalog of the home whose warehouse holds a table's folder.
fn catalog_beside(location: &str) -> Option<PathBuf> {
    let folder = Location::parse(location).ok()?.on_disk()?;
    let warehouse = folder.ancestors().nth(2).filter(|warehouse| warehouse.ends_with("warehouse"))?;
    Path::canonicalize(&warehouse.with_file_name("catalog.db")).ok()
}
