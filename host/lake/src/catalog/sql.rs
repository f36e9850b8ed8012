//! A catalog in SQLite, with the tables that PyIceberg and Iceberg's JDBC catalog use.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use iceberg::spec::TableMetadata;
use sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{Sqlite, SqlitePool};

use super::{Catalog, CommitOutcome, TableChange, TableName, metadata_file};
use crate::storage::sync_path;
use crate::{Error, ErrorKind, Lake, Result, Staging, Storage};

/// Writers hold the database for milliseconds, so only a stuck one makes us wait this long.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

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
const THIS_TABLE: &str = "catalog_name = $1 AND table_namespace = $2 AND table_name = $3";

type Query<'q> = sqlx::query::Query<'q, Sqlite, sqlx::sqlite::SqliteArguments<'q>>;

#[derive(Debug)]
pub(crate) struct SqlCatalog {
    name: String,
    warehouse: String,
    pool: SqlitePool,
    storage: Storage,
    /// The older layout has no `iceberg_type` column, and so no views.
    has_type_column: bool,
}

impl SqlCatalog {
    pub(crate) async fn open(name: &str, uri: &str, warehouse: &str, storage: Storage) -> Result<Self> {
        let path = uri.strip_prefix("sqlite:///").map(Path::new).ok_or_else(|| {
            let scheme = uri.split(':').next().unwrap_or_default();
            ErrorKind::Unsupported.error(format!("a `{scheme}` URI is not supported; use sqlite:///PATH"))
        })?;
        create_folder_of(path)?;
        // Removing the journal is what commits, and only EXTRA syncs that.
        let options = SqliteConnectOptions::new()
            .filename(path)
            .create_if_missing(true)
            .busy_timeout(BUSY_TIMEOUT)
            .synchronous(SqliteSynchronous::Extra);
        let pool = SqlitePoolOptions::new().max_connections(1).connect_with(options).await?;

        let list_columns = || sqlx::query_scalar::<_, String>("SELECT name FROM pragma_table_info('iceberg_tables')");
        let mut columns = list_columns().fetch_all(&pool).await?;
        if columns.is_empty() {
            let mut transaction = pool.begin_with("BEGIN IMMEDIATE").await?;
            sqlx::query(CREATE_TABLES).execute(&mut *transaction).await?;
            let add_default = format!("{ADD_NAMESPACE_PROPERTY} ON CONFLICT DO NOTHING");
            let query = sqlx::query(&add_default).bind(name).bind(Lake::DEFAULT_NAMESPACE).bind("exists").bind("true");
            query.execute(&mut *transaction).await?;
            transaction.commit().await?;
            columns = list_columns().fetch_all(&pool).await?;
        }
        let has_type_column = columns.iter().any(|column| column == "iceberg_type");
        Ok(Self {
            name: name.into(),
            warehouse: warehouse.trim_end_matches('/').into(),
            pool,
            storage,
            has_type_column,
        })
    }

    fn about<'q>(&'q self, sql: &'q str, table: &'q TableName) -> Query<'q> {
        sqlx::query(sql).bind(&self.name).bind(&table.namespace).bind(&table.name)
    }

    fn not_a_view(&self) -> &'static str {
        if self.has_type_column { "COALESCE(iceberg_type, 'TABLE') = 'TABLE'" } else { "1 = 1" }
    }

    /// Whether the table was added; if not, its name was taken.
    async fn insert(&self, name: &TableName, metadata_location: &str) -> sqlx::Result<bool> {
        let (column, value) = if self.has_type_column { (", iceberg_type", ", 'TABLE'") } else { ("", "") };
        let sql = format!(
            "INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location{column})
             VALUES ($1, $2, $3, $4{value}) ON CONFLICT DO NOTHING"
        );
        Ok(self.about(&sql, name).bind(metadata_location).execute(&self.pool).await?.rows_affected() == 1)
    }

    async fn swap(&self, name: &TableName, base: &str, next: &str) -> sqlx::Result<bool> {
        let sql = format!(
            "UPDATE iceberg_tables SET metadata_location = $4, previous_metadata_location = $5
             WHERE {THIS_TABLE} AND metadata_location = $5"
        );
        Ok(self.about(&sql, name).bind(next).bind(base).execute(&self.pool).await?.rows_affected() == 1)
    }
}

#[async_trait]
impl Catalog for SqlCatalog {
    async fn namespaces(&self) -> Result<Vec<String>> {
        let sql = "SELECT namespace FROM iceberg_namespace_properties WHERE catalog_name = $1
                   UNION SELECT table_namespace FROM iceberg_tables WHERE catalog_name = $1 ORDER BY 1";
        Ok(sqlx::query_scalar(sql).bind(&self.name).fetch_all(&self.pool).await?)
    }

