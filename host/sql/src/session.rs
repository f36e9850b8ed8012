use std::sync::Arc;

use serac_core::report::RowCounts;
use serac_merge::Meter;
use serac_spark::ast::Load;
use serac_spark::{Result, Settings, Sql};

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

    pub async fn execute(&mut self, sql: &Sql, meter: &Arc<Meter>) -> Result<Outcome> {
        let scope = Scope::new(&self.engine, &self.settings, meter);
        statements::execute(&scope, sql, &mut self.settings).await.map_err(|error| sql.point_at(error))
    }

    /// Appends files to a table in one commit, and creates the table if there is none.
    pub async fn load(
        &self,
        table: &str,
        locations: Vec<String>,
        options: Vec<(String, String)>,
        meter: &Arc<Meter>,
    ) -> Result<RowCounts> {
        let load = Load { locations, folder: None, options, copy_options: Vec::new() };
        statements::load(&Scope::new(&self.engine, &self.settings, meter), &Sql::table_name(table), &load).await
    }
}
