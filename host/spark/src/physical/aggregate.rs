//! `GROUP BY`.

use std::sync::Arc;

use datafusion::functions_aggregate::count::count_udaf;
use datafusion::physical_expr::aggregate::AggregateExprBuilder;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode, PhysicalGroupBy};

use super::accumulators::as_udaf;
use super::lowered::{Lowered, Values, by_hash, column_at, streams};
use super::{Exec, Lowering, Needed, with_columns_of};
use crate::Result;
use crate::aggregates::Aggregate;
use crate::expr::{Column, Expr};
use crate::plan::{Operator, Plan, WindowCall, WindowFunction, kept};
use crate::types::Type;

/// What a set is taken to hold for each distinct value, with room for all else.
const BYTES_PER_VALUE: u64 = 512;
const ROWS_OF_UNKNOWN_TABLE: u64 = 10_000_000;

/// A call's arguments, which are spared the rows that its filter leaves out.
pub(super) fn arguments(call: &Aggregate) -> Vec<Expr> {
    let shielded =
        |argument: &Expr| match call.filter.as_ref().filter(|filter| argument.can_fail() && !filter.is_volatile()) {
            Some(filter) => Expr::case([(filter.clone(), argument.clone())], Expr::null(argument.data_type().clone())),
            None => argument.clone(),
        };
    if call.arguments.is_empty() { vec![Expr::boolean(true)] } else { call.arguments.iter().map(shielded).collect() }
}

/// If all calls are of the same distinct values, those are found by a grouping of their own, which can spill.
fn in_two_steps(input: &Plan, keys: &[(Column, Expr)], calls: &[(Column, Aggregate)]) -> Option<Plan> {
    let values = &calls.first()?.1.arguments;
    if !calls.iter().all(|(_, call)| call.is_distinct && call.filter.is_none() && call.arguments == *values) {
        return None;
    }
    let columns: Vec<_> = values.iter().map(|value| Column::new(value.abridged(), value.data_type().clone())).collect();
    let distinct =
        input.aggregate(keys.iter().cloned().chain(columns.iter().cloned().zip(values.clone())).collect(), Vec::new());
    let plain = |call: &Aggregate| Aggregate { arguments: super::exprs(&columns), is_distinct: false, ..call.clone() };
    let calls = calls.iter().map(|(column, call)| (column.clone(), plain(call))).collect();
    Some(distinct.aggregate(keys.iter().map(|(column, _)| kept(column)).collect(), calls))
}

/// The same calls without `DISTINCT`, each on the first row of every value. The sort that finds those can spill.
fn on_first_rows(input: &Plan, keys: &[(Column, Expr)], calls: &[(Column, Aggregate)]) -> Option<Plan> {
    let needs_no_order = |call: &Aggregate| ["count", "sum", "avg", "min", "max"].contains(&call.name);
    let is_steady = |call: &Aggregate| !call.expressions().any(Expr::is_volatile);
    let suits = calls.iter().all(|(_, call)| needs_no_order(call) && is_steady(call))
        && calls.iter().any(|(_, call)| call.is_distinct)
        && keys.iter().all(|(_, key)| !key.is_volatile());
    if !suits {
        return None;
    }
    let mut rows = input.clone();
    let mut calls = calls.to_vec();
    for (_, call) in calls.iter_mut().filter(|(_, call)| call.is_distinct) {
        let alike = keys.iter().map(|(_, key)| key.clone()).chain(arguments(call)).chain(call.filter.clone());
        let number = Column::new("__number", Type::Int);
        rows = rows.window(
            alike.collect(),
            Vec::new(),
            vec![(number.clone(), WindowCall::new(WindowFunction::RowNumber))],
        );
        call.filter = Some(Expr::all(call.filter.take().into_iter().chain([number.expr().equals(&Expr::int(1))])));
        call.is_distinct = false;
    }
    Some(rows.aggregate(keys.into(), calls))
}

/// Those of the largest table under a plan.
fn rows_read(plan: &Plan) -> u64 {
    let mut largest = 0;
    plan.for_each_node(&mut |plan| {
        largest = largest.max(match plan.operator() {
            Operator::Scan { table, .. } => table.rows().unwrap_or(ROWS_OF_UNKNOWN_TABLE),
            Operator::Range { start, end, step } => start.abs_diff(*end) / step.unsigned_abs().max(1),
            Operator::Generate(_) => ROWS_OF_UNKNOWN_TABLE,
            _ => 0,
        });
    });
    largest
}

