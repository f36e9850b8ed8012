//! The table that holds a view's rows. Its columns follow the query's.

use std::sync::Arc;

use serac_core::{ErrorKind, TableName};
use serac_lake::evolve::{check_distinct, with_ids_of};
use serac_lake::spec::{NestedField, Schema};
use serac_lake::types::{FieldIds, iceberg_field};
use serac_lake::{Materialization, Table, from_iceberg};
use serac_merge::Target;
use serac_spark::ast::{Column, CreateMaterializedView, IfExists, Materialize};
use serac_spark::{Error, Result};

use super::query::{Query, are_alike, defined};
use crate::planner;
use crate::scope::{Scope, three_parts};

/// The view that a statement is about.
pub(super) struct Subject<'a> {
    pub name: TableName,
    pub existing: Option<Table>,
    pub definition: Materialization,
    /// Set if the statement gives the view its definition.
    pub create: Option<&'a CreateMaterializedView>,
}

impl<'a> Subject<'a> {
    pub async fn load(scope: &Scope, statement: &Materialize) -> Result<Option<Table>> {
        scope.check_is_no_temporary_view(&statement.name)?;
        match scope.table(&statement.name).await {
            Err(missing) if missing.kind == ErrorKind::NotFound && statement.create.is_some() => Ok(None),
            Err(missing) if missing.kind == ErrorKind::NotFound => {
                Err(scope.unless_a_view(&statement.name, missing).await)
            }
            found => found.map(Some),
        }
    }

    /// `None` if the statement leaves the view as it is.
    pub async fn new(scope: &Scope, statement: &'a Materialize, existing: Option<Table>) -> Result<Option<Self>> {
        let name =
            existing.as_ref().map_or_else(|| scope.table_name(&statement.name), |table| Ok(table.name().clone()))?;
        existing.iter().try_for_each(Table::check_is_materialized_view)?;
        let stored = existing.as_ref().map(Table::materialization).transpose()?.flatten();
        let Some(create) = &statement.create else {
            return Ok(stored.map(|definition| Self { name, existing, definition, create: None }));
        };
        match create.if_exists {
            IfExists::Leave if existing.is_some() => return Ok(None),
            IfExists::Fail if existing.is_some() => {
                return Err(Error::new(ErrorKind::AlreadyExists, format!("materialized view `{name}` already exists")));
            }
            _ => {}
        }
        let definition = defined(scope, &name, create).await?;
        Ok(Some(match stored.filter(|_| create.if_exists == IfExists::Refresh) {
            Some(stored) if are_alike(&stored, &definition)? => {
                Self { name, existing, definition: stored, create: None }
            }
            _ => Self { name, existing, definition, create: Some(create) },
        }))
    }

    /// The table as it must be to hold the query's rows.
    pub async fn target(&self, scope: &Scope, query: &Query) -> Result<Target> {
        let columns = self.columns(query)?;
        let totals = query.maintained.totals();
        let is_reserved =
            |column: &&Column| totals.iter().any(|total| total.name().eq_ignore_ascii_case(column.field.name()));
        if let Some(column) = columns.iter().find(is_reserved) {
            return Err(Error::invalid(format!("the column name `{}` is reserved here", column.field.name())));
        }
        let table = match (self.create, &self.existing) {
            (Some(create), existing) => {
                planner::defined(scope, &three_parts(&self.name), existing.as_ref(), &create.table, &columns).await?
            }
            (None, Some(table)) => with_columns(&query.scope, table, &columns)?,
            (None, None) => return Err(Error::internal("a view has neither a table nor a statement")),
        };
        let table = table.materializing(&self.definition, &totals)?;
        Ok(Target { is_altered: table.is_changed(), ..Target::on_main(table) })
    }

    fn columns(&self, query: &Query) -> Result<Vec<Column>> {
        let mut columns = planner::columns_of(&query.relation)?;
        let names = &self.definition.columns;
        if !names.is_empty() && names.len() != columns.len() {
            let counts = format!("the view names {} columns, and its query has {}", names.len(), columns.len());
            return Err(Error::invalid(counts));
        }
        for (index, (column, name)) in columns.iter_mut().zip(names).enumerate() {
            column.field.set_name(name);
            column.comment = self.create.and_then(|create| create.columns[index].1.clone());
        }
        Ok(columns)
    }
}

/// A column that keeps its name keeps its id and its comment.
fn with_columns(scope: &Scope, table: &Table, columns: &[Column]) -> Result<Table> {
    let present = table.schema().as_struct().fields();
    let mut ids = FieldIds::after(table.metadata().last_column_id());
    let mut fields = Vec::new();
    for column in columns {
        let new = iceberg_field(&column.field, &mut ids)?;
        let old = scope.case.position(&new.name, present.iter().map(|old| &old.name)).map(|index| &present[index]);
        let doc = old.and_then(|old| old.doc.clone());
        fields.push(Arc::new(NestedField { doc, ..with_ids_of(&new, old, scope.case)? }));
    }
    if fields == present {
        return Ok(table.clone());
    }
    check_distinct(&fields, scope.case)?;
    let changed = table.with_schema(&Schema::builder().with_fields(fields).build().map_err(from_iceberg)?);
    let checked =
        changed.map_err(Error::from).and_then(|table| planner::definition::check_properties(&table).map(|()| table));
    checked.map_err(|error| {
        error.context(format!("the columns of `{}` have changed", table.name())).advise("replace the view")
    })
}
