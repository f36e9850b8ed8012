//! `INSERT INTO` and `INSERT OVERWRITE`.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat;
use arrow::datatypes::Schema;
use datafusion::catalog::MemTable;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, lit};
use serac_lake::spec::Transform;
use serac_merge::{Append, Clause, Clauses, Input, Job, Replaces, Setter, Side, Sides, Step, Target};
use serac_spark::ast::Insert;
use serac_spark::{Error, Result, cast};
use sqlparser::ast::{self, Query, SetExpr};

use super::columns::Columns;
use super::edit::delete_equal;
use crate::binder::Binder;

pub(super) async fn plan(binder: &mut Binder, target: Target, insert: Insert) -> Result<Job> {
    let Insert { overwrite, partition, columns: listed, by_name, query } = insert;
    let columns = Columns::new(&target.table, binder.scope.case, false);
    let number = |name: &String| Ok::<_, Error>(columns.path(std::slice::from_ref(name))?[0]);

    let mut constants = Vec::new();
    for (name, value) in partition {
        let column = number(&name)?;
        let spec = target.table.metadata().default_partition_spec();
        if !spec
            .fields()
            .iter()
            .any(|field| field.source_id == columns.all()[column].id && field.transform == Transform::Identity)
        {
            return Err(Error::invalid(format!("`{}` is not partitioned by `{name}`", target.table.name())));
        }
        let Some(value) = value else { continue };
        let (constant, field) = binder.analyzer.constant(value)?;
        let stored = cast(&constant, &field, &columns.field(&[column])?, false)?;
        constants.push((column, lit(ScalarValue::try_from_array(&stored, 0)?)));
    }

    let is_free = |column: &usize| constants.iter().all(|(constant, _)| constant != column);
    let mut filled = match &listed[..] {
        [] => (0..columns.all().len()).filter(is_free).collect(),
        names => names.iter().map(number).collect::<Result<Vec<_>>>()?,
    };
    let query = match plain_values(&query).filter(|_| !by_name) {
        Some(rows) => values(binder, &columns, &filled, rows)?,
        None => binder.analyzer.query(*query)?,
    };
    if by_name {
        filled = query
            .schema()
            .fields()
            .iter()
            .map(|field| number(&binder.analyzer.heading(field.name())))
            .collect::<Result<_>>()?;
    }
    let mut steps = vec![append(binder, &columns, query, &filled, constants.clone())?];

    let mut replaces = Replaces::Nothing;
    if overwrite && binder.scope.settings.overwrites_dynamically() {
        replaces = Replaces::WrittenPartitions;
    } else if overwrite && constants.is_empty() {
        replaces = Replaces::Everything;
    } else if overwrite {
        steps.insert(0, Step::Edit(delete_equal(binder, &target, constants).await?));
    }
    Ok(Job { replaces, ..Job::new(target, steps) })
}

/// Appends the query's rows. Its columns go to the `filled` ones, in order.
pub(super) fn append(
    binder: &Binder,
    columns: &Columns,
    query: LogicalPlan,
    filled: &[usize],
    constants: Vec<(usize, Expr)>,
) -> Result<Step> {
    check_width(columns, filled, query.schema().fields().len())?;
    let sides = Sides::new(query.schema(), &DFSchema::empty())?;
    let values =
        filled.iter().enumerate().map(|(index, column)| (*column, sides.column(Input::Source(index)))).chain(constants);
    let setters =
        values.map(|(column, value)| Ok(Setter { path: vec![column], value: sides.compile(value, &binder.scope)? }));
    let setters = setters.collect::<Result<Vec<_>>>()?;
    columns.check(setters.iter().map(|setter| (&setter.path[..], &setter.value.field)))?;
    columns.check_complete(|column| setters.iter().any(|setter| setter.path[0] == column))?;
    let insert = Clause { side: Side::SourceOnly, condition: None, setters: Some(setters) };
    Ok(Step::Append(Append { query, decider: Arc::new(Clauses(vec![insert])) }))
}

pub(super) fn check_width(columns: &Columns, filled: &[usize], given: usize) -> Result<()> {
    if given == filled.len() {
        return Ok(());
    }
    let names: Vec<_> = filled.iter().map(|column| columns.all()[*column].name.as_str()).collect();
    Err(Error::invalid(format!("INSERT gives {given} values for {} columns ({})", names.len(), names.join(", "))))
}

fn plain_values(query: &Query) -> Option<Vec<&[ast::Expr]>> {
    match &*query.body {
        SetExpr::Values(values) if query.order_by.is_none() && query.limit_clause.is_none() => {
            Some(values.rows.iter().map(|row| &row[..]).collect())
        }
        _ => None,
    }
}

/// Each cell is converted to its column's type on its own, so rows need not agree on types first.
fn values(binder: &Binder, columns: &Columns, filled: &[usize], rows: Vec<&[ast::Expr]>) -> Result<LogicalPlan> {
    rows.iter().try_for_each(|row| check_width(columns, filled, row.len()))?;
    let mut fields = Vec::new();
    let mut arrays = Vec::new();
    for (index, column) in filled.iter().enumerate() {
        let field = columns.field(&[*column])?;
        let cell = |row: &&[ast::Expr]| {
            let (value, from) = binder.analyzer.constant(row[index].clone())?;
            columns.assignment().apply(&value, &from, &field)
        };
        let cells = rows.iter().map(cell).collect::<Result<Vec<_>>>()?;
        arrays.push(concat(&cells.iter().map(AsRef::as_ref).collect::<Vec<_>>())?);
        fields.push(field.with_name(format!("col{}", index + 1)).with_nullable(true));
    }
    let batch = RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays)?;
    let table = Arc::new(MemTable::try_new(batch.schema(), vec![vec![batch]])?);
    Ok(LogicalPlanBuilder::scan("values", provider_as_source(table), None)?.build()?)
}
