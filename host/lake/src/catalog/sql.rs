//! A catalog in SQLite or PostgreSQL, with the tables that PyIceberg and Iceberg's JDBC catalog use.

use std::collections::HashMap;

use async_trait::async_trait;
use serac_core::names::DEFAULT_NAMESPACE;
use serac_core::{Error, ErrorKind, Result, TableName};
use sqlx::{Any, Connection, Executor};

use super::database::{Database, from_sqlx, in_time, is_refusal};
use super::known_metadata::KnownMetadata;
use super::{Catalog, CommitOutcome, Stored, TableChange, metadata_file};
use crate::connect::Properties;
use crate::error::{Redacted, corrupt, is_missing_file};
use crate::{Metadata, Staging, Storage, View, ViewDefinition};

const CREATE_TABLES: &str = "
    CREATE TABLE IF NOT EXISTS iceberg_tables (
        catalog_name VARCHAR(255) NOT NULL,
        table_namespace VARCHAR(255) NOT NULL,
        table_name VARCHAR(255) NOT NULL,
        metadata_location VARCHAR(1000),
        previous_metadata_location VARCHAR(1000),
        iceberg_type VARCHAR(5),
        PRIMARY KEY (catalog_name, table_namespace, table_name));
    CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (
        catalog_name VARCHAR(255) NOT NULL,
        namespace VARCHAR(255) NOT NULL,
        property_key VARCHAR(255) NOT NULL,
        property_value VARCHAR(1000),
        PRIMARY KEY (catalog_name, namespace, property_key))";

const ADD_NAMESPACE_PROPERTY: &str = "INSERT INTO iceberg_namespace_properties VALUES ($1, $2, $3, $4)";
pub(super) const THIS_TABLE: &str = "catalog_name = $1 AND table_namespace = $2 AND table_name = $3";

#[derive(Debug)]
pub(super) struct SqlCatalog {
    name: String,
    pub(super) warehouse: String,
    pub(super) database: Database,
    pub(super) storage: Storage,
    /// The older layout has no `iceberg_type` column, and so no views.
    pub(super) has_type_column: bool,
    known: KnownMetadata,
}

impl SqlCatalog {
    pub async fn open(name: &str, properties: &Properties, storage: Storage) -> Result<Self> {
        let warehouse = properties.required("warehouse")?.trim_end_matches('/').into();
        let database = Database::new(properties.required("uri")?)?;
        let mut catalog = Self {
            name: name.into(),
            warehouse,
            database,
            storage,
            has_type_column: false,
            known: KnownMetadata::default(),
        };
        let mut columns = catalog.texts(catalog.database.dialect.list_columns, None).await?;
        // Parties that share a database each begin with the default namespace.
        let is_new_party = async || {
            Ok::<_, Error>(properties.get("catalog-name").is_some() && catalog.namespaces(None).await?.is_empty())
        };
        if !properties.is_read_only()? && (columns.is_empty() || is_new_party().await?) {
            catalog.set_up().await?;
            columns = catalog.texts(catalog.database.dialect.list_columns, None).await?;
        }
        catalog.has_type_column = columns.iter().any(|column| column == "iceberg_type");
        Ok(catalog)
    }

    async fn set_up(&self) -> Result<()> {
        let mut connection = self.database.connection().await?;
        let mut transaction = connection.begin_with(self.database.dialect.begin_alone).await.map_err(from_sqlx)?;
        transaction.execute(CREATE_TABLES).await.map_err(from_sqlx)?;
        let add_default = format!("{ADD_NAMESPACE_PROPERTY} ON CONFLICT DO NOTHING");
        transaction
            .execute(self.query(&add_default, Some(&[DEFAULT_NAMESPACE, "exists", "true"])))
            .await
            .map_err(from_sqlx)?;
        transaction.commit().await.map_err(from_sqlx)
    }

