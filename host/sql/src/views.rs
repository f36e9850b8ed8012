//! Between the views that a catalog stores and those that the analyzer expands.

use std::sync::Arc;

use serac_core::TableName;
use serac_lake::spec::{NestedField, NestedFieldRef};
use serac_lake::types::{FieldIds, arrow_field, iceberg_field};
use serac_lake::{View as StoredView, ViewDefinition};
use serac_spark::ast::CreateView;
use serac_spark::{Relation, Result, Saved, Sql, View, ViewColumn, type_name};

use crate::scope::{Scope, name_parts};

pub(crate) fn expandable(scope: &Scope, StoredView { name, definition }: &StoredView) -> Result<View> {
    let in_view = |error: serac_spark::Error| error.context(format!("view `{name}`"));
    let sources = Some(&definition.query_columns).filter(|names| names.len() == definition.columns.len());
    let column = |(index, field): (usize, &NestedFieldRef)| {
        let source = sources.map(|names| names[index].clone());
        Ok(ViewColumn { name: field.name.clone(), source, data_type: type_name(&arrow_field(field)?) })
    };
    let columns = definition.columns.iter().enumerate().map(column).collect::<Result<_>>().map_err(in_view)?;
    // Another engine has its own name for the view's catalog.
    let catalog = definition.catalog.as_ref().and_then(|catalog| scope.catalog(catalog));
    let query = Saved {
        sql: Sql::single(&definition.sql).map_err(in_view)?,
        catalog: catalog.unwrap_or_else(|| name.catalog.clone()),
        namespace: if definition.namespace.is_empty() { &name.namespace } else { &definition.namespace }.clone(),
        zone: None,
    };
    Ok(View { name: name_parts(name), query, columns })
}

/// `view` is what the analyzer made of the statement and its query's `rows`.
pub(crate) fn storable(name: TableName, create: &CreateView, view: View, rows: &Relation) -> Result<StoredView> {
    let mut ids = FieldIds::default();
    let mut columns = Vec::new();
    for (index, (column, output)) in view.columns.iter().zip(rows.visible()).enumerate() {
        let field = iceberg_field(&output.field().with_name(&column.name), &mut ids)?;
        let doc = create.columns.get(index).and_then(|(_, comment)| comment.clone());
        columns.push(Arc::new(NestedField { doc, ..field }));
    }
    let definition = ViewDefinition {
        sql: view.query.sql.text().into(),
        catalog: Some(view.query.catalog).filter(|catalog| *catalog != name.catalog),
        namespace: view.query.namespace,
        columns,
        query_columns: view.columns.into_iter().filter_map(|column| column.source).collect(),
        properties: create.properties.iter().cloned().collect(),
    };
    Ok(StoredView { name, definition })
}
