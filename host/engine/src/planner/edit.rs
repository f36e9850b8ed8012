//! `UPDATE` and `DELETE`.

use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{Expr, LogicalPlanBuilder, ident};
use serac_lake::scan::lineage_fields;
use serac_lake::spec::FormatVersion;
use sqlparser::ast;

use super::columns::Columns;
use crate::Result;
use crate::binder::Binder;
use crate::formula::Sides;
use crate::pipeline::{Edit, Job, Step, Target};
use crate::sql::ast::Assignment;
use crate::tables::{Content, FILE, POSITION, address_fields};

/// With no assignments, the rows are deleted.
pub(super) async fn plan(
    binder: &mut Binder,
    target: Target,
    alias: &str,
    assignments: Vec<Assignment>,
    condition: Option<ast::Expr>,
) -> Result<Job> {
    let edit = edit(binder, &target, alias, assignments, condition).await?;
    Ok(Job::new(target, vec![Step::Edit(edit)]))
}

pub(super) async fn edit(
    binder: &mut Binder,
    target: &Target,
    alias: &str,
    assignments: Vec<Assignment>,
    condition: Option<ast::Expr>,
) -> Result<Edit> {
    let columns = Columns::new(&target.table, binder.scope.case(), false);
    let mut old = columns.all().to_vec();
    let [row_id, _] = lineage_fields();
    old.extend((target.table.metadata().format_version() >= FormatVersion::V3).then_some(row_id));
    let provider = binder.provider(
        &target.table,
        Content::Files(target.files().await?),
        &[&old[..], &address_fields()].concat(),
    )?;
    let mut rows =
        LogicalPlanBuilder::scan(datafusion::common::TableReference::bare(alias), provider_as_source(provider), None)?;
    let schema = rows.schema().clone();
    if let Some(condition) = condition {
        rows = rows.filter(Sides::as_condition(binder.expression(condition, &schema)?, &schema)?)?;
    }

    let mut outputs = vec![ident(FILE), ident(POSITION)];
    outputs.extend(
        schema.columns().into_iter().take(if assignments.is_empty() { 0 } else { old.len() }).map(Expr::Column),
    );
    let (first_value, mut assigned) = (outputs.len(), Vec::new());
    for Assignment { column, value } in assignments {
        outputs.push(binder.expression(value, &schema)?.alias(format!("__value_{}", assigned.len())));
        assigned.push(columns.path(columns.unqualified(&column, alias))?);
    }
    let query = binder.finish(rows.project(outputs)?.build()?)?;
    columns.check(assigned.iter().map(Vec::as_slice).zip(&query.schema().fields()[first_value..]))?;
    Ok(Edit { query, assigned: assigned.into() })
}