    async fn create_namespace(&self, namespace: &str, properties: &HashMap<String, String>) -> Result<()> {
        let mut properties = properties.clone();
        properties.insert("exists".into(), "true".into());
        let mut transaction = self.pool.begin_with("BEGIN IMMEDIATE").await?;
        for (key, value) in &properties {
            let query = sqlx::query(ADD_NAMESPACE_PROPERTY).bind(&self.name).bind(namespace).bind(key).bind(value);
            query.execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    async fn drop_namespace(&self, namespace: &str) -> Result<()> {
        if let Some(table) = self.tables(namespace).await?.first() {
            return Err(ErrorKind::InvalidInput.error(format!(
                "namespace `{namespace}` still holds table `{table}`; drop its tables first, or add CASCADE"
            )));
        }
        let sql = "DELETE FROM iceberg_namespace_properties WHERE catalog_name = $1 AND namespace = $2";
        sqlx::query(sql).bind(&self.name).bind(namespace).execute(&self.pool).await?;
        Ok(())
    }

    async fn tables(&self, namespace: &str) -> Result<Vec<String>> {
        let sql = format!(
            "SELECT table_name FROM iceberg_tables WHERE catalog_name = $1 AND table_namespace = $2 AND {} ORDER BY 1",
            self.not_a_view()
        );
        Ok(sqlx::query_scalar(&sql).bind(&self.name).bind(namespace).fetch_all(&self.pool).await?)
    }

    fn default_location(&self, name: &TableName) -> String {
        format!("{}/{}/{}", self.warehouse, folder_name(&name.namespace), folder_name(&name.name))
    }

    async fn load_table(&self, name: &TableName) -> Result<Option<(String, TableMetadata)>> {
        let sql = format!("SELECT metadata_location FROM iceberg_tables WHERE {THIS_TABLE} AND {}", self.not_a_view());
        let Some(row) = self.about(&sql, name).fetch_optional(&self.pool).await? else { return Ok(None) };
        let location: String = sqlx::Row::try_get(&row, 0)?;
        let metadata = metadata_file::read(&self.storage, &location).await?;
        Ok(Some((location, metadata)))
    }

    async fn commit(&self, change: TableChange<'_>) -> Result<CommitOutcome> {
        let staging = Staging::new(&self.storage);
        let location = metadata_file::write(&staging, change).await?;
        let landed = match change.base {
            Some(base) => self.swap(change.name, base, &location).await,
            None => self.insert(change.name, &location).await,
        };
        Ok(match landed {
            Ok(true) => CommitOutcome::Committed,
            Ok(false) => {
                staging.discard().await;
                CommitOutcome::Conflict
            }
            Err(error) => CommitOutcome::Unknown(error.into()),
        })
    }

    async fn register_table(&self, name: &TableName, metadata_location: &str) -> Result<()> {
        metadata_file::read(&self.storage, metadata_location).await?;
        if self.insert(name, metadata_location).await? {
            Ok(())
        } else {
            Err(ErrorKind::AlreadyExists.error(format!("table `{name}` already exists")))
        }
    }

    async fn rename_table(&self, from: &TableName, to: &TableName) -> Result<()> {
        let sql = format!("UPDATE iceberg_tables SET table_namespace = $4, table_name = $5 WHERE {THIS_TABLE}");
        self.about(&sql, from).bind(&to.namespace).bind(&to.name).execute(&self.pool).await?;
        Ok(())
    }

    async fn drop_table(&self, name: &TableName) -> Result<()> {
        self.about(&format!("DELETE FROM iceberg_tables WHERE {THIS_TABLE}"), name).execute(&self.pool).await?;
        Ok(())
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        let taken = error.as_database_error().is_some_and(|error| error.is_unique_violation());
        let kind = if taken { ErrorKind::AlreadyExists } else { ErrorKind::Catalog };
        kind.error(format!("the catalog's database failed: {error}"))
    }
}

fn create_folder_of(database: &Path) -> Result<()> {
    let missing: Vec<_> =
        database.ancestors().skip(1).take_while(|folder| !folder.exists() && *folder != Path::new("")).collect();
    if let Some(folder) = missing.first() {
        std::fs::create_dir_all(folder)
            .map_err(|error| ErrorKind::Storage.error(format!("cannot create {}: {error}", folder.display())))?;
    }
    missing.iter().filter_map(|folder| folder.parent()).filter(|parent| parent.is_dir()).try_for_each(sync_path)
}

/// Keeps a name from leaving its folder, or from meaning something to a URL parser. Two names may share a
/// folder, since every file in it has a unique name.
fn folder_name(name: &str) -> String {
    name.chars().map(|c| if c.is_alphanumeric() || c == '-' { c } else { '_' }).collect()
}
