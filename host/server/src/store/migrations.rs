//! The schema. A released migration never changes: a change is a new one at the end.

use serac_core::{Error, ErrorKind, Result};
use sqlx::{Executor, Row};

use super::{OPERATOR, Store, cannot_open};

/// Each is SQL that both databases take. Its version is its index, from 1.
const MIGRATIONS: &[&str] = &[include_str!("../../migrations/1.sql")];

pub(super) async fn apply(store: &Store) -> Result<()> {
    let found = apply_missing(store).await.map_err(|cause| cannot_open(&cause))?;
    if found > MIGRATIONS.len() {
        let known = MIGRATIONS.len();
        let message =
            format!("the server's database has schema version {found}, and this Serac knows {known}; upgrade Serac");
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    Ok(())
}

/// All or none, so that a kill leaves the old version whole. Returns the version that it found.
async fn apply_missing(store: &Store) -> sqlx::Result<usize> {
    let mut transaction = store.begin(OPERATOR).await?;
    transaction.execute("CREATE TABLE IF NOT EXISTS serac_schema (version BIGINT PRIMARY KEY)").await?;
    let found: i64 = transaction.fetch_one("SELECT COALESCE(MAX(version), 0) FROM serac_schema").await?.try_get(0)?;
    let found = usize::try_from(found).unwrap_or(usize::MAX);
    for (index, migration) in MIGRATIONS.iter().enumerate().skip(found) {
        let sql = if store.is_shared { migration.replace("BLOB", "BYTEA") } else { migration.to_string() };
        transaction.execute(sql.as_str()).await?;
        transaction.execute(sqlx::query("INSERT INTO serac_schema VALUES ($1)").bind(index as i64 + 1)).await?;
    }
    transaction.commit().await.map(|()| found)
}
