//! The connection to a SQL catalog's database, SQLite or PostgreSQL.

use std::path::{Path, PathBuf};
use std::sync::Once;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serac_core::{Error, ErrorKind, Result};
use sqlx::any::AnyConnectOptions;
use sqlx::{AnyConnection, Connection, Executor};
use tokio::sync::{MappedMutexGuard, Mutex, MutexGuard};

use super::postgres_uri;
use crate::connect::REQUEST_TIMEOUT;
use crate::error::Redacted;
use crate::storage::sync_path;

/// What differs between the two databases.
#[derive(Debug)]
pub(crate) struct Dialect {
    on_connect: &'static str,
    /// Begins a transaction that no other process's set-up can run beside.
    pub begin_alone: &'static str,
    pub list_columns: &'static str,
    /// Gives a row if the table `serac_owners` exists.
    pub find_owners: &'static str,
}

const SQLITE: Dialect = Dialect {
    // Writers hold the database for milliseconds. Removing the journal is what commits, and only EXTRA syncs that.
    on_connect: "PRAGMA busy_timeout = 60000; PRAGMA synchronous = EXTRA",
    begin_alone: "BEGIN IMMEDIATE",
    list_columns: "SELECT name FROM pragma_table_info('iceberg_tables')",
    find_owners: "SELECT name FROM sqlite_master WHERE name = 'serac_owners'",
};

const POSTGRES: Dialect = Dialect {
    on_connect: "SET default_transaction_isolation = 'read committed'",
    begin_alone: "BEGIN; DO $$ BEGIN PERFORM pg_advisory_xact_lock(hashtext('iceberg_tables')); END $$",
    list_columns: "SELECT attname::text FROM pg_attribute WHERE attrelid = to_regclass('iceberg_tables')",
    find_owners: "SELECT relname::text FROM pg_class WHERE oid = to_regclass('serac_owners')",
};

/// The codes with which a database says that a statement had no effect: for SQLite busy, read-only, full or unable to
/// open its journal; for PostgreSQL read-only, rolled back or forbidden. Its "disk full" can come after a commit.
const REFUSALS: &[&str] = &["5", "8", "13", "14", "25006", "40001", "40P01", "42501"];

pub(crate) struct Database {
    pub dialect: &'static Dialect,
    options: AnyConnectOptions,
    connection: Mutex<Option<AnyConnection>>,
}

impl Database {
    pub fn new(uri: &str) -> Result<Self> {
        static DRIVERS: Once = Once::new();
        DRIVERS.call_once(sqlx::any::install_default_drivers);
        let (scheme, rest) = uri.trim_start_matches("jdbc:").split_once("://").unwrap_or_default();
        let is_jdbc = uri.starts_with("jdbc:");
        // SQLAlchemy names a driver after a plus sign.
        let (dialect, url) = match (scheme.split('+').next().unwrap_or_default(), rest.strip_prefix('/')) {
            // JDBC counts the slashes in another way, so it would mean another file.
            ("sqlite", Some(path)) if !is_jdbc => {
                check_no_parameters(path)?;
                create_folder_of(Path::new(path))?;
                (&SQLITE, format!("sqlite:{}?mode=rwc", utf8_percent_encode(path, NON_ALPHANUMERIC)))
            }
            ("postgres" | "postgresql", _) => (&POSTGRES, postgres_uri::for_sqlx(rest, is_jdbc)?),
            _ => {
                return Err(ErrorKind::Unsupported.error("this `uri` is not supported; use sqlite:///PATH, postgresql://USER:PASSWORD@HOST/DATABASE, or a REST catalog's https:// address"));
            }
        };
        let options =
            url.parse().map_err(|error| ErrorKind::InvalidInput.error(format!("`uri` is not valid: {error}")))?;
        Ok(Self { dialect, options, connection: Mutex::default() })
    }

    /// SQLite's file, as it was written.
    pub fn path(&self) -> Option<PathBuf> {
        let url = Some(&self.options.database_url).filter(|url| url.scheme() == "sqlite")?;
        Some(percent_encoding::percent_decode_str(url.path()).decode_utf8().ok()?.into_owned().into())
    }

    /// Where SQLite's file really is.
    pub fn file(&self) -> Option<PathBuf> {
        self.path()?.canonicalize().ok()
    }

    /// A connection that has just answered, so that a failure on it is not merely a stale socket.
    pub async fn connection(&self) -> Result<MappedMutexGuard<'_, AnyConnection>> {
        let mut slot = self.connection.lock().await;
        let mut kept = slot.take();
        if let Some(connection) = &mut kept
            && in_time(connection.ping()).await.is_err()
        {
            kept = None;
        }
        let connection = match kept {
            Some(connection) => connection,
            None => {
                let mut connection = in_time(AnyConnection::connect_with(&self.options)).await.map_err(from_sqlx)?;
                in_time(connection.execute(self.dialect.on_connect)).await.map_err(from_sqlx)?;
                connection
            }
        };
        Ok(MutexGuard::map(slot, |slot| slot.insert(connection)))
    }
}

impl std::fmt::Debug for Database {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Database")
    }
}

pub(super) async fn in_time<T>(work: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
    tokio::time::timeout(REQUEST_TIMEOUT, work).await.map_err(std::io::Error::from)?
}

pub(super) fn is_refusal(error: &sqlx::Error) -> bool {
    error.as_database_error().and_then(|error| error.code()).is_some_and(|code| REFUSALS.contains(&&*code))
}

/// They would become a part of the file's name, and so make a second catalog.
fn check_no_parameters(sqlite_path: &str) -> Result<()> {
    let file_name = sqlite_path.rsplit('/').next().unwrap_or_default();
    if file_name.split_once('?').is_some_and(|(_, rest)| rest.contains('=')) {
        return Err(ErrorKind::Unsupported.error("a SQLite `uri` takes no parameters"));
    }
    Ok(())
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

pub(super) fn from_sqlx(error: sqlx::Error) -> Error {
    let taken = error.as_database_error().is_some_and(|error| error.is_unique_violation());
    let kind = if taken { ErrorKind::AlreadyExists } else { ErrorKind::Catalog };
    kind.error(format!("the catalog's database failed: {error}"))
}
