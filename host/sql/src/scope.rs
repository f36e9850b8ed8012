use std::ops::Deref;
use std::sync::Arc;

use chrono::Utc;
use serac_core::{Cancellation, TableName};
use serac_lake::Table;
use serac_merge::{Context, Meter};
use serac_spark::{Error, Result, Settings, session_state};

use crate::Engine;

/// A context in which names stand for tables.
#[derive(Clone, Debug)]
pub struct Scope {
    pub context: Context,
    pub engine: Engine,
    pub settings: Settings,
}

impl Deref for Scope {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

impl Scope {
    pub fn new(engine: &Engine, settings: &Settings, meter: &Arc<Meter>) -> Self {
        let context = Context {
            lake: engine.lake.clone(),
            state: Arc::new(session_state(engine.runtime.clone(), engine.workers)),
            workers: engine.workers,
            case: settings.case(),
            now: Utc::now(),
            audience: engine.audience(),
            meter: meter.clone(),
            cancellation: Cancellation::default(),
        };
        Self { context, engine: engine.clone(), settings: settings.clone() }
    }

    /// The catalog and the namespace that a name stands for. A first part that names a catalog is taken as one.
    pub fn namespace(&self, parts: &[String]) -> (String, String) {
        let named = parts.first().and_then(|first| self.catalog(first));
        match named {
            _ if parts.is_empty() => (self.settings.catalog.clone(), self.settings.namespace.clone()),
            Some(catalog) if parts.len() > 1 => (catalog, parts[1..].join(".")),
            _ => (self.settings.catalog.clone(), parts.join(".")),
        }
    }

    pub fn catalog(&self, name: &str) -> Option<String> {
        self.lake.catalog_names().find(|known| self.case.same(known, name)).map(String::from)
    }

    pub fn table_name(&self, parts: &[String]) -> Result<TableName> {
        let (name, outer) = parts.split_last().ok_or_else(|| Error::invalid("a table's name is missing"))?;
        let (catalog, namespace) = self.namespace(outer);
        Ok(TableName { catalog, namespace, name: name.clone() })
    }

    pub async fn table(&self, parts: &[String]) -> Result<Table> {
        Ok(self.lake.load_table(&self.table_name(parts)?, self.case).await?)
    }
}
