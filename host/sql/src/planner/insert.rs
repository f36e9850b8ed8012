//! `INSERT INTO` and `INSERT OVERWRITE`.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat;
use arrow::datatypes::Schema;
use serac_lake::spec::Transform;
use serac_merge::{Append, Clause, Clauses, Input, Job, Replaces, Setter, Side, Sides, Step, Target};
use serac_spark::ast::{self, Form, Insert};
use serac_spark::{Analyzer, Error, Expr, Output, Plan, Relation, Result, Type};

use super::columns::Columns;
use super::edit::delete_equal;
use super::evolve::evolved_if_allowed;
use crate::{Binder, Scope};

pub(super) async fn plan(binder: &mut Binder, mut target: Target, insert: &Insert) -> Result<Job> {
    let Insert { overwrite, partition, columns: listed, by_name, query } = insert;
    let evolves_schema = binder.scope.settings.evolves_schemas()
        && listed.is_empty()
        && partition.is_empty()
        && query.as_values().is_none();
    let mut analyzed = None;
    if evolves_schema {
        let rows = analyzed.insert(binder.analyzer.query(query)?);
        let by_position = if *by_name { 0 } else { target.table.schema().as_struct().fields().len() };
        let fields: Vec<_> = rows.visible().map(Output::field).collect();
        // Columns that are given by their places keep their names, so only further ones are new.
        let own = target.table.schema().as_struct().fields().iter().take(by_position);
        let renamed = own.zip(&fields).map(|(own, given)| given.clone().with_name(&own.name));
        let wanted: Vec<_> = renamed.chain(fields.iter().skip(by_position).cloned()).collect();
        target = evolved_if_allowed(&binder.scope, target, &wanted)?;
    }
    let columns = Columns::new(&target.table, binder.scope.assignment(evolves_schema));
    let number = |name: &String| Ok::<_, Error>(columns.path(std::slice::from_ref(name))?[0]);

    let mut constants = Vec::new();
    for (name, value) in partition {
        let column = number(name)?;
        let spec = target.table.metadata().default_partition_spec();
        if !spec
            .fields()
            .iter()
            .any(|field| field.source_id == columns.all()[column].id && field.transform == Transform::Identity)
        {
            return Err(Error::invalid(format!("`{}` is not partitioned by `{name}`", target.table.name())));
        }
        let Some(value) = value else { continue };
        let stored = binder.analyzer.constant(value)?.cast(&Type::of(&columns.field(&[column])?)?)?;
        constants.push((column, Expr::literal(stored.value, stored.data_type)));
    }

    let is_free = |column: &usize| constants.iter().all(|(constant, _)| constant != column);
    let mut filled = match &listed[..] {
        [] => (0..columns.all().len()).filter(is_free).collect(),
        names => names.iter().map(number).collect::<Result<Vec<_>>>()?,
    };
    let rows = query.as_values().filter(|_| !by_name);
    let query = match rows.map(|rows| values(&mut binder.analyzer, &columns, &filled, rows)).transpose()?.flatten() {
        Some(constant_rows) => constant_rows,
        None => analyzed.map_or_else(|| binder.analyzer.query(query), Ok)?,
    };
    if *by_name {
        filled = query.visible().map(|output| number(&output.name.to_string())).collect::<Result<_>>()?;
    }
    let mut steps = vec![append(&columns, query, &filled, constants.clone())?];

    let mut replaces = Replaces::Nothing;
    if *overwrite && binder.scope.settings.overwrites_dynamically() {
        replaces = Replaces::WrittenPartitions;
    } else if *overwrite && constants.is_empty() {
        replaces = Replaces::Everything;
    } else if *overwrite {
        steps.insert(0, Step::Edit(delete_equal(binder, &target, &constants).await?));
    }
    Ok(Job { replaces, evolves_schema, ..Job::new(target, steps) })
}

/// The rows have all of the target's columns, in order.
pub(super) fn append_rows(scope: &Scope, target: Target, rows: Relation) -> Result<Job> {
    let columns = Columns::new(&target.table, scope.assignment(false));
    let step = append(&columns, rows, &(0..columns.all().len()).collect::<Vec<_>>(), Vec::new())?;
    Ok(Job::new(target, vec![step]))
}

/// Appends the query's rows. Its columns go to the `filled` ones, in order.
pub(crate) fn append(
    columns: &Columns,
    mut query: Relation,
    filled: &[usize],
    constants: Vec<(usize, Expr)>,
) -> Result<Step> {
    query.outputs.retain(|output| !output.is_hidden);
    check_width(columns, filled, query.outputs.len())?;
    let sides = Sides::new(query.columns(), Vec::new());
    let values =
        filled.iter().enumerate().map(|(index, column)| (*column, sides.column(Input::Source(index)))).chain(constants);
    let setters = values.map(|(column, value)| Ok(Setter { path: vec![column], value: sides.formula(value)? }));
    let setters = setters.collect::<Result<Vec<_>>>()?;
    columns.check(setters.iter().map(|setter| (&setter.path[..], setter.value.expr.data_type())))?;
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

/// Each cell is converted to its column's type on its own, so rows need not agree on types first. `None` leaves the
/// rows to the analyzer, if they have a subquery or are made by `struct`.
fn values(
    analyzer: &mut Analyzer,
    columns: &Columns,
    filled: &[usize],
    rows: &[ast::Expr],
) -> Result<Option<Relation>> {
    let field = |column: &usize| columns.field(&[*column]).and_then(|field| Ok(Type::of(&field)?.field(field.name())));
    let fields = filled.iter().map(field).collect::<Result<Vec<_>>>()?;
    let mut cells = vec![Vec::new(); filled.len()];
    for row in rows {
        let written = match &row.form {
            Form::Operator("struct", members) => members,
            Form::Call(call) if call.name == "struct" && filled.len() > 1 => return Ok(None),
            _ => std::slice::from_ref(row),
        };
        check_width(columns, filled, written.len()).map_err(|error| error.at(row.at))?;
        for (index, cell) in written.iter().enumerate() {
            let value = columns.value(analyzer, &filled[index..=index], cell, &[])?;
            if !value.columns().is_empty() {
                return Ok(None);
            }
            let own = value.data_type();
            let array = value.constant().and_then(|constant| constant.to_array(own));
            let stored = array.and_then(|array| columns.assignment().apply(&array, &own.field(""), &fields[index]));
            cells[index].push(stored.map_err(|error| error.at(cell.at))?);
        }
    }
    let arrays = cells.iter().map(|column| concat(&column.iter().map(AsRef::as_ref).collect::<Vec<_>>()));
    let batch = RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays.collect::<Result<_, _>>()?)?;
    Ok(Some(Plan::values(batch)?.into()))
}