    /// If there are values, the catalog's name comes before them.
    fn query<'q>(
        &self,
        sql: &'q str,
        values: Option<&[&str]>,
    ) -> sqlx::query::Query<'q, Any, sqlx::any::AnyArguments<'q>> {
        let values =
            values.into_iter().flat_map(|values| [self.name.as_str()].into_iter().chain(values.iter().copied()));
        values.fold(sqlx::query(sql), |query, value| query.bind(value.to_string()))
    }

    pub(super) async fn texts(&self, sql: &str, values: Option<&[&str]>) -> Result<Vec<String>> {
        let rows =
            in_time(self.database.connection().await?.fetch_all(self.query(sql, values))).await.map_err(from_sqlx)?;
        rows.iter().map(|row| sqlx::Row::try_get(row, 0)).collect::<sqlx::Result<_>>().map_err(from_sqlx)
    }

    /// Whether a row changed. The outer failure is from before the statement was sent.
    pub(super) async fn change(&self, sql: &str, values: &[&str]) -> Result<sqlx::Result<bool>> {
        let done = in_time(self.database.connection().await?.execute(self.query(sql, Some(values)))).await;
        Ok(done.map(|done| done.rows_affected() > 0))
    }

    pub(super) fn not_a_view(&self) -> &'static str {
        if self.has_type_column { "COALESCE(iceberg_type, 'TABLE') = 'TABLE'" } else { "1 = 1" }
    }

    async fn delete_outdated_metadata(&self, change: &TableChange) {
        let outdated = metadata_file::outdated(change);
        if let Some(base) = change.base.as_ref().filter(|_| !outdated.is_empty())
            && matches!(self.find_sharer(&change.name, base).await, Ok(None))
        {
            self.storage.delete_all(outdated).await;
        }
    }

    /// Another party may have put tables into the same database.
    pub(super) async fn check_in_root(&self, name: &TableName) -> Result<()> {
        if !self.storage.is_confined() {
            return Ok(());
        }
        let sql = format!("SELECT metadata_location FROM iceberg_tables WHERE {THIS_TABLE}");
        let locations = self.texts(&sql, Some(&[&name.namespace, &name.name])).await?;
        locations.iter().try_for_each(|location| self.storage.locate(location).map(drop))
    }

    async fn swap_table(&self, name: &TableName, base: Option<&str>, next: &str) -> Result<CommitOutcome> {
        let outcome = self.swap(name, "TABLE", base, next).await?;
        if base.is_none() && matches!(outcome, CommitOutcome::Conflict) {
            self.check_no_view(name).await?;
        }
        Ok(outcome)
    }

    /// Points the name at `next`, if it still points at `base`, or with no `base` does not exist.
    pub(super) async fn swap(
        &self,
        name: &TableName,
        iceberg_type: &str,
        base: Option<&str>,
        next: &str,
    ) -> Result<CommitOutcome> {
        let (column, value) =
            if self.has_type_column { (", iceberg_type", format!(", '{iceberg_type}'")) } else { ("", String::new()) };
        let sql = match base {
            Some(_) => format!(
                "UPDATE iceberg_tables SET metadata_location = $4, previous_metadata_location = $5
                 WHERE {THIS_TABLE} AND metadata_location = $5"
            ),
            None => format!(
                "INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location{column})
                 VALUES ($1, $2, $3, $4{value}) ON CONFLICT DO NOTHING"
            ),
        };
        let values: Vec<&str> = [&name.namespace, &name.name, next].into_iter().chain(base).collect();
        match self.change(&sql, &values).await? {
            Ok(true) => Ok(CommitOutcome::Committed),
            Ok(false) => Ok(CommitOutcome::Conflict),
            Err(error) if is_refusal(&error) => Err(from_sqlx(error)),
            Err(error) => Ok(CommitOutcome::Unknown(from_sqlx(error))),
        }
    }
}

#[async_trait]
impl Catalog for SqlCatalog {
    async fn namespaces(&self, _: Option<&str>) -> Result<Vec<String>> {
        let sql = "SELECT namespace FROM iceberg_namespace_properties WHERE catalog_name = $1
                   UNION SELECT table_namespace FROM iceberg_tables WHERE catalog_name = $1 ORDER BY 1";
        self.texts(sql, Some(&[])).await
    }

    async fn create_namespace(&self, namespace: &str, properties: &HashMap<String, String>) -> Result<()> {
        let mut properties = properties.clone();
        properties.insert("exists".into(), "true".into());
        self.storage.reserve(properties.iter().map(|(key, value)| namespace.len() + key.len() + value.len()).sum())?;
        let mut connection = self.database.connection().await?;
        let mut transaction = connection.begin_with(self.database.dialect.begin_alone).await.map_err(from_sqlx)?;
        for (key, value) in &properties {
            transaction
                .execute(self.query(ADD_NAMESPACE_PROPERTY, Some(&[namespace, key, value])))
                .await
                .map_err(from_sqlx)?;
        }
        Ok(transaction.commit().await.map_err(from_sqlx)?)
    }

    async fn drop_namespace(&self, namespace: &str) -> Result<()> {
        if let Some(view) = self.list_views(namespace).await?.first() {
            return Err(ErrorKind::InvalidInput
                .error(format!("namespace `{namespace}` still holds view `{view}`; drop its views first")));
        }
        let sql = "DELETE FROM iceberg_namespace_properties WHERE catalog_name = $1 AND namespace = $2";
        Ok(self.change(sql, &[namespace]).await?.map(drop).map_err(from_sqlx)?)
    }

    async fn tables(&self, namespace: &str) -> Result<Vec<String>> {
        let sql = format!(
            "SELECT table_name FROM iceberg_tables WHERE catalog_name = $1 AND table_namespace = $2 AND {} ORDER BY 1",
            self.not_a_view()
        );
        self.texts(&sql, Some(&[namespace])).await
    }