impl Lowering {
    pub(super) fn aggregate(
        &mut self,
        plan: &Plan,
        keys: &[Expr],
        calls: &[Aggregate],
        needed: &Needed,
    ) -> Result<Lowered> {
        let own = plan.own_columns().iter().cloned();
        let keys: Vec<_> = own.clone().zip(keys.iter().cloned()).collect();
        let calls = own.skip(keys.len()).zip(calls.iter().cloned());
        let mut calls: Vec<_> = calls.filter(|(column, _)| needed.contains(column)).collect();
        let rows = &plan.inputs()[0];
        let distinct_calls = calls.iter().filter(|(_, call)| call.is_distinct).count() as u64;
        let may_not_fit =
            |limit: &usize| rows_read(rows).saturating_mul(distinct_calls) > *limit as u64 / BYTES_PER_VALUE;
        let within_limit = || self.spills_at.filter(may_not_fit).and_then(|_| on_first_rows(rows, &keys, &calls));
        if let Some(plan) = in_two_steps(rows, &keys, &calls).or_else(within_limit) {
            return self.lower(&plan, needed, None);
        }
        if keys.is_empty() && calls.is_empty() {
            return self.lower(&Plan::one_row()?, needed, None);
        }
        let read = keys.iter().map(|(_, key)| key).chain(calls.iter().flat_map(|(_, call)| call.expressions()));
        let input = self.lower(&plan.inputs()[0], &with_columns_of(&Needed::new(), read), None)?;
        let mut values = Values::new(Vec::new());
        let mut columns = Vec::new();
        let mut key_places = Vec::new();
        for (column, key) in keys {
            key_places.push(values.key(&key));
            // Any other key is grouped by its bytes, and so is taken from one of its rows.
            let is_flat = key.data_type().is_atomic();
            columns.push(if is_flat { column.clone() } else { column.fresh() });
            calls.extend((!is_flat).then(|| (column, Aggregate::first(key.normalised()))));
        }
        let mut call_places = Vec::new();
        for (column, call) in &calls {
            let of_arguments: Vec<_> = arguments(call).iter().map(|argument| values.place(argument)).collect();
            call_places.push((call, of_arguments, call.filter.as_ref().map(|filter| values.place(filter))));
            columns.push(column.clone());
        }
        let rows = if key_places.is_empty() { 1 } else { input.rows.div_ceil(2) };
        let lowered = Lowered::new(self.group(input.computing(values.all), &key_places, &call_places)?, &columns, rows);
        let layout = lowered
            .layout
            .iter()
            .filter(|(column, _)| plan.has(column))
            .map(|(column, place)| (column.clone(), *place));
        Ok(Lowered { layout: Arc::new(layout.collect()), ..lowered })
    }

    fn group(&self, input: Exec, keys: &[usize], calls: &[(&Aggregate, Vec<usize>, Option<usize>)]) -> Result<Exec> {
        let schema = input.schema();
        let named = |place: &usize| (column_at(&input, *place), schema.field(*place).name().clone());
        let group_by = PhysicalGroupBy::new_single(keys.iter().map(named).collect());
        let mut functions = Vec::new();
        for (call, places, _) in calls {
            let is_plain_count = call.name == "count" && !call.is_distinct && places.len() == 1;
            let function = if is_plain_count { count_udaf() } else { as_udaf(call.name, call.whole_fold()) };
            let arguments = places.iter().map(|place| column_at(&input, *place)).collect();
            let builder =
                AggregateExprBuilder::new(function, arguments).schema(schema.clone()).alias(format!("{call:?}"));
            functions.push(Arc::new(builder.build()?));
        }
        let filters: Vec<_> = calls.iter().map(|(.., filter)| filter.map(|place| column_at(&input, place))).collect();
        let step = |mode, group_by: PhysicalGroupBy, filters, input| -> Result<Exec> {
            Ok(Arc::new(AggregateExec::try_new(mode, group_by, functions.clone(), filters, input, schema.clone())?))
        };
        if streams(&input) == 1 {
            return step(AggregateMode::Single, group_by, filters, input);
        }
        let partial = step(AggregateMode::Partial, group_by.clone(), filters, input)?;
        let exchanged = by_hash(partial, &(0..keys.len()).collect::<Vec<_>>(), self.streams)?;
        let mode = if streams(&exchanged) == 1 { AggregateMode::Final } else { AggregateMode::FinalPartitioned };
        step(mode, group_by.as_final(), vec![None; calls.len()], exchanged)
    }
}
