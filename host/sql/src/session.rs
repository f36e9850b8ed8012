use std::sync::Arc;

use serac_core::report::RowCounts;
use serac_core::{ErrorKind, WriteKey};
use serac_merge::Meter;
use serac_source::files::{FoundFile, find};
use serac_spark::ast::Statement;
use serac_spark::{Error, Result, Settings, Sql};

use crate::scope::Scope;
use crate::{Engine, Outcome, statements};

/// Runs statements one after another, and remembers `USE`, `SET`, and temporary views and functions.
#[derive(Debug)]
pub struct Session {
    engine: Engine,
    settings: Settings,
}

impl Session {
    pub fn new(engine: &Engine) -> Self {
        Self { engine: engine.clone(), settings: Settings::default() }
    }

    /// A session in which names are looked up from this catalog and namespace, or else the default ones.
    pub fn starting_in(engine: &Engine, catalog: Option<String>, namespace: Option<String>) -> Self {
        Self { engine: engine.clone(), settings: Settings::starting_in(catalog, namespace) }
    }

    pub fn namespace(&self) -> &str {
        &self.settings.namespace
    }

    pub fn catalog(&self) -> &str {
        &self.settings.catalog
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    fn scope(&self, key: Option<WriteKey>, meter: &Arc<Meter>) -> Scope {
        let mut scope = Scope::new(&self.engine, &self.settings, meter);
        scope.context.write_key = key;
        scope
    }

    pub async fn execute(&mut self, sql: &Sql, meter: &Arc<Meter>) -> Result<Outcome> {
        self.execute_once(sql, None, meter).await
    }

    /// With a key, a write of rows is left out if its target has a commit with that key.
    pub async fn execute_once(&mut self, sql: &Sql, key: Option<WriteKey>, meter: &Arc<Meter>) -> Result<Outcome> {
        // A procedure may write several times, so no one commit stands for it.
        let key = key.filter(|_| matches!(sql.statement(), Ok(Statement::Write(_))));
        let scope = self.scope(key, meter);
        statements::execute(&scope, sql, &mut self.settings).await.map_err(|error| sql.point_at(error))
    }

    /// The files that paths, folders, patterns and URLs name, for a load into this table. It fails if there is none.
    pub async fn find_files(&self, table: &str, locations: &[String], meter: &Arc<Meter>) -> Result<Vec<FoundFile>> {
        let scope = self.scope(None, meter);
        let access = scope.access_with_keys_of(&scope.table_name(&Sql::table_name(table))?.catalog);
        let files = find(&access, locations, None).await?;
        if files.is_empty() {
            return Err(Error::new(ErrorKind::NotFound, format!("there is no file in {}", locations.join(", "))));
        }
        Ok(files)
    }

    /// Appends files to a table in one commit, and creates the table if there is none.
    pub async fn load(
        &self,
        table: &str,
        files: Vec<FoundFile>,
        options: &[(String, String)],
        key: Option<WriteKey>,
        meter: &Arc<Meter>,
    ) -> Result<RowCounts> {
        statements::load(&self.scope(key, meter), &Sql::table_name(table), files, options).await
    }
}
