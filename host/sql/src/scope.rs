use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use chrono::Utc;
use serac_core::{Cancellation, ErrorKind, TableName};
use serac_lake::Table;
use serac_merge::{Context, Meter, Written};
use serac_source::files::ArrowData;
use serac_source::{Access, RunCache};
use serac_spark::ast::Properties;
use serac_spark::{Error, External, Result, Settings, View, task_context};

use crate::functions::Functions;
use crate::{ComponentFunction, DeclaredFunctions, Engine};

/// A context in which names stand for tables.
#[derive(Clone, Debug)]
pub struct Scope {
    pub context: Context,
    pub engine: Engine,
    pub settings: Settings,
    pub cache: Arc<RunCache>,
    pub(crate) functions: Arc<Functions>,
    /// What came with the script, by its names in lower case.
    pub(crate) data: BTreeMap<String, ArrowData>,
}

/// Where short names are looked up.
pub(crate) struct Home {
    pub catalog: String,
    pub namespace: String,
}

/// The names that may stand before a column of a table or a view.
pub(crate) fn name_parts(name: &TableName) -> Vec<String> {
    [&*name.catalog].into_iter().chain(name.namespace.split('.')).chain([&*name.name]).map(String::from).collect()
}

pub(crate) fn three_parts(table: &TableName) -> [String; 3] {
    [table.catalog.clone(), table.namespace.clone(), table.name.clone()]
}

