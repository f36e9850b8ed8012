//! Choosing a database's tables by their names.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serac_spark::{Error, Result};

use super::catalog::{Lookup, SourceTable};
use super::connection::{Database, failure};

const TABLES: &str = "
    SELECT n.nspname::text, c.relname::text, format('%I.%I', n.nspname, c.relname)
      FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
     WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND c.relpersistence <> 't'
       AND n.nspname NOT IN ('pg_catalog', 'information_schema')
     ORDER BY 1, 2";

pub struct FoundTable {
    pub schema: String,
    pub name: String,
    /// Both, as a statement writes them.
    pub written: String,
    /// Why its changes cannot be followed.
    pub fault: Option<Error>,
}

impl Database {
    /// A pattern has `*` and `?`, and is for `schema.table`. One without a schema is for `public`.
    pub async fn tables(&self, wanted: &[String], unwanted: &[String]) -> Result<Vec<FoundTable>> {
        let wanted = patterns(wanted)?;
        let unwanted = patterns(unwanted)?;
        let mut connection = self.connection().await;
        let all: Vec<(String, String, String)> =
            sqlx::query_as(TABLES).fetch_all(&mut *connection).await.map_err(failure)?;
        let mut found = Vec::new();
        for (schema, name, written) in all {
            let plain = format!("{schema}.{name}");
            if wanted.is_match(&plain) && !unwanted.is_match(&plain) {
                let lookup = Lookup { table: &written, publication: "", role: &self.role, text_columns: &[] };
                let fault = SourceTable::read(&mut connection, lookup).await.err();
                found.push(FoundTable { schema, name, written, fault });
            }
        }
        Ok(found)
    }
}

fn patterns(written: &[String]) -> Result<GlobSet> {
    let bad = |error: globset::Error| Error::invalid(error.to_string());
    let mut set = GlobSetBuilder::new();
    for pattern in written {
        let full = if pattern.contains('.') { pattern.clone() } else { format!("public.{pattern}") };
        set.add(GlobBuilder::new(&full).build().map_err(bad)?);
    }
    set.build().map_err(bad)
}
