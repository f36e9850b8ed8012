//! Statements about namespaces, and about which tables they hold.

use serac_core::names::Case;
use serac_core::names::DEFAULT_NAMESPACE;
use serac_core::{ErrorKind, TableName};
use serac_spark::{Error, Result};

use crate::scope::Scope;

/// `None` in place of the error that says that something does not exist.
fn if_found<T>(result: Result<T, serac_core::Error>, may_be_missing: bool) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind == ErrorKind::NotFound && may_be_missing => Ok(None),
        other => Ok(Some(other?)),
    }
}

/// The catalog and the namespace that `USE` selects.
pub(super) async fn to_use(scope: &Scope, name: &[String]) -> Result<(String, String)> {
    if let [only] = name
        && let Some(catalog) = scope.catalog(only)
    {
        return Ok((catalog, DEFAULT_NAMESPACE.into()));
    }
    let (catalog, namespace) = scope.namespace(name);
    let namespace = scope.lake.find_namespace(&catalog, &namespace, scope.case).await?;
    Ok((catalog, namespace))
}

pub(super) async fn drop_namespace(scope: &Scope, name: &[String], if_exists: bool, cascade: bool) -> Result<()> {
    let (catalog_name, namespace) = scope.namespace(name);
    let Some(namespace) = if_found(scope.lake.find_namespace(&catalog_name, &namespace, scope.case).await, if_exists)?
    else {
        return Ok(());
    };
    let catalog = scope.lake.catalog(&catalog_name).await?;
    let tables = catalog.tables(&namespace).await?;
    let views = scope.lake.views(&catalog_name, &namespace).await?;
    if let Some(view) = views.first().filter(|_| !cascade) {
        return Err(Error::invalid(format!(
            "namespace `{namespace}` still holds view `{view}`; drop its views first, or add CASCADE"
        )));
    }
    if let Some(table) = tables.first().filter(|_| !cascade) {
        return Err(Error::invalid(format!(
            "namespace `{namespace}` still holds table `{table}`; drop its tables first, or add CASCADE"
        )));
    }
    let full = |name| TableName { catalog: catalog_name.clone(), namespace: namespace.clone(), name };
    for name in views {
        scope.lake.drop_view(&full(name)).await?;
    }
    for name in tables {
        catalog.drop_table(&full(name), false).await?;
    }
    Ok(catalog.drop_namespace(&namespace).await?)
}

pub(super) async fn drop_table(scope: &Scope, parts: &[String], if_exists: bool, purge: bool) -> Result<()> {
    let name = match scope.lake.find_table(&scope.table_name(parts)?, scope.case).await {
        Err(missing) if missing.kind == ErrorKind::NotFound && if_exists => return Ok(()),
        Err(missing) if missing.kind == ErrorKind::NotFound => {
            return Err(scope.unless_a_view(parts, missing.into()).await);
        }
        found => found?,
    };
    // A table that cannot be loaded can still be dropped.
    let side_tables =
        scope.lake.load_table(&name, Case::Sensitive).await.map(|table| table.side_tables()).unwrap_or_default();
    if_found(drop_one(scope, &name, purge).await, if_exists)?;
    for side_table in side_tables {
        if_found(drop_one(scope, &side_table, purge).await, true)?;
    }
    Ok(())
}

async fn drop_one(scope: &Scope, name: &TableName, purge: bool) -> serac_core::Result<()> {
    if !purge {
        return scope.lake.catalog(&name.catalog).await?.drop_table(name, false).await;
    }
    let left = scope.lake.load_table_or_placeholder(name, scope.case).await?.purge(&scope.lake).await?;
    if left > 0 {
        scope.meter.notice(format!("{left} files of `{name}` could not be deleted"));
    }
    Ok(())
}

/// A name that no view has, and no table but `own`, with its namespace as the catalog spells it.
pub(super) async fn free_name(scope: &Scope, name: TableName, own: Option<&TableName>) -> Result<TableName> {
    let namespace = scope.lake.namespace_of(&name, scope.case).await?;
    scope.lake.check_no_view(&name, scope.case).await?;
    match if_found(scope.lake.find_listed_table(&name, scope.case).await, true)?.filter(|taken| Some(taken) != own) {
        Some(taken) => Err(Error::new(ErrorKind::AlreadyExists, format!("table `{taken}` already exists"))),
        None => Ok(TableName { namespace, ..name }),
    }
}
