//! `ALTER TABLE`.

use futures::FutureExt;
use serac_core::names::Case;
use serac_core::{ErrorKind, TableName};
use serac_lake::spec::{MAIN_BRANCH, SnapshotReference, SnapshotRetention, Transform};
use serac_lake::{SnapshotIds, Table};
use serac_merge::Committer;
use serac_spark::ast::{Alteration, Reference, Term};
use serac_spark::{Error, Result};

use super::alter_columns;
use super::catalog::free_name;
use crate::materialized;
use crate::planner::definition::{
    check_properties, check_settable, partition_field, properties, sort_order, source_id, transform_of,
};
use crate::scope::Scope;

pub(super) async fn run(scope: &Scope, name: &[String], change: &Alteration) -> Result<()> {
    if let Alteration::Rename(to) = change {
        return rename(scope, name, to).await;
    }
    let committer = Committer::default();
    let attempt = || async {
        let changed = altered(scope, scope.table(name).await?, change)?;
        committer.commit_metadata(&changed).await
    };
    committer.retry(attempt).await
}

async fn rename(scope: &Scope, from: &[String], to: &[String]) -> Result<()> {
    let from = scope.lake.find_table(&scope.table_name(from)?, scope.case).await?;
    let to = if let [name] = to { TableName { name: name.clone(), ..from.clone() } } else { scope.table_name(to)? };
    if to.catalog != from.catalog {
        return Err(Error::unsupported("moving a table to another catalog"));
    }
    let to = free_name(scope, to, Some(&from)).await?;
    scope.lake.catalog(&from.catalog).await?.rename_table(&from, &to).await?;
    // The sources of a materialized view know it by its name. If this fails, its next refresh tells them.
    if let Ok(table) = scope.lake.load_table(&to, Case::Sensitive).await {
        _ = materialized::leave_notes_of(scope, &table).boxed().await;
    }
    Ok(())
}

fn altered(scope: &Scope, table: Table, change: &Alteration) -> Result<Table> {
    let name = table.name();
    Ok(match change {
        Alteration::SetProperties(written) => {
            let (properties, version) = properties(written)?;
            let version = version.unwrap_or(table.metadata().format_version());
            let changed = table.changed(|table| {
                table.upgrade_format_version(version)?;
                table.set_properties(properties)
            })?;
            check_properties(&changed).map(|()| changed)?
        }
        Alteration::UnsetProperties { keys, if_exists } => {
            keys.iter().try_for_each(|key| check_settable(key))?;
            if let Some(key) = keys.iter().find(|key| !if_exists && table.property(key).is_none()) {
                return Err(not_in(name, &format!("property `{key}`")));
            }
            table.changed(|table| table.remove_properties(keys))?
        }
        Alteration::PartitionField { drop, add } => repartitioned(scope, &table, drop.as_ref(), add.as_ref())?,
        Alteration::WriteOrder { order, distribution } => {
            let order = sort_order(table.schema(), order, scope.case)?;
            let mode = distribution.map(|mode| ("write.distribution-mode".to_string(), mode.to_string()));
            table.changed(|table| {
                table.set_sort_order(order)?;
                table.set_properties(mode.into_iter().collect())
            })?
        }
        Alteration::SetReference(reference) => with_reference(table, reference)?,
        Alteration::DropReference { name: reference, is_branch, if_exists } => {
            match table.metadata().snapshot_for_ref(reference) {
                _ if reference == MAIN_BRANCH => return Err(Error::invalid("the branch `main` cannot be dropped")),
                Some(_) if table.is_branch(reference) == *is_branch => {
                    table.changed(|table| table.remove_reference(reference))?
                }
                None if *if_exists => table,
                _ => {
                    return Err(not_in(name, &format!("{} `{reference}`", kind(*is_branch))));
                }
            }
        }
        other => alter_columns::altered(scope, &table, other)?,
    })
}

fn kind(is_branch: bool) -> &'static str {
    if is_branch { "branch" } else { "tag" }
}

fn repartitioned(
    scope: &Scope,
    table: &Table,
    drop: Option<&Term>,
    add: Option<&(Term, Option<String>)>,
) -> Result<Table> {
    table.check_writable()?;
    let mut fields = table.metadata().default_partition_spec().fields().to_vec();
    if let Some(term) = drop {
        let id = source_id(table.schema(), term, scope.case).ok();
        let written = term.column.join(".");
        let by_term =
            fields.iter().position(|field| Some(field.source_id) == id && field.transform == transform_of(term));
        let by_name = scope
            .case
            .position(&written, fields.iter().map(|field| &field.name))
            .filter(|_| transform_of(term) == Transform::Identity);
        let missing = || {
            Error::new(ErrorKind::NotFound, format!("`{}` has no such partition field of `{written}`", table.name()))
        };
        fields.remove(by_term.or(by_name).ok_or_else(missing)?);
    }
    let added = add.map(|(term, name)| partition_field(table.schema(), term, name.clone(), scope.case)).transpose()?;
    let fields = fields.into_iter().map(|field| field.into_unbound()).chain(added).collect();
    Ok(table.changed(|edit| edit.set_partition_spec(table.schema(), fields))?)
}

fn with_reference(table: Table, wanted: &Reference) -> Result<Table> {
    let name = table.name();
    let reference = &wanted.name;
    let kind = kind(wanted.is_branch);
    match table.metadata().snapshot_for_ref(reference) {
        Some(_) if wanted.if_not_exists => return Ok(table),
        Some(_) if !wanted.may_replace || table.is_branch(reference) != wanted.is_branch => {
            return Err(Error::new(
                ErrorKind::AlreadyExists,
                format!("table `{name}` already has a branch or tag `{reference}`"),
            ));
        }
        None if !wanted.may_create => {
            return Err(not_in(name, &format!("{kind} `{reference}`")));
        }
        _ if reference == MAIN_BRANCH && !wanted.is_branch => return Err(Error::invalid("`main` is a branch")),
        _ => {}
    }
    let snapshot = match wanted.snapshot_id {
        Some(number) => table.version(number).ok_or_else(|| not_in(name, &format!("snapshot or version {number}")))?,
        None => table
            .head(MAIN_BRANCH)?
            .ok_or_else(|| Error::invalid(format!("table `{name}` has no snapshot yet for the {kind} to point at")))?,
    };
    let retention = match wanted.is_branch {
        true => SnapshotRetention::branch(wanted.min_snapshots, wanted.max_snapshot_age_ms, wanted.max_ref_age_ms),
        false => SnapshotRetention::Tag { max_ref_age_ms: wanted.max_ref_age_ms },
    };
    Ok(table.changed(|table| table.set_reference(reference, SnapshotReference::new(snapshot.id().0, retention)))?)
}

fn not_in(table: &TableName, what: &str) -> Error {
    Error::new(ErrorKind::NotFound, format!("table `{table}` has no {what}")).with_table(table)
}
