//! From a source's rows to events in the form of the log.

use serac_lake::spec::NestedField;
use serac_lake::types::arrow_field;
use serac_merge::{Job, Target, too_late};
use serac_spark::expr::{Comparison, Function, Nulls};
use serac_spark::{Assignment, Column, Error, Expr, Output, Relation, Result, Type, Value, display};

use super::columns::{Mapping, Source};
use super::log::{Log, column_for};
use super::{ARRIVED, DELETE, KIND, ORIGIN, PUT, SEQUENCE, TRUNCATE};
use crate::Binder;
use crate::planner::columns::Columns;
use crate::planner::insert;

pub(super) fn job(binder: &mut Binder, source: Source, mapping: &Mapping, log: &Log) -> Result<Job> {
    let in_target = Columns::new(&mapping.target.table, binder.scope.assignment(true));
    for (field, output) in &mapping.columns {
        let path = in_target.path(std::slice::from_ref(&field.name))?;
        in_target.check([(&path[..], output.column.data_type())])?;
    }

    let sequence = Column::new(SEQUENCE, log.sequence_type.clone());
    let kind = Column::new(KIND, Type::Int);
    let rows =
        source.rows.extend(vec![(sequence.clone(), binder.analyzer.cast(&source.sequence, &log.sequence_type)?)]);
    let rows = rows.extend(vec![(kind.clone(), kind_of(&source, &sequence.expr(), log, binder.screen.sets_aside))]);

    // A delete's other values mean nothing, and are not kept.
    let below = |limit| kind.expr().compare(Comparison::Less, &Expr::int(limit));
    let mut values = Vec::new();
    for (index, (field, output)) in mapping.columns.iter().enumerate() {
        let counts = below(if index < mapping.key_length { TRUNCATE } else { DELETE });
        let value = stored(output.expr(), field, binder.scope.assignment(true))?;
        let value = Expr::case([(counts, value.clone())], Expr::null(value.data_type().clone()));
        values.push((column_for(field.id), value));
    }
    let now = Expr::literal(binder.scope.now.timestamp_micros(), Type::Timestamp);
    values.extend([(SEQUENCE.into(), sequence.expr()), (KIND.into(), kind.expr()), (ARRIVED.into(), now)]);
    let named = |(name, value): (String, Expr)| (Column::new(name, value.data_type().clone()), value);
    let mut events = Relation::from(rows.project(values.into_iter().map(named)));

    // The files keep the origins, so that a failure of the later step can be traced too.
    if let Some(failures) = &binder.screen.failures {
        let (plan, origin) = events.plan.traced(&binder.origins, &failures.report());
        let (column, value) = named((ORIGIN.into(), origin.map_or(Expr::null(Type::BigInt), |origin| origin.expr())));
        events.plan = plan.extend(vec![(column.clone(), value)]);
        events.outputs.push(Output::of(&column));
        binder.origins = vec![column];
    }

    let in_log = Columns::new(&log.table, binder.scope.assignment(true));
    let number = |output: &Output| Ok::<_, Error>(in_log.path(&[output.name.to_string()])?[0]);
    let filled = events.outputs.iter().map(number).collect::<Result<Vec<_>>>()?;
    let step = insert::append(&in_log, events, &filled, Vec::new())?;
    Ok(Job { evolves_schema: true, ..Job::new(Target::on_main(log.table.clone()), vec![step]) })
}

/// The value in its column's type. The log would convert it too, but an error would then have the log's name for it.
fn stored(value: Expr, column: &NestedField, assignment: Assignment) -> Result<Expr> {
    let data_type = Type::of(&arrow_field(column)?)?;
    if *value.data_type() == data_type {
        return Ok(value);
    }
    let from = value.data_type().field("");
    let to = data_type.field(&column.name);
    let store =
        Function::of_arrays("__store", move |values, rows| assignment.apply(&values[0].to_array(rows)?, &from, &to));
    Ok(store.call(vec![value, Expr::text(&column.name)], data_type))
}

/// It fails on a row that can be no event.
fn kind_of(source: &Source, sequence: &Expr, log: &Log, has_rejects: bool) -> Expr {
    let refusal = |message: String| {
        let arguments = vec![Expr::text(message), sequence.clone()];
        Expr::by_row("__refuse", arguments, Type::Int, Nulls::Seen, |values| Err(Error::bad_value(values[0].text())))
    };
    let mut branches = vec![(has_null(sequence), refusal("an event has a NULL in its sequence".into()))];
    if let Some(horizon) = log.json(&log.marks.horizon) {
        let is_late = sequence.compare(Comparison::LessOrEqual, &log.literal(&log.marks.horizon));
        branches.push((is_late, lateness(sequence, horizon, has_rejects)));
    }
    branches.push((source.is_truncation.clone(), Expr::int(TRUNCATE)));
    for part in &source.key {
        branches.push((part.expr().is_null(), refusal(format!("an event has a NULL in its key, in `{}`", part.name))));
    }
    branches.push((source.is_delete.clone(), Expr::int(DELETE)));
    Expr::case(branches, Expr::int(PUT))
}

fn has_null(sequence: &Expr) -> Expr {
    if !sequence.data_type().is_nested() {
        return sequence.is_null();
    }
    Expr::by_row("has_null", vec![sequence.clone()], Type::Boolean, Nulls::Seen, |values| {
        Ok((values[0].is_null() || values[0].list().iter().any(Value::is_null)).into())
    })
}

fn lateness(sequence: &Expr, horizon: String, has_rejects: bool) -> Expr {
    let advice = if has_rejects { "" } else { ". A task with `rejects` puts such events there" };
    let data_type = sequence.data_type().clone();
    Expr::by_row("__refuse_late", vec![sequence.clone()], Type::Int, Nulls::Seen, move |values| {
        Err(too_late(format!(
            "an event with the sequence {} is too late: those up to {horizon} are older than `keep_events`, and are no \
             longer remembered{advice}",
            display::json(&values[0], &data_type)
        )))
    })
}