    async fn draft_table(&self, name: &TableName, mut wanted: Metadata, _: bool) -> Result<(Metadata, Storage)> {
        if wanted.location().is_empty() {
            let mut folder = format!("{}/{}/{}", self.warehouse, folder_name(&name.namespace), folder_name(&name.name));
            // A table that was dropped or renamed may still have its files there.
            if self.storage.any_file_in(&folder).await?.is_some() {
                folder = format!("{folder}-{}", wanted.uuid().simple());
            }
            wanted = wanted.at(&folder);
        }
        Ok((wanted, self.storage.clone()))
    }

    async fn load_table(&self, name: &TableName) -> Result<Option<(Stored, Storage)>> {
        let sql = format!("SELECT metadata_location FROM iceberg_tables WHERE {THIS_TABLE} AND {}", self.not_a_view());
        let Some(location) = self.texts(&sql, Some(&[&name.namespace, &name.name])).await?.pop() else {
            return Ok(None);
        };
        if let Some(stored) = self.known.get(&location) {
            return Ok(Some((stored, self.storage.clone())));
        }
        let metadata = match metadata_file::read(&self.storage, &location).await {
            // Unless a newer file has taken its place, no retry will find it.
            Err(error) if is_missing_file(&error) => {
                let is_current = self.texts(&sql, Some(&[&name.namespace, &name.name])).await?.contains(&location);
                return Err(if is_current { corrupt(error) } else { error });
            }
            read => read?.into(),
        };
        let stored = Stored { location, metadata };
        self.known.put(name, &stored);
        Ok(Some((stored, self.storage.clone())))
    }

    async fn prefetch_table(&self, name: &TableName) {
        if self.storage.is_remote(&self.warehouse) {
            _ = self.load_table(name).await;
        }
    }

    async fn commit(&self, change: &TableChange) -> Result<CommitOutcome> {
        let staging = Staging::new(&self.storage);
        let base = change.base.as_ref().map(|base| base.location.as_str());
        let outcome = async {
            self.record_claim(change).await?;
            let next = metadata_file::write(&staging, change).await?;
            self.known.put(&change.name, &next);
            self.swap_table(&change.name, base, &next.location).await
        }
        .await;
        match outcome {
            Ok(CommitOutcome::Committed) => self.delete_outdated_metadata(change).await,
            Ok(CommitOutcome::Conflict) | Err(_) => staging.discard().await,
            Ok(CommitOutcome::Unknown(_)) => {}
        }
        outcome
    }

    async fn register_table(&self, name: &TableName, metadata_location: &str) -> Result<()> {
        self.check_no_view(name).await?;
        let metadata = metadata_file::read(&self.storage, metadata_location).await?;
        self.storage.check_holds(&metadata)?;
        let table = Stored { location: metadata_location.into(), metadata: metadata.into() };
        self.record_registration(name, &table).await?;
        match self.swap_table(name, None, metadata_location).await? {
            CommitOutcome::Committed => Ok(()),
            CommitOutcome::Conflict => Err(ErrorKind::AlreadyExists.error(format!("table `{name}` already exists"))),
            CommitOutcome::Unknown(cause) => Err(cause),
        }
    }

    async fn sharer(&self, name: &TableName, table: &Stored) -> Result<Option<String>> {
        self.find_sharer(name, table).await
    }

    async fn rename_table(&self, from: &TableName, to: &TableName) -> Result<()> {
        self.check_in_root(from).await?;
        self.check_no_view(to).await?;
        let sql = format!(
            "UPDATE iceberg_tables SET table_namespace = $4, table_name = $5 WHERE {THIS_TABLE} AND {}",
            self.not_a_view()
        );
        Ok(self
            .change(&sql, &[&from.namespace, &from.name, &to.namespace, &to.name])
            .await?
            .map(drop)
            .map_err(from_sqlx)?)
    }

    async fn drop_table(&self, name: &TableName, _: bool) -> Result<()> {
        self.check_in_root(name).await?;
        let sql = format!("DELETE FROM iceberg_tables WHERE {THIS_TABLE} AND {}", self.not_a_view());
        Ok(self.change(&sql, &[&name.namespace, &name.name]).await?.map(drop).map_err(from_sqlx)?)
    }

    fn keeps_views(&self) -> bool {
        self.has_type_column
    }

    async fn views(&self, namespace: &str) -> Result<Vec<String>> {
        self.list_views(namespace).await
    }

    async fn load_view(&self, name: &TableName) -> Result<Option<ViewDefinition>> {
        self.read_view(name).await
    }

    async fn save_view(&self, view: &View, may_replace: bool) -> Result<CommitOutcome> {
        self.commit_view(view, may_replace).await
    }

    async fn drop_view(&self, name: &TableName) -> Result<()> {
        self.delete_view(name).await
    }
}

/// Keeps a name from leaving its folder, or from meaning something to a URL parser.
pub(super) fn folder_name(name: &str) -> String {
    name.chars().map(|c| if c.is_alphanumeric() || c == '-' { c } else { '_' }).collect()
}
