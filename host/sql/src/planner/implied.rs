//! The columns of a target that is made from what is written to it.

pub use arrow::datatypes::Field;
use serac_source::iceberg::feed;
use serac_spark::ast::{ClauseAction, Insert, Merge, Side, WriteAction};
use serac_spark::{Error, Output, Relation, Result, Sql};

use super::component::source_query;
use super::write_of;
use crate::Binder;

pub async fn of_statement(binder: &mut Binder, sql: &Sql) -> Result<Vec<Field>> {
    let parsed = sql.parse()?;
    let write = write_of(&parsed.tree)?;
    binder.written.clone_from(&write.table);
    binder.bind(&parsed).await?;
    binder.analyzer.with(&write.with)?;
    match &write.action {
        WriteAction::Insert(insert) => of_insert(binder, insert),
        WriteAction::Merge(merge) => of_merge(binder, merge),
        WriteAction::Load(load) => {
            let catalog = binder.scope.table_name(&write.table)?.catalog;
            let columns = super::load::find_files(&binder.scope, load, &catalog).await?.columns().await?;
            Ok(columns.iter().map(|field| field.as_ref().clone().with_nullable(true)).collect())
        }
        _ => Err(Error::invalid("`create` needs a statement that adds rows, or the target's `columns`")),
    }
}

/// A component is taken to write the columns of its rows.
pub async fn of_query(binder: &mut Binder, sql: &Sql) -> Result<Vec<Field>> {
    let rows = source_query(binder, sql).await?;
    Ok(without_feed(binder, &rows))
}

fn of_insert(binder: &mut Binder, insert: &Insert) -> Result<Vec<Field>> {
    let fields: Vec<_> = binder.analyzer.query(&insert.query)?.visible().map(Output::field).collect();
    if insert.columns.is_empty() {
        return Ok(fields);
    }
    Ok(fields.into_iter().zip(&insert.columns).map(|(field, name)| field.with_name(name)).collect())
}

fn of_merge(binder: &mut Binder, merge: &Merge) -> Result<Vec<Field>> {
    let source = binder.analyzer.relation(&merge.source)?;
    let mut fields: Vec<Field> = Vec::new();
    for clause in merge.clauses.iter().filter(|clause| matches!(clause.side, Side::SourceOnly)) {
        let mut inserted = Vec::new();
        match &clause.action {
            ClauseAction::AssignByName => inserted = without_feed(binder, &source),
            ClauseAction::Assign(assignments) => {
                for assignment in assignments {
                    let value = binder.analyzer.value(&assignment.value, &source.outputs)?;
                    inserted.extend(assignment.column.last().map(|name| value.data_type().field(name)));
                }
            }
            ClauseAction::AssignInOrder(_) | ClauseAction::Delete => {}
        }
        inserted.retain(|new| !fields.iter().any(|known| binder.scope.case.same(known.name(), new.name())));
        fields.extend(inserted);
    }
    if fields.is_empty() {
        return Err(Error::invalid(
            "`create` takes the target's columns from `INSERT *`, or an INSERT that names them",
        ));
    }
    let assigned = merge.clauses.iter().filter_map(|clause| match &clause.action {
        ClauseAction::Assign(assignments) => Some(assignments),
        _ => None,
    });
    let is_known = |name: &String| fields.iter().any(|field| binder.scope.case.same(field.name(), name));
    // A path begins with the column, or with the target's name.
    let unknown = assigned.flatten().find(|assignment| !assignment.column.iter().any(is_known));
    match unknown.and_then(|assignment| assignment.column.last()) {
        Some(name) => Err(Error::invalid(format!("no INSERT gives `{name}` a type, so state the target's `columns`"))),
        None => Ok(fields),
    }
}

fn without_feed(binder: &Binder, rows: &Relation) -> Vec<Field> {
    let is_of_feed =
        |name: &str| binder.reads_feed && feed::fields().iter().any(|own| binder.scope.case.same(&own.name, name));
    rows.visible().map(Output::field).filter(|field| !is_of_feed(field.name())).collect()
}
