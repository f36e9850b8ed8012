//! `UPDATE` and `DELETE`.

use datafusion::common::TableReference;
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{Expr, LogicalPlanBuilder, Operator, binary_expr, ident};
use serac_lake::scan::lineage_fields;
use serac_lake::spec::FormatVersion;
use serac_merge::{Edit, Job, Step, Target, TargetFiles};
use serac_source::iceberg::{Content, address_fields};
use serac_source::{FILE, POSITION};
use serac_spark::ast::Assignment;
use serac_spark::{Result, as_condition};
use sqlparser::ast;

use super::columns::Columns;
use crate::binder::Binder;

/// With no assignments, the rows are deleted.
pub(super) async fn plan(
    binder: &mut Binder,
    target: Target,
    alias: &str,
    assignments: Vec<Assignment>,
    condition: Option<ast::Expr>,
) -> Result<Job> {
    let columns = Columns::new(&target.table, binder.scope.case, false);
    let files = target.files().await?;
    let mut rows = scan(binder, &target, &files, alias)?;
    let schema = rows.schema().clone();
    if let Some(condition) = condition {
        rows = rows.filter(as_condition(binder.analyzer.expression(condition, &schema)?, &schema)?)?;
    }

    let mut outputs = vec![ident(FILE), ident(POSITION)];
    outputs.extend(
        schema
            .columns()
            .into_iter()
            .take(if assignments.is_empty() { 0 } else { schema.fields().len() - address_fields().len() })
            .map(Expr::Column),
    );
    let first_value = outputs.len();
    let mut assigned = Vec::new();
    for Assignment { column, value } in assignments {
        outputs.push(binder.analyzer.expression(value, &schema)?.alias(format!("__value_{}", assigned.len())));
        assigned.push(columns.path(columns.unqualified(&column, alias))?);
    }
    let query = binder.analyzer.finish(rows.project(outputs)?.build()?)?;
    columns.check(assigned.iter().map(Vec::as_slice).zip(&query.schema().fields()[first_value..]))?;
    Ok(Job::new(target, vec![Step::Edit(Edit { files, query, assigned: assigned.into() })]))
}

/// Deletes the rows in which each of these columns has its value.
pub(super) async fn delete_equal(binder: &mut Binder, target: &Target, values: Vec<(usize, Expr)>) -> Result<Edit> {
    let files = target.files().await?;
    let mut rows = scan(binder, target, &files, "target")?;
    for (column, value) in values {
        let column = Expr::Column(rows.schema().qualified_field(column).into());
        rows = rows.filter(binary_expr(column, Operator::IsNotDistinctFrom, value))?;
    }
    Ok(Edit {
        files,
        query: binder.analyzer.finish(rows.project([ident(FILE), ident(POSITION)])?.build()?)?,
        assigned: Default::default(),
    })
}

/// The target's columns, its row ids if it has them, and each row's address.
fn scan(binder: &mut Binder, target: &Target, files: &TargetFiles, alias: &str) -> Result<LogicalPlanBuilder> {
    let [row_id, _] = lineage_fields();
    let mut fields = target.table.schema().as_struct().fields().to_vec();
    fields.extend((target.table.metadata().format_version() >= FormatVersion::V3).then_some(row_id));
    fields.extend(address_fields());
    let provider = binder.provider(&target.table, Content::Files(files.list().clone()), &fields)?;
    Ok(LogicalPlanBuilder::scan(TableReference::bare(alias), provider_as_source(provider), None)?)
}