/// A commit to a side table that is in doubt leaves no doubt about the target.
pub(crate) fn of_side_table(mut error: Error, table: &TableName) -> Error {
    if error.kind == ErrorKind::UnknownOutcome {
        error.kind = ErrorKind::Catalog;
    }
    error.context(format!("`{table}`"))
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
            execution: Arc::new(task_context(engine.runtime.clone(), engine.workers)),
            workers: engine.workers,
            case: settings.case(),
            zone: settings.zone(),
            now: Utc::now(),
            audience: engine.audience(),
            meter: meter.clone(),
            cancellation: Cancellation::default(),
            write_key: None,
        };
        Self {
            context,
            engine: engine.clone(),
            settings: settings.clone(),
            cache: Arc::default(),
            functions: Arc::default(),
            data: BTreeMap::new(),
        }
    }

    #[must_use]
    pub fn with_functions(self, declared: DeclaredFunctions) -> Self {
        Self { functions: Arc::new(Functions::new(declared)), ..self }
    }

    /// Fails unless the component has the function.
    pub async fn open_function(&self, name: &str, function: &ComponentFunction) -> Result<External> {
        self.functions.open(self, self.engine.sandbox(), name, function).await
    }

    pub fn add_function_digests(&self, written: &mut Written) {
        self.functions.add_digests(written);
    }

    /// That work is not the task's own: it has no stages, no settings and no cluster.
    pub(crate) fn for_side_table(&self) -> Self {
        let mut settings = Settings::default();
        settings.set_case_sensitive();
        self.beside(&settings)
    }

    /// The same, for statements in which the user has a part.
    pub(crate) fn as_user_of_side_table(&self) -> Self {
        Self { functions: self.functions.clone(), ..self.beside(&self.settings) }
    }

    /// The same run with these settings, and with nothing that is temporary.
    pub(crate) fn with_only(&self, settings: Settings) -> Self {
        let context = Context { case: settings.case(), zone: settings.zone(), ..self.context.clone() };
        Self { context, settings, functions: Arc::default(), data: BTreeMap::new(), ..self.clone() }
    }

    pub(crate) fn has_temporary_names(&self) -> bool {
        let Settings { views, functions, .. } = &self.settings;
        !(views.is_empty() && functions.is_empty() && self.functions.declared.is_empty() && self.data.is_empty())
    }

    fn beside(&self, settings: &Settings) -> Self {
        let mut own = Self::new(&self.engine.clone().on(None), settings, &self.meter.beside());
        own.context.cancellation = self.cancellation.clone();
        own
    }

    /// For sources that are no catalog's tables.
    pub fn access(&self) -> Access {
        self.access_with_keys_of(&self.settings.catalog)
    }

    pub(crate) fn access_with_keys_of(&self, catalog: &str) -> Access {
        let meter = self.meter.clone();
        Access {
            lake: self.lake.clone(),
            catalog: self.catalog(catalog).unwrap_or(catalog.into()),
            workers: self.workers,
            notify: Arc::new(move |text| meter.notice(text)),
            cache: self.cache.clone(),
        }
    }

    pub(crate) fn home(&self) -> Home {
        Home { catalog: self.settings.catalog.clone(), namespace: self.settings.namespace.clone() }
    }

    /// The catalog and the namespace that a name stands for. A first part that names a catalog is taken as one.
    pub fn namespace(&self, parts: &[String]) -> (String, String) {
        self.namespace_from(&self.home(), parts)
    }

    fn namespace_from(&self, home: &Home, parts: &[String]) -> (String, String) {
        match parts.first().and_then(|first| self.catalog(first)) {
            _ if parts.is_empty() => (home.catalog.clone(), home.namespace.clone()),
            Some(catalog) if parts.len() > 1 => (catalog, parts[1..].join(".")),
            _ => (home.catalog.clone(), parts.join(".")),
        }
    }

    pub fn catalog(&self, name: &str) -> Option<String> {
        self.lake.catalog_names().find(|known| self.case.same(known, name)).map(String::from)
    }

    pub fn table_name(&self, parts: &[String]) -> Result<TableName> {
        self.table_name_from(&self.home(), parts)
    }

    pub(crate) fn table_name_from(&self, home: &Home, parts: &[String]) -> Result<TableName> {
        let (name, outer) = parts.split_last().ok_or_else(|| Error::invalid("a table's name is missing"))?;
        let (catalog, namespace) = self.namespace_from(home, outer);
        Ok(TableName { catalog, namespace, name: name.clone() })
    }

    pub(crate) fn temporary_view(&self, parts: &[String]) -> Option<&View> {
        if let [name] = parts { self.settings.views.get(&name.to_lowercase()) } else { None }
    }

    pub(crate) fn given_data(&self, parts: &[String]) -> Option<&ArrowData> {
        if let [name] = parts { self.data.get(&name.to_lowercase()) } else { None }
    }

    pub(crate) fn check_is_no_given_data(&self, parts: &[String]) -> Result<()> {
        let refusal = || Error::invalid(format!("`{}` names data that came with the statements", parts.join(".")));
        self.given_data(parts).map_or(Ok(()), |_| Err(refusal()))
    }

    /// A temporary view hides the table of its name.
    pub(crate) fn check_is_no_temporary_view(&self, parts: &[String]) -> Result<()> {
        self.check_is_no_given_data(parts)?;
        let refusal = || Error::invalid(format!("`{}` is a temporary view, and not a table", parts.join(".")));
        self.temporary_view(parts).map_or(Ok(()), |_| Err(refusal()))
    }

    /// The error for a table that is `missing`, or a better one if its name is a view's.
    pub(crate) async fn unless_a_view(&self, parts: &[String], missing: Error) -> Error {
        let Ok(name) = self.table_name(parts) else { return missing };
        let view = self.lake.load_view(&name, self.case).await.ok().flatten();
        view.map_or(missing, |view| Error::invalid(format!("`{}` is a view, and not a table", view.name)))
    }

    pub async fn create_namespace(&self, name: &[String], if_not_exists: bool, properties: Properties) -> Result<()> {
        let (catalog, namespace) = self.namespace(name);
        let created = match self.lake.find_namespace(&catalog, &namespace, self.case).await {
            Ok(existing) => {
                Err(serac_core::Error::new(ErrorKind::AlreadyExists, format!("namespace `{existing}` already exists")))
            }
            Err(missing) if missing.kind == ErrorKind::NotFound => {
                self.lake.catalog(&catalog).await?.create_namespace(&namespace, &properties.into_iter().collect()).await
            }
            Err(error) => Err(error),
        };
        match created {
            Err(error) if error.kind == ErrorKind::AlreadyExists && if_not_exists => Ok(()),
            other => Ok(other?),
        }
    }

    pub async fn table(&self, parts: &[String]) -> Result<Table> {
        Ok(self.lake.load_table(&self.table_name(parts)?, self.case).await?)
    }
}
