//! The schema. A released migration never changes: a change is a new one at the end.

use std::path::Path;

use serac_core::{Error, ErrorKind, Result};
use serde_json::{Value, json};
use sqlx::{AnyConnection, Executor, Row, query};

use super::tenants::sealed_place;
use super::vault::Vault;
use super::{Pools, cannot_open};
use crate::model::OPERATOR;

/// Each is SQL that both databases take. Its version is its index, from 1.
const MIGRATIONS: &[&str] = &[include_str!("../../migrations/1.sql"), include_str!("../../migrations/2.sql")];
const CHECK_PLACE: &str = "key check";

fn failed(cause: impl std::fmt::Display) -> Error {
    cannot_open(&cause)
}

/// All or none, so that a kill leaves the old version whole.
pub(super) async fn apply(pools: &Pools, key_file: &Path) -> Result<Vault> {
    let mut transaction = pools.begin(OPERATOR).await.map_err(failed)?;
    let found = apply_missing(&mut transaction, pools.is_shared).await.map_err(failed)?;
    if found > MIGRATIONS.len() {
        let known = MIGRATIONS.len();
        let message =
            format!("the server's database has schema version {found}, and this Serac knows {known}; upgrade Serac");
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let vault = open_vault(&mut transaction, key_file).await?;
    if found == 1 {
        seal_catalogs(&mut transaction, &vault).await?;
    }
    transaction.commit().await.map_err(failed)?;
    if found == 1 {
        // The earlier rows lie in free space until the files are written anew.
        let rewrite =
            if pools.is_shared { "VACUUM FULL serac_tenants" } else { "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)" };
        pools.writers.execute(rewrite).await.map_err(failed)?;
    }
    Ok(vault)
}

/// Returns the version that it found.
async fn apply_missing(connection: &mut AnyConnection, is_shared: bool) -> sqlx::Result<usize> {
    connection.execute("CREATE TABLE IF NOT EXISTS serac_schema (version BIGINT PRIMARY KEY)").await?;
    let found: i64 = connection.fetch_one("SELECT COALESCE(MAX(version), 0) FROM serac_schema").await?.try_get(0)?;
    let found = usize::try_from(found).unwrap_or(usize::MAX);
    for (index, migration) in MIGRATIONS.iter().enumerate().skip(found) {
        let sql = if is_shared { migration.replace("BLOB", "BYTEA") } else { migration.to_string() };
        connection.execute(sql.as_str()).await?;
        connection.execute(query("INSERT INTO serac_schema VALUES ($1)").bind(index as i64 + 1)).await?;
    }
    Ok(found)
}

/// A key is made only for a database that has none, since another could never open what is there.
async fn open_vault(connection: &mut AnyConnection, key_file: &Path) -> Result<Vault> {
    let Some(check) = connection.fetch_optional("SELECT sealed FROM serac_key_check").await.map_err(failed)? else {
        let vault = Vault::read_or_make(key_file)?;
        let insert = query("INSERT INTO serac_key_check VALUES ($1)").bind(vault.seal(CHECK_PLACE, "")?);
        connection.execute(insert).await.map_err(failed)?;
        return Ok(vault);
    };
    let vault = Vault::read(key_file)?;
    vault.open(CHECK_PLACE, &check.try_get::<String, _>(0).map_err(failed)?).map_err(|_| {
        Error::invalid(format!(
            "{} is not the key under which the database's secrets are encrypted; \
             put a copy of that one there, or name one in SERAC_KEY_FILE",
            key_file.display()
        ))
    })?;
    Ok(vault)
}

/// Version 1 has a tenant's catalogs in its document.
async fn seal_catalogs(connection: &mut AnyConnection, vault: &Vault) -> Result<()> {
    for row in connection.fetch_all("SELECT name, document FROM serac_tenants").await.map_err(failed)? {
        let name: String = row.try_get(0).map_err(failed)?;
        let document: String = row.try_get(1).map_err(failed)?;
        let mut document: serde_json::Map<String, Value> = serde_json::from_str(&document).map_err(failed)?;
        let sealed = vault.seal(&sealed_place(&name), &json!({"catalogs": document.remove("catalogs")}).to_string())?;
        let update = query("UPDATE serac_tenants SET document = $2, sealed = $3 WHERE name = $1").bind(name);
        connection.execute(update.bind(Value::from(document).to_string()).bind(sealed)).await.map_err(failed)?;
    }
    Ok(())
}
