//! `UPDATE` and `DELETE`.

use serac_lake::scan::lineage_fields;
use serac_lake::spec::FormatVersion;
use serac_merge::{Edit, Job, Step, Target, TargetFiles};
use serac_source::iceberg::{Content, address_fields, pruning};
use serac_spark::ast::{self, Assignment};
use serac_spark::expr::{Comparison, Restriction};
use serac_spark::{Column, Expr, Output, Plan, Relation, Result};

use super::columns::Columns;
use super::repeatable_condition;
use crate::binder::Binder;

/// With no assignments, the rows are deleted.
pub(super) async fn plan(
    binder: &mut Binder,
    target: Target,
    name: &[String],
    assignments: &[Assignment],
    condition: Option<&ast::Expr>,
) -> Result<Job> {
    let columns = Columns::new(&target.table, binder.scope.assignment(false));
    // The condition says which files to list, so it is first read against none.
    let unlisted = scan(binder, &target, &TargetFiles::new(Vec::new()))?;
    let (rows, mut outputs) = divided(unlisted.clone());
    let visible = rows.qualified(name).outputs;
    let condition = condition.map(|it| repeatable_condition(&mut binder.analyzer, it, &visible)).transpose()?;
    let restriction = Restriction::of(condition.as_slice(), &unlisted.columns()[..columns.all().len()]);
    let files = target.files_passing(&pruning::filter(&restriction, columns.all(), columns.all())).await?;
    let mut plan = scan(binder, &target, &files)?.in_columns(unlisted.columns());
    let analyzer = &mut binder.analyzer;
    if let Some(condition) = condition {
        plan = analyzer.filter(&plan, &condition)?;
    }

    let mut assigned = Vec::new();
    let mut values = Vec::new();
    for Assignment { column, value } in assignments {
        let path = columns.path(columns.unqualified(column, name))?;
        values.push(columns.value(analyzer, &path, value, &visible)?);
        assigned.push(path);
    }
    columns.check(assigned.iter().map(Vec::as_slice).zip(values.iter().map(Expr::data_type)))?;
    if !values.is_empty() {
        let new: Vec<_> = values.iter().map(|value| Column::new("__value", value.data_type().clone())).collect();
        outputs.extend(visible.into_iter().chain(new.iter().map(Output::of)));
        plan = analyzer.provide(&plan, &values)?.extend(new.into_iter().zip(values).collect());
    }
    let edit = Edit { files, query: Relation { plan, outputs }, assigned: assigned.into() };
    Ok(Job::new(target, vec![Step::Edit(edit)]))
}

/// Deletes the rows in which each of these columns has its value.
pub(super) async fn delete_equal(binder: &Binder, target: &Target, values: &[(usize, Expr)]) -> Result<Edit> {
    let files = target.files().await?;
    let (rows, outputs) = divided(scan(binder, target, &files)?);
    let is_same = |(column, value): &(usize, Expr)| rows.outputs[*column].expr().compare(Comparison::Same, value);
    let plan = rows.plan.filter(values.iter().map(is_same));
    Ok(Edit { files, query: Relation { plan, outputs }, assigned: Default::default() })
}

/// The target's columns with its row ids if it has them, and then each row's address.
fn scan(binder: &Binder, target: &Target, files: &TargetFiles) -> Result<Plan> {
    let [row_id, _] = lineage_fields();
    let mut fields = target.table.schema().as_struct().fields().to_vec();
    fields.extend((target.table.metadata().format_version() >= FormatVersion::V3).then_some(row_id));
    fields.extend(address_fields());
    binder.scan(&target.table, Content::Files(files.list().clone()), &fields)
}

/// The rows of a [`scan`], and apart from them their addresses.
fn divided(scan: Plan) -> (Relation, Vec<Output>) {
    let mut rows = Relation::from(scan);
    let address = rows.outputs.split_off(rows.outputs.len() - address_fields().len());
    (rows, address)
}
