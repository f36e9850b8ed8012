//! The server's own state, in SQLite or PostgreSQL.
//!
//! A record is a JSON document beside the columns by which it is found. Every change is made under its tenant's lock,
//! which is all that several servers need to agree.

mod alerts;
mod batches;
mod components;
mod keyed_writes;
mod migrations;
mod runs;
mod secrets;
mod tenants;
mod tokens;
mod usage;
mod vault;
mod workloads;

use std::collections::HashMap;
use std::fs::{DirBuilder, OpenOptions};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serac_core::{Error, ErrorKind};
use serde::de::DeserializeOwned;
use sqlx::any::{AnyArguments, AnyPoolOptions, AnyRow};
use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyConnection, AnyPool, Executor, Row, Transaction};
use tokio::sync::{Mutex, OwnedMutexGuard};

use self::vault::Vault;
use crate::error::{ApiError, Result};

pub use self::components::User;
pub use self::runs::{Candidate, RunFilter, StoredRun};

const CONNECTIONS: u32 = 8;
const PATIENCE: Duration = Duration::from_secs(10);
const SQLITE_SET_UP: &str =
    "PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON";
/// A server that hangs must not hold a tenant's lock for ever.
const POSTGRES_SET_UP: &str = "SET default_transaction_isolation = 'read committed';
    SET idle_in_transaction_session_timeout = '60s'; SET client_min_messages = warning";

type Query<'q> = sqlx::query::Query<'q, Any, AnyArguments<'q>>;

pub struct Store {
    pools: Pools,
    vault: Arc<Vault>,
    /// Who waits for a tenant's lock waits here, and so holds no connection that another tenant needs.
    turns: std::sync::Mutex<HashMap<String, Arc<Mutex<()>>>>,
}

#[derive(Clone)]
struct Pools {
    readers: AnyPool,
    /// SQLite has one writer at a time, and waiting for its connection is quicker than its own retries.
    writers: AnyPool,
    is_shared: bool,
}

/// A look at the state, or with a lock a change to it, which is undone unless it is committed.
pub struct Db {
    access: Access,
    vault: Arc<Vault>,
}

enum Access {
    Reading(PoolConnection<Any>),
    Locked { transaction: Transaction<'static, Any>, _turn: OwnedMutexGuard<()> },
}

impl Store {
    pub async fn open(home: &Path, url: Option<&str>, key_file: &Path) -> serac_core::Result<Self> {
        let pools = Pools::open(home, url).await?;
        let vault = migrations::apply(&pools, key_file).await?.into();
        Ok(Self { pools, vault, turns: Default::default() })
    }

    /// Whether other servers may use it too.
    pub fn is_shared(&self) -> bool {
        self.pools.is_shared
    }

    pub async fn read(&self) -> Result<Db> {
        Ok(Db { access: Access::Reading(self.pools.readers.acquire().await?), vault: self.vault.clone() })
    }

    /// Hold it briefly, and take no second one meanwhile.
    pub async fn lock(&self, tenant: &str) -> Result<Db> {
        let turn = self.turns.lock().unwrap_or_else(PoisonError::into_inner).entry(tenant.into()).or_default().clone();
        let _turn = turn.lock_owned().await;
        let pools = self.pools.clone();
        let tenant = tenant.to_string();
        let transaction = to_its_end(async move { pools.begin(&tenant).await }).await?;
        Ok(Db { access: Access::Locked { transaction, _turn }, vault: self.vault.clone() })
    }
}

impl Pools {
    async fn open(home: &Path, url: Option<&str>) -> serac_core::Result<Self> {
        sqlx::any::install_default_drivers();
        match url {
            Some(url) if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
                let pool = connect(url, CONNECTIONS, POSTGRES_SET_UP).await?;
                Ok(Self { readers: pool.clone(), writers: pool, is_shared: true })
            }
            Some(_) => Err(Error::invalid("the database's URL must begin with postgresql://")),
            None => {
                let url = sqlite_url(home).map_err(|cause| cannot_open(&cause))?;
                let writers = connect(&url, 1, SQLITE_SET_UP).await?;
                Ok(Self { readers: connect(&url, CONNECTIONS, SQLITE_SET_UP).await?, writers, is_shared: false })
            }
        }
    }

