//! Reaching a PostgreSQL server.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use serac_core::ErrorKind;
use serac_lake::hidden;
use serac_spark::{Error, Result};
use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, Connection, Executor, PgConnection};
use tokio::sync::{Mutex, MutexGuard};

use crate::Access;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const OLDEST_VERSION: i32 = 13_00_00;

/// Values come as text, so their form must not depend on the server's or the role's settings.
const SESSION: &str = "SET datestyle = 'ISO, YMD'; SET timezone = 'UTC'; SET intervalstyle = 'iso_8601'; \
                       SET extra_float_digits = 3; SET bytea_output = 'hex'; SET row_security = off; \
                       SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; \
                       SET lock_timeout = '30s'";

const ABOUT: &str = "
    SELECT (pg_control_system()).system_identifier::text, current_database()::text, quote_ident(current_user),
           current_setting('wal_level'), current_setting('server_version_num')::int, pg_is_in_recovery(),
           EXISTS (SELECT FROM pg_roles WHERE (rolname = current_user AND (rolsuper OR rolreplication))
                                           OR (rolname = 'rds_replication' AND pg_has_role(oid, 'member')))";

/// One database. A run's tasks share it.
pub struct Database {
    options: PgConnectOptions,
    connection: Mutex<PgConnection>,
    pub(super) system: String,
    pub(super) name: String,
    /// As a statement writes it.
    pub(super) role: String,
}

impl Database {
    /// `written` is a URL, or a connection's name. It fails unless the database's log can be decoded.
    pub async fn open(access: &Access, written: &str) -> Result<Arc<Self>> {
        let address = access.lake.config().database_address(written)?;
        let entry = access.cache.entry::<Arc<Self>>(address.clone());
        let mut shared = entry.lock().await;
        if let Some(database) = &*shared
            && database.connection().await.ping().await.is_ok()
        {
            return Ok(database.clone());
        }
        let unfit = |error| Error::invalid(hidden(format!("the address of PostgreSQL is not valid: {error}")));
        let mut options = PgConnectOptions::from_str(&address).map_err(unfit)?.disable_statement_logging();
        if options.get_application_name().is_none() {
            options = options.application_name("serac");
        }
        Ok(shared.insert(Self::checked(options).await?.into()).clone())
    }

    async fn checked(options: PgConnectOptions) -> Result<Self> {
        let mut connection = connect(&options).await?;
        let (system, name, role, wal_level, version, is_standby, may_replicate): (
            String,
            String,
            String,
            String,
            i32,
            bool,
            bool,
        ) = sqlx::query_as(ABOUT).fetch_one(&mut connection).await.map_err(failure)?;
        if version < OLDEST_VERSION {
            return Err(Error::unsupported("a PostgreSQL server older than version 13"));
        } else if is_standby {
            return Err(Error::unsupported("tracking a standby server").advise("give the primary's address"));
        } else if wal_level != "logical" {
            return Err(Error::invalid(format!(
                "PostgreSQL's wal_level is `{wal_level}`, so its log cannot be decoded. \
                 Run `ALTER SYSTEM SET wal_level = logical`, and restart the server"
            )));
        } else if !may_replicate {
            return Err(lacks_right(
                &format!("{role} may not use a replication slot"),
                &format!("ALTER ROLE {role} WITH REPLICATION"),
            ));
        }
        Ok(Self { options, connection: connection.into(), system, name, role })
    }

    pub(super) async fn connection(&self) -> MutexGuard<'_, PgConnection> {
        self.connection.lock().await
    }

    /// For a transaction that stays open.
    pub(super) async fn another_connection(&self) -> Result<PgConnection> {
        connect(&self.options).await
    }
}

async fn connect(options: &PgConnectOptions) -> Result<PgConnection> {
    let server = format!("{}:{}", options.get_host(), options.get_port());
    let silent = |_| Error::new(ErrorKind::Storage, format!("PostgreSQL at {server} does not answer"));
    let connected = tokio::time::timeout(CONNECT_TIMEOUT, options.connect()).await.map_err(silent)?;
    let mut connection = connected.map_err(|error| failure(error).context(format!("cannot connect to {server}")))?;
    connection.execute(SESSION).await.map_err(failure)?;
    Ok(connection)
}

pub(super) fn lacks_right(what: &str, cure: &str) -> Error {
    Error::new(ErrorKind::Forbidden, format!("the role {what}. Have an administrator run `{cure}`"))
}

/// The SQLSTATE codes that Serac acts on.
pub(super) mod code {
    pub const NO_RIGHT: &str = "42501";
    pub const DUPLICATE: [&str; 2] = ["42710", "23505"];
    pub const IN_USE: &str = "55006";
    pub const LOCKED: &str = "55P03";
    pub const NO_ROOM: &str = "53400";
}

pub(super) fn code_of(error: &sqlx::Error) -> String {
    error.as_database_error().and_then(|error| error.code()).unwrap_or_default().into()
}

pub(super) fn failure(error: sqlx::Error) -> Error {
    let kind = match code_of(&error).as_str() {
        code::NO_RIGHT | "28000" | "28P01" => ErrorKind::Forbidden,
        "3D000" => ErrorKind::NotFound,
        code::IN_USE | code::LOCKED => ErrorKind::Conflict,
        syntax if syntax.starts_with("426") || syntax.starts_with("22") => ErrorKind::InvalidInput,
        _ => ErrorKind::Storage,
    };
    let message = error.as_database_error().map_or_else(|| error.to_string(), |error| error.message().into());
    Error::new(kind, hidden(format!("PostgreSQL: {message}")))
}

pub(super) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Database {}", self.name)
    }
}
