//! `system.maintain`: all the maintenance of a table, a namespace, or every table.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use serac_core::names::Case;
use serac_core::spec::History;
use serac_core::{ErrorKind, TableName, units};
use serac_merge::maintenance::{Extent, Maintained, maintain};
use serac_spark::{Error, Result, Sql};

use super::arguments::Arguments;
use crate::{Outcome, Scope};

pub(super) const PARAMETERS: &[&str] = &["table", "namespace", "expire_after", "keep_snapshots"];

/// `catalogs` are those whose tables it takes if it is given no name.
pub(super) async fn run(scope: &Scope, arguments: &Arguments, catalogs: Vec<String>, is_dry: bool) -> Result<Outcome> {
    let age = arguments.optional::<String>("expire_after")?.map(|text| units::duration(&text)).transpose();
    let age = age.map_err(|problem| Error::invalid(format!("`expire_after`: {problem}")))?;
    let history = History::new(age, arguments.optional("keep_snapshots")?);

    let names = match (arguments.optional::<String>("table")?, arguments.optional::<String>("namespace")?) {
        (Some(_), Some(_)) => return Err(Error::invalid("give a table or a namespace, but not both")),
        (Some(name), None) => {
            let table = scope.table(&Sql::table_name(&name)).await?;
            let done = if is_dry {
                Maintained::default()
            } else {
                maintain(scope, &table, history, Extent::Everything).await?
            };
            return rows(&[(table.name().clone(), done)]);
        }
        (None, Some(name)) => {
            let (catalog, namespace) = scope.namespace(&Sql::table_name(&name));
            let namespace = scope.lake.find_namespace(&catalog, &namespace, scope.case).await?;
            tables_in(scope, &catalog, vec![namespace]).await?
        }
        (None, None) => {
            let mut names = Vec::new();
            for catalog in catalogs {
                let top = scope.lake.catalog(&catalog).await?.namespaces(None).await?;
                names.extend(tables_in(scope, &catalog, top).await?);
            }
            names
        }
    };
    if is_dry { rows(&[]) } else { maintain_each(scope, names, history).await }
}

/// Those of the namespaces within them too.
async fn tables_in(scope: &Scope, catalog: &str, mut namespaces: Vec<String>) -> Result<Vec<TableName>> {
    let opened = scope.lake.catalog(catalog).await?;
    let mut seen = HashSet::new();
    let mut names = Vec::new();
    while let Some(namespace) = namespaces.pop() {
        if !seen.insert(namespace.clone()) {
            continue;
        }
        let inner = opened.namespaces(Some(&namespace)).await?;
        namespaces.extend(inner.into_iter().filter(|inner| inner.starts_with(&format!("{namespace}."))));
        let tables = opened.tables(&namespace).await?;
        names.extend(tables.into_iter().map(|name| TableName {
            catalog: catalog.into(),
            namespace: namespace.clone(),
            name,
        }));
    }
    names.sort_by_cached_key(TableName::to_string);
    Ok(names)
}

/// A table that fails does not keep the others from their turn.
async fn maintain_each(scope: &Scope, names: Vec<TableName>, history: History) -> Result<Outcome> {
    let mut side_tables = HashSet::new();
    for name in &names {
        side_tables.extend(scope.lake.load_table(name, Case::Sensitive).await.iter().flat_map(|it| it.side_tables()));
    }
    let mut done = Vec::new();
    let mut failures = Vec::new();
    for name in names.into_iter().filter(|name| !side_tables.contains(name)) {
        let maintained = async {
            let table = scope.lake.load_table(&name, Case::Sensitive).await?;
            table.check_writable()?;
            table.check_owns_its_files().await?;
            maintain(scope, &table, history, Extent::Everything).await
        };
        match Box::pin(maintained).await {
            Ok(maintained) => done.push((name, maintained)),
            Err(error)
                if matches!(error.kind, ErrorKind::InvalidInput | ErrorKind::Unsupported | ErrorKind::NotFound) =>
            {
                scope.meter.notice(format!("`{name}` was passed over: {}", error.message));
            }
            Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
            Err(error) => failures.push(error.context(format!("`{name}`"))),
        }
    }
    let Some(first) = failures.first() else { return rows(&done) };
    let messages: Vec<_> = failures.iter().map(|error| error.message.as_str()).collect();
    let counts = format!("{} tables were maintained, and {} were not", done.len(), failures.len());
    Err(Error::new(first.kind, format!("{counts}:\n  {}", messages.join("\n  "))))
}

fn rows(done: &[(TableName, Maintained)]) -> Result<Outcome> {
    let counts = |count: fn(&Maintained) -> usize| -> ArrayRef {
        Arc::new(Int64Array::from_iter_values(done.iter().map(|(_, done)| count(done) as i64)))
    };
    let names = StringArray::from_iter_values(done.iter().map(|(name, _)| name.to_string()));
    let columns = [
        ("table", Arc::new(names) as ArrayRef),
        ("rewritten_data_files_count", counts(|done| done.rewritten_files)),
        ("expired_snapshots_count", counts(|done| done.expired_snapshots)),
        ("deleted_files_count", counts(|done| done.deleted_files)),
    ];
    Ok(Outcome::Rows(RecordBatch::try_from_iter(columns)?.into()))
}
