//! Statements that Serac writes for itself, over tables that it has pinned and rows that it has named.

use std::collections::BTreeMap;

use futures::FutureExt;
use serac_core::TableName;
use serac_core::report::RowCounts;
use serac_lake::Table;
use serac_merge::Job;
use serac_spark::{Error, Plan, Reader, Relation, Result, Sql, Value};

use crate::scope::three_parts;
use crate::{Binder, Scope, planner};

#[derive(Clone)]
pub(crate) struct OwnSql {
    pub scope: Scope,
    tables: Vec<Table>,
    rows: BTreeMap<&'static str, Plan>,
    parameters: BTreeMap<String, String>,
}

/// As a statement must write it.
pub(crate) fn full_name(table: &TableName) -> String {
    three_parts(table).map(|part| Sql::quoted_name(&part)).join(".")
}

impl OwnSql {
    pub fn new(scope: &Scope) -> Self {
        Self { scope: scope.clone(), tables: Vec::new(), rows: BTreeMap::new(), parameters: BTreeMap::new() }
    }

    /// Returns the name that stands for this state of the table.
    pub fn pin(&mut self, table: &Table) -> String {
        self.tables.retain(|known| known.name() != table.name());
        self.tables.push(table.clone());
        full_name(table.name())
    }

    pub fn define(&mut self, name: &'static str, rows: Plan) {
        self.rows.insert(name, rows);
    }

    pub fn set(&mut self, parameter: &str, value: impl Into<String>) {
        self.parameters.insert(parameter.into(), value.into());
    }

    pub fn binder(&self) -> Binder {
        let mut binder = Binder::new(&self.scope);
        self.tables.iter().for_each(|table| binder.pin(table));
        binder.defined = self.rows.clone();
        binder
    }

    fn sql(&self, text: &str) -> Result<Sql> {
        Ok(Sql::single(text)?.with_variables(&self.parameters.clone().into()))
    }

    pub async fn query(&self, text: &str) -> Result<Relation> {
        planner::component::source_query(&mut self.binder(), &self.sql(text)?).boxed().await
    }

    pub async fn first_row(&self, text: &str) -> Result<Option<Vec<Value<'static>>>> {
        let Some(row) = self.scope.first_row(&self.query(text).await?).await? else { return Ok(None) };
        row.columns().iter().map(|values| Ok(Reader::new(values)?.get(0).owned())).collect::<Result<_>>().map(Some)
    }

    pub async fn job(&self, text: &str) -> Result<Job> {
        let job = planner::plan(&mut self.binder(), &self.sql(text)?).boxed().await?;
        job.ok_or_else(|| Error::internal("a write has no plan"))
    }

    /// Runs a write on the tables' latest states.
    pub async fn write(&self, text: &str) -> Result<RowCounts> {
        Ok(planner::write(&self.scope, &self.sql(text)?).boxed().await?.unwrap_or_default())
    }
}

/// A user's condition, as a part of a longer statement.
pub(crate) fn enclosed(condition: &str) -> Result<String> {
    let sql = Sql::single(condition)?;
    sql.expression().map_err(|error| sql.point_at(error))?;
    Ok(format!("({})", sql.text()))
}
