//! `SHOW` and `DESCRIBE`.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, Scalar, StringArray};
use serac_spark::ast::Show;
use serac_spark::{Result, function_groups};

use super::describe::Described;
use crate::Rows;
use crate::scope::Scope;

pub(super) fn text_rows<const N: usize>(headings: [&str; N], rows: Vec<[String; N]>) -> Result<Rows> {
    let column = |index: usize| Arc::new(StringArray::from_iter_values(rows.iter().map(|row| &row[index]))) as ArrayRef;
    Ok(RecordBatch::try_from_iter(headings.into_iter().enumerate().map(|(index, heading)| (heading, column(index))))?
        .into())
}

pub(super) async fn run(scope: &Scope, what: Show) -> Result<Rows> {
    let lake = &scope.lake;
    let settings = &scope.settings;
    match what {
        Show::Catalogs => text_rows(["catalog"], lake.catalog_names().map(|name| [name.into()]).collect()),
        Show::CurrentNamespace => {
            text_rows(["catalog", "namespace"], vec![[settings.catalog.clone(), settings.namespace.clone()]])
        }
        Show::Namespaces { catalog, pattern } => {
            let catalog = catalog
                .map_or(settings.catalog.clone(), |name| scope.catalog(&name.join(".")).unwrap_or(name.join(".")));
            text_rows(
                ["namespace"],
                matching(lake.catalog(&catalog).await?.namespaces(None).await?, pattern)?
                    .into_iter()
                    .map(|name| [name])
                    .collect(),
            )
        }
        Show::Tables { namespace, pattern } => {
            let (catalog, namespace) = scope.namespace(&namespace.unwrap_or_default());
            let namespace = lake.find_namespace(&catalog, &namespace, scope.case).await?;
            let tables = matching(lake.catalog(&catalog).await?.tables(&namespace).await?, pattern)?;
            text_rows(["namespace", "tableName"], tables.into_iter().map(|name| [namespace.clone(), name]).collect())
        }
        Show::Views { namespace, pattern } => {
            let (catalog, namespace) = scope.namespace(&namespace.unwrap_or_default());
            let namespace = lake.find_namespace(&catalog, &namespace, scope.case).await?;
            let stored = matching(lake.views(&catalog, &namespace).await?, pattern.clone())?;
            let temporary = matching(settings.views.values().map(|view| view.name.join(".")).collect(), pattern)?;
            let stored = stored.into_iter().map(|name| [namespace.clone(), name, "false".into()]);
            let temporary = temporary.into_iter().map(|name| [String::new(), name, "true".into()]);
            text_rows(["namespace", "viewName", "isTemporary"], stored.chain(temporary).collect())
        }
        Show::Functions { pattern } => {
            let built_in = function_groups().into_iter().flat_map(|(_, names)| names).map(String::from);
            let temporary = settings.functions.keys().chain(scope.functions.declared.keys()).cloned();
            let stored = Box::pin(crate::stored_functions::names(scope)).await?;
            let mut names = matching(built_in.chain(temporary).chain(stored).collect(), pattern)?;
            names.dedup();
            text_rows(["function"], names.into_iter().map(|name| [name]).collect())
        }
        Show::Properties { table, key } => {
            let all = Described::find(scope, &table).await?.properties().into_iter();
            let wanted = all.filter(|(own, _)| key.as_ref().is_none_or(|key| key == own));
            text_rows(["key", "value"], wanted.map(Into::into).collect())
        }
        Show::Columns(table) => {
            let columns = Described::find(scope, &table).await?.columns();
            text_rows(["col_name"], columns.into_iter().map(|[name, ..]| [name]).collect())
        }
        Show::CreateTable(table) => {
            text_rows(["createtab_stmt"], vec![[Described::find(scope, &table).await?.create_statement()?]])
        }
        Show::Describe { table, extended } => text_rows(
            ["col_name", "data_type", "comment"],
            Described::find(scope, &table).await?.description(extended)?,
        ),
    }
}

/// In Spark's patterns, `*` is any text and `|` separates choices.
fn matching(mut names: Vec<String>, pattern: Option<String>) -> Result<Vec<String>> {
    names.sort();
    let Some(pattern) = pattern else { return Ok(names) };
    let all = StringArray::from(names.clone());
    let mut kept = vec![false; names.len()];
    for choice in pattern.split('|') {
        let like = Scalar::new(StringArray::from(vec![choice.trim().replace('_', "\\_").replace('*', "%")]));
        arrow::compute::kernels::comparison::ilike(&all, &like)?
            .values()
            .set_indices()
            .for_each(|name| kept[name] = true);
    }
    Ok(names.into_iter().zip(kept).filter_map(|(name, is_kept)| is_kept.then_some(name)).collect())
}
