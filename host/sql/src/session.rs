use std::path::Path;
use std::sync::Arc;

use arrow::compute::concat_batches;
use serac_core::report::RowCounts;
use serac_core::{ErrorKind, WriteKey};
use serac_merge::Meter;
use serac_sandbox::Component;
use serac_source::files::{ArrowData, FoundFile, find};
use serac_spark::ast::Statement;
use serac_spark::{Error, Relation, Result, Settings, Sql, TypedParameters, Variables};

use crate::scope::Scope;
use crate::session_state::SessionState;
use crate::{ComponentFunction, Engine, InputFiles, Outcome, statements};

/// Runs statements one after another, and remembers `USE`, `SET`, and temporary views and functions.
#[derive(Debug)]
pub struct Session {
    engine: Engine,
    state: SessionState,
}

impl Session {
    pub fn new(engine: &Engine) -> Self {
        Self::starting_in(engine, None, None)
    }

    /// A session in which names are looked up from this catalog and namespace, or else the default ones.
    pub fn starting_in(engine: &Engine, catalog: Option<String>, namespace: Option<String>) -> Self {
        let settings = Settings::starting_in(catalog, namespace);
        Self { engine: engine.clone(), state: SessionState { settings, ..SessionState::default() } }
    }

    pub fn namespace(&self) -> &str {
        &self.state.settings.namespace
    }

    pub fn catalog(&self) -> &str {
        &self.state.settings.catalog
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    fn scope(&self, key: Option<WriteKey>, meter: &Arc<Meter>) -> Scope {
        let mut scope =
            Scope::new(&self.engine, &self.state.settings, meter).with_functions(self.state.functions.clone());
        scope.data = self.state.data.clone();
        scope.context.write_key = key;
        scope
    }

    /// Lets `USING COMPONENT` name this component, in place of a file.
    pub fn offer(&mut self, component: Component) {
        self.state.offered.insert(component.name().into(), component);
    }

    /// Adds a temporary function.
    pub fn declare(&mut self, name: String, function: ComponentFunction) {
        self.state.functions.insert(name, function);
    }

    /// A script's statements, with their parameters. From now on, statements can name its data.
    pub async fn prepare(&mut self, script: &str, variables: &Variables, files: &InputFiles) -> Result<Vec<Sql>> {
        let statements = Sql::script(script, variables)?;
        for (name, path) in &files.data {
            if self.state.data.insert(name.to_lowercase(), ArrowData::read(name, path).await?).is_some() {
                return Err(Error::invalid(format!("two sets of data have the name `{name}`")));
            }
        }
        let Some(path) = &files.parameters else { return Ok(statements) };
        let typed = self.typed_parameters(path).await?;
        Ok(statements.into_iter().map(|statement| statement.with_typed_parameters(Some(typed.clone()))).collect())
    }

    async fn typed_parameters(&self, path: &Path) -> Result<TypedParameters> {
        let scope = self.scope(None, &Arc::default());
        let rows = ArrowData::read("the parameters", path).await?.rows(&scope.access(), scope.case).await?;
        let rows = Relation { plan: rows.plan.limit(0, Some(2)), ..rows };
        let batches = scope.all_rows(&rows).await?;
        TypedParameters::new(concat_batches(&rows.schema(), &batches)?)
    }

    pub async fn execute(&mut self, sql: &Sql, meter: &Arc<Meter>) -> Result<Outcome> {
        self.execute_once(sql, None, meter).await
    }

    /// With a key, a write of rows is left out if its target has a commit with that key.
    pub async fn execute_once(&mut self, sql: &Sql, key: Option<WriteKey>, meter: &Arc<Meter>) -> Result<Outcome> {
        // A procedure may write several times, so no one commit stands for it.
        let key = key.filter(|_| matches!(sql.statement(), Ok(Statement::Write(_))));
        let scope = self.scope(key, meter);
        statements::execute(&scope, sql, &mut self.state).await.map_err(|error| sql.point_at(error))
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