    async fn begin(&self, tenant: &str) -> sqlx::Result<Transaction<'static, Any>> {
        if !self.is_shared {
            return self.writers.begin_with("BEGIN IMMEDIATE").await;
        }
        let mut transaction = self.writers.begin().await?;
        let lock = "SELECT 1 FROM pg_advisory_xact_lock(hashtext('serac'), hashtext($1))";
        transaction.execute(sqlx::query(lock).bind(tenant)).await?;
        Ok(transaction)
    }
}

/// The file holds tenants' specs and reports, so it is made private before SQLite sees it.
fn sqlite_url(home: &Path) -> std::io::Result<String> {
    let path = home.join("server.db");
    DirBuilder::new().recursive(true).mode(0o700).create(home)?;
    // Closing a file drops this process's locks on it, so one that exists is left alone.
    if !path.exists() {
        OpenOptions::new().append(true).create(true).mode(0o600).open(&path)?;
    }
    Ok(format!("sqlite:{}", utf8_percent_encode(&path.to_string_lossy(), NON_ALPHANUMERIC)))
}

async fn connect(url: &str, connections: u32, set_up: &'static str) -> serac_core::Result<AnyPool> {
    let options = AnyPoolOptions::new().max_connections(connections).acquire_timeout(PATIENCE);
    let options =
        options.after_connect(move |connection, _| Box::pin(async move { connection.execute(set_up).await.map(drop) }));
    options.connect(url).await.map_err(|cause| cannot_open(&cause))
}

/// A caller may be dropped at any moment, as when its client hangs up. If that cut a `BEGIN` or a `COMMIT` short, the
/// connection would go back to its pool within a transaction, and fail every later one.
async fn to_its_end<T: Send + 'static>(step: impl Future<Output = sqlx::Result<T>> + Send + 'static) -> Result<T> {
    Ok(tokio::spawn(step).await.map_err(ApiError::internal)??)
}

fn cannot_open(cause: &dyn std::fmt::Display) -> Error {
    Error::new(ErrorKind::Catalog, format!("cannot open the server's database: {cause}"))
}

impl Db {
    pub async fn commit(self) -> Result<()> {
        if let Access::Locked { transaction, _turn } = self.access {
            to_its_end(transaction.commit()).await?;
        }
        Ok(())
    }

    pub async fn ping(&mut self) -> Result<()> {
        self.number(sqlx::query("SELECT COUNT(*) FROM serac_schema")).await.map(drop)
    }

    fn connection(&mut self) -> &mut AnyConnection {
        match &mut self.access {
            Access::Reading(connection) => connection,
            Access::Locked { transaction, .. } => transaction,
        }
    }

    /// How many rows changed.
    async fn execute(&mut self, query: Query<'_>) -> Result<u64> {
        Ok(self.connection().execute(query).await?.rows_affected())
    }

    async fn rows(&mut self, query: Query<'_>) -> Result<Vec<AnyRow>> {
        Ok(self.connection().fetch_all(query).await?)
    }

    async fn number(&mut self, query: Query<'_>) -> Result<i64> {
        Ok(self.connection().fetch_one(query).await?.try_get(0)?)
    }

    /// The first column of each row.
    async fn documents<T: DeserializeOwned>(&mut self, query: Query<'_>) -> Result<Vec<T>> {
        self.rows(query).await?.iter().map(|row| document(row, 0)).collect()
    }

    async fn document<T: DeserializeOwned>(&mut self, query: Query<'_>) -> Result<Option<T>> {
        Ok(self.documents(query).await?.pop())
    }

    /// The first two columns of each row.
    async fn pairs(&mut self, query: Query<'_>) -> Result<Vec<(String, String)>> {
        self.rows(query).await?.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect()
    }
}

fn document<T: DeserializeOwned>(row: &AnyRow, column: usize) -> Result<T> {
    Ok(serde_json::from_str(&row.try_get::<String, _>(column)?)?)
}

/// Part of a list: up to `limit` items that come after the key `after`, which is empty for the start.
#[derive(Clone, Copy)]
pub struct Window<'a> {
    pub after: &'a str,
    pub limit: i64,
}

impl Window<'_> {
    pub const ALL: Window<'static> = Window { after: "", limit: i64::MAX };
}
