//! Statements about namespaces, and about which tables they hold.

use serac_lake::{ErrorKind, TableName};

use crate::scope::Scope;
use crate::sql::ast::Properties;
use crate::{Error, Result, Sql};

/// `None` in place of the error that says that something does not exist.
fn if_found<T>(result: Result<T, serac_lake::Error>, may_be_missing: bool) -> Result<Option<T>> {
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
        return Ok((catalog, serac_lake::Lake::DEFAULT_NAMESPACE.into()));
    }
    let (catalog, namespace) = scope.namespace(name);
    let namespace = scope.lake().find_namespace(&catalog, &namespace, scope.case()).await?;
    Ok((catalog, namespace))
}

pub(super) async fn create_namespace(
    scope: &Scope,
    name: &[String],
    if_not_exists: bool,
    properties: Properties,
) -> Result<()> {
    let (catalog, namespace) = scope.namespace(name);
    let created = match if_found(scope.lake().find_namespace(&catalog, &namespace, scope.case()).await, true)? {
        Some(existing) => Err(ErrorKind::AlreadyExists.error(format!("namespace `{existing}` already exists"))),
        None => {
            scope.lake().catalog(&catalog).await?.create_namespace(&namespace, &properties.into_iter().collect()).await
        }
    };
    match created {
        Err(error) if error.kind == ErrorKind::AlreadyExists && if_not_exists => Ok(()),
        other => Ok(other?),
    }
}

pub(super) async fn drop_namespace(scope: &Scope, name: &[String], if_exists: bool, cascade: bool) -> Result<()> {
    let (catalog_name, namespace) = scope.namespace(name);
    let Some(namespace) =
        if_found(scope.lake().find_namespace(&catalog_name, &namespace, scope.case()).await, if_exists)?
    else {
        return Ok(());
    };
    let catalog = scope.lake().catalog(&catalog_name).await?;
    for name in if cascade { catalog.tables(&namespace).await? } else { Vec::new() } {
        catalog.drop_table(&TableName { catalog: catalog_name.clone(), namespace: namespace.clone(), name }).await?;
    }
    Ok(catalog.drop_namespace(&namespace).await?)
}

pub(super) async fn drop_table(scope: &Scope, parts: &[String], if_exists: bool, purge: bool) -> Result<()> {
    let Some(name) = if_found(scope.lake().find_table(&scope.table_name(parts)?, scope.case()).await, if_exists)?
    else {
        return Ok(());
    };
    if !purge {
        return Ok(scope.lake().catalog(&name.catalog).await?.drop_table(&name).await?);
    }
    let left = scope.table(parts).await?.purge(scope.lake()).await?;
    if left > 0 {
        scope.meter.notice(format!("{left} files of `{name}` could not be deleted"));
    }
    Ok(())
}

/// A name that no table but `own` has, with its namespace as the catalog spells it.
pub(super) async fn free_name(scope: &Scope, name: TableName, own: Option<&TableName>) -> Result<TableName> {
    let namespace = scope.lake().find_namespace(&name.catalog, &name.namespace, scope.case()).await?;
    match if_found(scope.lake().find_table(&name, scope.case()).await, true)?.filter(|taken| Some(taken) != own) {
        Some(taken) => Err(Error::new(ErrorKind::AlreadyExists, format!("table `{taken}` already exists"))),
        None => Ok(TableName { namespace, ..name }),
    }
}

pub(super) async fn call(scope: &Scope, procedure: &[String], arguments: Vec<(Option<String>, String)>) -> Result<()> {
    const PARAMETERS: [&str; 2] = ["table", "metadata_file"];
    let mut scope = scope.clone();
    let local = match procedure.split_first().and_then(|(first, rest)| Some((scope.catalog(first)?, rest))) {
        Some((catalog, rest)) => {
            scope.settings.catalog = catalog;
            rest
        }
        None => procedure,
    };
    if !local.join(".").eq_ignore_ascii_case("system.register_table") {
        return Err(Error::unsupported(format!("the procedure `{}`", procedure.join("."))));
    }
    let mut values = [None, None];
    let usage = || Error::invalid("write CALL system.register_table(table => '...', metadata_file => '...')");
    for (place, (name, value)) in arguments.into_iter().enumerate() {
        let place =
            name.map_or(Some(place), |name| PARAMETERS.iter().position(|known| known.eq_ignore_ascii_case(&name)));
        *place.and_then(|place| values.get_mut(place)).ok_or_else(usage)? = Some(value);
    }
    let [Some(table), Some(file)] = values else { return Err(usage()) };
    let name = free_name(&scope, scope.table_name(&Sql::table_name(&table))?, None).await?;
    let file = if file.contains(':') {
        file
    } else {
        std::path::absolute(&file).map_or(file, |path| path.display().to_string())
    };
    Ok(scope.lake().catalog(&name.catalog).await?.register_table(&name, &file).await?)
}
